"""The recorder process. A thread stores verdicts, and the main loop stores images at a lower priority."""

import contextlib
import os
import queue
import sqlite3
import threading
import time

import numpy as np

from acquisition.images import encode, thumbnail
from config.errors import InputError
from service.ipc.link import ChildEnd
from service.ipc.messages import Alive, ImagesDone, KeepImages, KeepRecords, Ready, RecordsLost
from service.records import database
from service.records.image_store import ImageStore
from service.records.writer import BATCH, DUPLICATES_FILE, DatabaseGone, Writer

_DRAIN_S, _REPORT_S, _ALIVE_S = 0.1, 0.5, 5
_STUCK_S = 20
_NICE = 10


class _Verdicts(threading.Thread):
    def __init__(self, order: KeepRecords) -> None:
        super().__init__(daemon=True)
        self.order, self.trouble, self.pruned_to, self.turned_at = order, "", 0, time.monotonic()
        self.losses: queue.SimpleQueue[str] = queue.SimpleQueue()

    def run(self) -> None:
        while True:
            try:
                with contextlib.closing(database.connect(self.order.state_dir, writing=True)) as connection:
                    self._keep_up(Writer(connection, self.order.journal))
            except DatabaseGone:
                self.losses.put(f"{database.FILE} was deleted, moved or replaced, so earlier verdicts may be missing")
                self.pruned_to = 0
                time.sleep(_DRAIN_S)
            except (sqlite3.Error, OSError, InputError) as error:
                self.trouble, self.turned_at = f"{database.FILE} cannot be written: {error}", time.monotonic()
                if database.is_damage(error):
                    self._set_aside()
                time.sleep(_REPORT_S)

    def _keep_up(self, writer: Writer) -> None:
        alive_at = 0.0
        while True:
            drained = writer.drain()
            self.pruned_to = writer.prune(self.order.settings.keep_days) or self.pruned_to
            self.turned_at = time.monotonic()
            if self.turned_at > alive_at + _ALIVE_S:
                alive_at = self.turned_at
                writer.note_alive()
            if writer.duplicates:
                self.losses.put(f"{database.FILE} has other parts under new ids; the new are in {DUPLICATES_FILE}")
            self.trouble, writer.duplicates = "", 0
            if drained < BATCH:
                time.sleep(_DRAIN_S)

    def _set_aside(self) -> None:
        """Nothing is deleted, and the night shift goes on with a new file."""
        name = time.strftime("damaged-%Y%m%dT%H%M%SZ.db", time.gmtime())
        for ending in "-wal", "-shm", "":
            with contextlib.suppress(OSError):
                (self.order.state_dir / (database.FILE + ending)).rename(self.order.state_dir / (name + ending))
        self.trouble = f"{database.FILE} was damaged; it is now {name}, beside a new one"
        self.losses.put(self.trouble)


def main(link: ChildEnd) -> None:
    order, _ = link.receive()
    assert isinstance(order, KeepRecords)
    verdicts = _Verdicts(order)
    verdicts.start()
    os.nice(_NICE)  # on Linux, this thread alone
    link.report_ready(Ready())
    images, trouble, report_at = ImageStore(order.state_dir), "", 0.0
    while verdicts.is_alive() and time.monotonic() - verdicts.turned_at < _STUCK_S:
        message, pixels = link.receive() if link.waiting(_REPORT_S) else (None, None)
        if isinstance(message, KeepRecords):
            verdicts.order = message
        budget = verdicts.order.settings.image_budget_mb * 2**20
        try:
            images.drop_up_to(verdicts.pruned_to)
            images.make_room(budget)
            if isinstance(message, KeepImages) and pixels is not None and budget:
                scan = np.frombuffer(pixels, np.uint8).reshape(message.shape)
                images.put("thumbnails", message.part, thumbnail(scan), budget)
                if message.whole:
                    images.put("scans", message.part, encode(scan, ".png"), budget)
            trouble = ""
        except OSError as error:
            trouble = f"images cannot be stored: {error.strerror}"
        if isinstance(message, KeepImages):
            link.send(ImagesDone())
        while not verdicts.losses.empty():
            link.send(RecordsLost(verdicts.losses.get()))
        if time.monotonic() > report_at:
            report_at = time.monotonic() + _REPORT_S / 2
            link.send(Alive(verdicts.trouble or trouble))
