"""A shift's or a lot's figures as one page that prints well."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from config.errors import InputError
from service.records import queries
from service.records.figures import figures, sorting
from service.records.image_store import image_file
from service.records.queries import PartFilter, PartRecord
from service.reports.charts import defect_map, shade_chart
from service.reports.pages import data_url, render
from service.verdict import code_of, was_inspected

_PICTURES, _LISTED = 18, 50


def shift_report(state_dir: Path, database: sqlite3.Connection, wanted: PartFilter, line_name: str) -> bytes:
    def picture(part: PartRecord) -> str:
        with suppress(OSError):
            return data_url("jpeg", Path(image_file(state_dir, "thumbnails", part["id"])).read_bytes())
        return ""

    database.execute("BEGIN")  # so that all its figures are of one instant
    found = figures(database, wanted)
    if not found.total:
        raise InputError("no recorded part matches, so there is no report")
    times = queries.times_of(database, wanted)
    downtimes = queries.downtimes(database, *times)
    inspected = [part for part in found.rejects if was_inspected(code_of(part))]
    return render(
        "report.html",
        line_name=line_name,
        lot=wanted.lot,
        ends=queries.end_times(database, wanted),
        written=datetime.now(UTC).isoformat(),
        figures=found,
        shade_chart=shade_chart(found.sample),
        defect_map=defect_map(found.rejects),
        sorting=sorting(database, wanted),
        downtime_count=len(downtimes),
        downtimes=downtimes[-_LISTED:],
        changes=queries.changes(database, *times)[-_LISTED:],
        rejects=[(part, picture(part)) for part in inspected[:_PICTURES]],
    )
