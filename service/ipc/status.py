"""The state of a running line, as `status`, the dashboard and the metrics get it from the hub."""

from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from config.rig import Rig


@dataclass(frozen=True, slots=True)
class Recent:
    """How many of the last parts of this product were inspected."""

    inspected: int
    not_inspected: int


@dataclass(frozen=True, slots=True)
class Ages:
    """A histogram of the times from a part's last row to its verdict."""

    up_to_s: dict[str, int]  # by the upper end of each bin
    sum_s: float


@dataclass(frozen=True, slots=True, kw_only=True)
class LineStatus:
    """A snapshot of a running line.

    Its fields are the keys of `status --json`, but for `yield`, which Python keeps for itself.
    """

    state: str
    fault: str | None
    cause: str
    action: str  # what an operator should do in this state
    trial: bool
    alarms: dict[str, dict[str, Any]]  # those that stand, each with the fields that it was logged with
    recipe: int
    recipe_name: str
    recipe_version: str
    blind: list[str]  # the plain faults that the recipe's proof missed
    passed: int
    rejected: int
    not_inspected: int
    last_id: int
    parts_per_minute: float
    yield_: float | None
    recent: Recent
    last_part_s_ago: float | None
    reasons: dict[str, int]  # rejects, by their first reason
    ages: Ages
    processes_lost: dict[str, int]  # by role
    unstored: int  # entries that wait in the journal
    camera: dict[str, int]  # the source's counters
    uptime_s: int
    version: str  # of tilegate
    lot: str
    teaching: bool
    rig: Rig
    reload_trouble: str  # why the last reload was not taken up whole

    @property
    def is_ok(self) -> bool:
        return self.state == "ready" and not self.alarms and not self.teaching

    def fields(self) -> dict[str, Any]:
        """For JSON."""
        return {key.removesuffix("_"): value for key, value in _ADAPTER.dump_python(self).items()}

    @classmethod
    def of(cls, fields: dict[str, Any]) -> LineStatus:
        """The reverse of `fields`."""
        return _ADAPTER.validate_python(fields | {"yield_": fields["yield"]})


_ADAPTER = TypeAdapter(LineStatus)
