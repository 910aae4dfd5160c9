"""Records as JSON lines, or as CSV that is safe to open in a spreadsheet."""

import csv
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

from config.checks import CHECK_KINDS
from service.records.queries import PartRecord

COLUMNS = {
    "parts": f"id time lot verdict reasons score {' '.join(CHECK_KINDS)} grade shade_class calibre_class detail "
    "defects recipe recipe_name recipe_version calibration software trial plc_number age_ms",
    "spells": "began ended seconds state fault cause",
    "changes": "time recipe recipe_version previous_version what by",
}
_FORMULA = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[=+@-])')  # where a cell can begin: some spreadsheets split at semicolons


def write_json(rows: Iterable[dict[str, Any]], out: TextIO) -> None:
    out.writelines(json.dumps(row) + "\n" for row in rows)


def flat(part: PartRecord) -> dict[str, Any]:
    scores = {name: check["score"] for name, check in part["checks"].items()}
    return part | scores | {"reasons": " ".join(part["reasons"]), "defects": json.dumps(part["defects"])}


def write_csv(rows: Iterable[dict[str, Any]], heading: str, out: TextIO) -> None:
    table, columns = csv.writer(out), heading.split()
    table.writerow(columns)
    table.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def _cell(value: Any) -> Any:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) and value else value
