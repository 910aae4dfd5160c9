"""A shift's or a lot's figures as one page that prints well."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from config.errors import InputError
from service.records import queries
from service.records.figures import figures, sorting
from service.records.queries import Choice, Part
from service.records.shelves import image_file
from service.web.charts import defect_map, shade_chart
from service.web.pages import data_url, render

_PICTURES, _LISTED = 18, 50


def shift_report(state_dir: Path, database: sqlite3.Connection, choice: Choice, line_name: str) -> bytes:
    def picture(part: Part) -> str:
        with suppress(OSError):
            return data_url("jpeg", Path(image_file(state_dir, "thumbnails", part["id"])).read_bytes())
        return ""

    database.execute("BEGIN")  # so that all its figures are of one instant
    found = figures(database, choice)
    if not found.total:
        raise InputError("no recorded part matches, so there is no report")
    times = queries.times_of(database, choice)
    spells = queries.spells(database, *times)
    return render(
        "report.html",
        line_name=line_name,
        lot=choice.lot,
        ends=queries.end_times(database, choice),
        written=datetime.now(UTC).isoformat(),
        figures=found,
        shade_chart=shade_chart(found.sample),
        defect_map=defect_map(found.rejects),
        sorting=sorting(database, choice),
        spell_count=len(spells),
        spells=spells[-_LISTED:],
        changes=queries.changes(database, *times)[-_LISTED:],
        rejects=[(part, picture(part)) for part in [p for p in found.rejects if p["score"] is not None][:_PICTURES]],
    )
