"""What a choice of parts adds up to. Only counts read every part, and those only through an index."""

import sqlite3
from dataclasses import dataclass, replace
from typing import Any

from service.records import queries
from service.records.queries import ANY_REJECT, PartFilter, PartRecord
from service.verdict import Reason, was_inspected

SAMPLED, MAPPED = 400, 1000  # parts


@dataclass(frozen=True, slots=True)
class Figures:
    """The counts of some parts, and samples of them for the charts."""

    total: int
    reasons: list[tuple[Reason, int]]  # the most frequent first
    sample: list[PartRecord]  # evenly through the choice
    rejects: list[PartRecord]  # the latest

    @property
    def not_inspected(self) -> int:
        return sum(count for reason, count in self.reasons if not was_inspected(reason))

    @property
    def passed(self) -> int:
        return self.total - sum(count for _, count in self.reasons)

    @property
    def rejected(self) -> int:
        return self.total - self.passed - self.not_inspected

    @property
    def share_passed(self) -> float | None:
        """Of the inspected."""
        return self.passed / (self.passed + self.rejected) if self.passed + self.rejected else None


def figures(database: sqlite3.Connection, wanted: PartFilter) -> Figures:
    where, values = wanted.where()
    (total,) = database.execute(f"SELECT count(*) FROM parts WHERE {where}", values).fetchone()
    by_reason = f"SELECT reason, count(*) FROM parts WHERE {where} AND +reason > 0 GROUP BY +reason ORDER BY 2 DESC"
    reasons = [(Reason(code), count) for code, count in database.execute(by_reason, values)]
    spaced = database.execute(f"SELECT id FROM parts WHERE {where} AND id % ? = 0", [*values, total // SAMPLED + 1])
    sample = filter(None, [queries.part(database, each) for (each,) in spaced.fetchall()])
    rejects = queries.newest(database, replace(wanted, reason=ANY_REJECT), MAPPED) if reasons else []
    return Figures(total, reasons, list(sample), rejects)


def sorting(database: sqlite3.Connection, wanted: PartFilter) -> list[dict[str, Any]]:
    """How many parts each recipe version put in each grade and class. A reject has grade 0."""
    where, values = wanted.where()
    keys = "recipe, recipe_name, recipe_version, grade, shade_class, calibre_class"
    query = f"SELECT {keys}, count(*) AS count FROM parts JOIN setups USING (setup) WHERE {where} GROUP BY {keys}"
    return list(map(dict, database.execute(query, values)))
