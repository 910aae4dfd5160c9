"""The acquisition process: reads the source, announces each part, and sends its scan."""

import contextlib
import math
import signal
import sys
import time

import numpy as np

from acquisition.assembler import Arrival, Scan
from acquisition.rows import Source
from acquisition.scanner import Scanner
from acquisition.sources import open_source
from config.errors import InputError
from service.ipc.link import ChildEnd
from service.ipc.messages import Announced, OpenSource, Progress, Ready, RowsLost, Scanned, SensorTripped, StartSource
from service.records.versions import keep_calibration
from service.verdict import Judgement, Reason

_PROGRESS_S = 0.015  # a pass with a number from the PLC waits for the progress that follows its window
_UNSURE = Judgement.refused(Reason.LATE, "its rows waited in the camera's driver, so it is not known when it came")


def main(link: ChildEnd) -> None:
    order, _ = link.receive()
    assert isinstance(order, OpenSource)
    calibration = keep_calibration(order.state_dir, getattr(order.source, "calibration", None))
    with contextlib.closing(open_source(order.source)) as source:
        if mismatch := source.rig.mismatch(order.recipe):
            raise InputError(f"the recipe {order.recipe.name} does not suit this rig: {mismatch}; teach it here again")
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # unwinds, so that the camera is released
        link.report_ready(Ready(source.rig, calibration))
        start, _ = link.receive()
        assert isinstance(start, StartSource)
        source.start(start.parts_so_far)
        _stream(link, source, (order.source.parts or math.inf) - start.parts_so_far)


def _stream(link: ChildEnd, source: Source, parts: float) -> None:
    scanner = Scanner(source)
    announced = scanned = 0
    reported_at = -math.inf
    while True:
        if time.monotonic() - reported_at >= _PROGRESS_S:
            reported_at = time.monotonic()
            link.send(Progress(scanner.health(), source.read_up_to()))
        while link.waiting() and isinstance(link.receive()[0], SensorTripped):
            source.trigger()
        rows, events = scanner.read()
        if rows and rows.lost:
            link.send(Progress(scanner.health()))
            link.send(RowsLost(rows.lost))
        for event in events:
            if isinstance(event, Arrival) and announced < parts:
                announced += 1
                link.send(Announced(rows.last_row_at if rows else time.monotonic()))
            elif isinstance(event, Scan) and scanned < parts:
                scanned += 1
                _send_scan(link, event)


def _send_scan(link: ChildEnd, scan: Scan) -> None:
    if scan.pixels is None:
        reason = Reason.ROWS_LOST if scan.rows_lost else Reason.NOT_READY if scan.unlit else Reason.NOT_WHOLE
        link.send(Scanned(scan.last_row_at, refusal=Judgement.refused(reason, scan.cause)))
    elif not scan.on_time:
        link.send(Scanned(scan.last_row_at, refusal=_UNSURE))
    else:
        link.send(Scanned(scan.last_row_at, scan.pixels.shape), np.ascontiguousarray(scan.pixels))
