"""The dashboard. It only reads: the records from disk, and the daemon's status through the function it is given."""

import contextlib
import ipaddress
import logging
import os
import shutil
import socket
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import waitress
from flask import Flask, Response, abort, request, send_file
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from werkzeug.exceptions import HTTPException

from config.errors import InputError
from config.recipe import GOLDEN_FILE, RecipeFiles
from service.ipc.status import LineStatus
from service.records import queries
from service.records.database import opened
from service.records.figures import figures
from service.records.image_store import image_file, scan_path
from service.records.queries import ANY_REJECT, PartFilter, PartRecord, read_time
from service.records.versions import kept_recipe
from service.reports.charts import defect_map, shade_chart
from service.reports.pages import render
from service.reports.teaching_report import DRAFT_REPORT_FILE
from service.verdict import Reason
from service.web.metrics import metrics_text

_LAST_PARTS, _LAST_REJECTS, _FOUND = 8, 4, 48
_REJECTS_AMONG = 100_000  # ids: a line with no reject is not searched to its start, several times a second
_HOURS = {"1": "the last hour", "8": "the last 8 hours", "24": "the last day", "168": "the last week"}
_REASONS = {"pass": 0, "reject": ANY_REJECT} | {reason.label: reason.value for reason in Reason}
_POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'"

logging.getLogger("waitress").setLevel(logging.ERROR)


def serve(listener: socket.socket, state_dir: Path, line_name: str, status: Callable[[], LineStatus]) -> None:
    app = Dashboard(state_dir, line_name, status).app
    if ipaddress.ip_address(host := listener.getsockname()[0]).is_loopback:
        # Or a page from the internet could read it, by pointing a name of its own at this address.
        app.config["TRUSTED_HOSTS"] = ["localhost", f"[{host}]" if ":" in host else host]
    waitress.serve(app, sockets=[listener], threads=6, max_request_body_size=1024, channel_timeout=30)


class Dashboard:
    """The pages of one line, as a Flask application."""

    def __init__(self, state_dir: Path, line_name: str, status: Callable[[], LineStatus]) -> None:
        self._state_dir, self._line_name, self._ask = state_dir, line_name, status
        self.app = app = Flask(__name__)
        for path, view in {
            "/": self.line,
            "/trends": self.trends,
            "/parts": self.search,
            "/parts/<int:part_id>": self.part,
            "/parts/<int:part_id>/<any(thumbnail, scan, golden):kind>": self.image,
            "/parts/<int:part_id>/expected": self.expected,
            "/teaching": self.teaching,
            "/state": self.state,
            "/metrics": self.metrics,
        }.items():
            app.add_url_rule(path, view_func=view)  # type: ignore[arg-type]
        app.register_error_handler(InputError, lambda error: (self._page("message", message=str(error)), 400))
        app.register_error_handler(404, self._not_found)
        app.after_request(_guarded)

    def _status(self) -> LineStatus | None:
        try:
            return self._ask()
        except InputError:
            return None

    def _page(self, name: str, **values: Any) -> bytes:
        report = (self._state_dir / DRAFT_REPORT_FILE).exists()
        shared = {"line_name": self._line_name, "status": self._status(), "has_report": report, "asked": request.args}
        return render(f"dashboard/{name}.html", page=name, picture=self._picture, **shared, **values)

    def _not_found(self, error: HTTPException) -> tuple[bytes, int]:
        return self._page("message", message="There is no such part, picture or page."), 404

    def _picture(self, part: PartRecord, kind: str = "thumbnail") -> str:
        return f"/parts/{part['id']}/{kind}" if os.path.exists(self._file(part, kind)) else ""

    def _file(self, part: PartRecord, kind: str) -> Path | str:
        if kind == "golden":
            return kept_recipe(self._state_dir, part["recipe_version"]) / GOLDEN_FILE
        return image_file(self._state_dir, "scans" if kind == "scan" else "thumbnails", part["id"])

    def _part(self, part_id: int) -> PartRecord:
        with opened(self._state_dir) as database:
            return queries.part(database, part_id) or abort(404)

    def state(self) -> bytes:
        return self._page("frame")

    def line(self) -> bytes:
        with opened(self._state_dir) as database:
            last = queries.newest(database, PartFilter(), _LAST_PARTS)
            among = PartFilter(reason=ANY_REJECT, first_id=last[0]["id"] - _REJECTS_AMONG if last else 0)
            rejects = queries.newest(database, among, _LAST_REJECTS)
        return self._page("line", last=last, rejects=rejects)

    def trends(self) -> bytes:
        """A lot is shown whole."""
        hours, lot = request.args.get("hours", "8"), request.args.get("lot", "").strip() or None
        if hours not in _HOURS:
            raise InputError(f"hours: must be one of {', '.join(_HOURS)}")
        with opened(self._state_dir) as database:
            database.execute("BEGIN")  # so that the figures add up
            found = figures(database, PartFilter(lot, None if lot else round(1000 * (time.time() - 3600 * int(hours)))))
        charts = {"shade_chart": shade_chart(found.sample), "defect_map": defect_map(found.rejects)}
        return self._page("trends", figures=found, hours=hours, spans=_HOURS, **charts)

    def search(self) -> bytes:
        asked = {key: request.args.get(key, "").strip() for key in ("id", "lot", "since", "until", "reason", "before")}
        if any(text and not (text.isdecimal() and len(text) < 12) for text in (asked["id"], asked["before"])):
            raise InputError("A part's id is a whole number.")
        if asked["reason"] and asked["reason"] not in _REASONS:
            raise InputError(f"reason: must be one of {', '.join(_REASONS)}")
        times = read_time(asked["since"], "From"), read_time(asked["until"], "Until")
        wanted = PartFilter(asked["lot"] or None, *times, _REASONS.get(asked["reason"]))
        if asked["id"]:
            wanted = PartFilter(first_id=int(asked["id"]), last_id=int(asked["id"]))
        elif asked["before"]:
            wanted = replace(wanted, last_id=int(asked["before"]) - 1)
        with opened(self._state_dir) as database:
            found = queries.newest(database, wanted, _FOUND + 1)
        older = asked | {"before": found[_FOUND - 1]["id"]} if len(found) > _FOUND else None
        return self._page("search", found=found[:_FOUND], older=older, reasons=Reason)

    def part(self, part_id: int) -> bytes:
        part = self._part(part_id)
        return self._page("part", part=part, expected=f"/parts/{part_id}/expected" if self._has_design(part) else "")

    def _has_design(self, part: PartRecord) -> bool:
        """Whether it was judged against one, which can be laid over its scan again."""
        with contextlib.suppress(InputError):
            if part["checks"] and self._picture(part, "scan"):
                return bool(RecipeFiles.mapped(kept_recipe(self._state_dir, part["recipe_version"])).header().print)
        return False

    def expected(self, part_id: int) -> Response:
        from service.workflows.expected import expected_jpeg  # slow to import, and large

        recipe = kept_recipe(self._state_dir, self._part(part_id)["recipe_version"])
        content = expected_jpeg(scan_path(self._state_dir, part_id), recipe) or abort(404)
        return Response(content, content_type="image/jpeg", headers={"Cache-Control": "max-age=3600"})

    def image(self, part_id: int, kind: str) -> Response:
        return _sent(self._file(self._part(part_id), kind), 3600)

    def teaching(self) -> Response:
        return _sent(self._state_dir / DRAFT_REPORT_FILE, 0)

    def metrics(self) -> Response:
        text = metrics_text(self._status(), shutil.disk_usage(self._state_dir).free)
        return Response(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)


def _sent(path: Path | str, cached_s: int) -> Response:
    try:
        return send_file(path, max_age=cached_s)
    except OSError:
        abort(404)


def _guarded(response: Response) -> Response:
    response.headers.update({"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff"})
    return response
