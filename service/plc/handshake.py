"""The handshake with a PLC as blocks of 16-bit registers. No sockets and no clock. docs/modbus.md is the map."""

from collections import deque
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Protocol

from service.plc import record
from service.plc.state import LineState, Selection, State
from service.verdict import Verdict

QUEUE_DEPTH = 32
QUEUED, LATEST, COMMANDS, END = 20, 40, 100, 109  # where each block starts
_BLOCK = 20
_STATE_BITS = {State.READY: 1, State.OFFLINE: 2, State.ERROR: 4, State.STARTING: 8}
_TRIAL, _RESULT_WAITING, _OVERRUN = 16, 32, 64


class Command(IntEnum):
    """The registers that a PLC may write."""

    ACKNOWLEDGE = COMMANDS
    PART_NUMBER = 101
    RECIPE = 102
    RECIPE_REQUEST = 103
    OFFLINE = 104
    TRIGGER = 105
    CLEAR_OVERRUN = 106
    LOT_HIGH = 107
    LOT_LOW = 108


class Controls(Protocol):
    """What a PLC can ask of the line."""

    def offer_number(self, number: int, now: float) -> None: ...
    def request_recipe(self, number: int, done: Callable[[Selection], None]) -> None: ...
    def set_offline(self, offline: bool) -> None: ...
    def trigger(self) -> None: ...
    def set_lot(self, lot: str) -> object: ...


def sequence(verdict: Verdict) -> int:
    """From 1 to 65535. It follows the part's id, so an acknowledgement from before a restart fits no new result."""
    return (verdict.part - 1) % 65535 + 1


def _words(value: int) -> tuple[int, int]:
    return divmod(value % 2**32, 2**16)


class Handshake:
    """The registers of one line: its state, a queue of results that the PLC acknowledges, and the commands."""

    def __init__(self, line: LineState, controls: Controls) -> None:
        self._line, self._controls = line, controls
        self._queue: deque[Verdict] = deque(maxlen=QUEUE_DEPTH)
        self._latest: Verdict | None = None
        self._overrun = False
        self._commands = dict.fromkeys(Command, 0)
        self._answered = 0, 0  # the latest recipe request that is done, and its outcome

    def publish(self, verdict: Verdict, now: float) -> None:
        self._overrun |= len(self._queue) == QUEUE_DEPTH
        self._queue.append(verdict)
        self._latest = verdict

    def read(self, now: float) -> list[int]:
        """All the registers at one instant, so that no read is torn."""
        blocks = (
            self._status(),
            self._result(self._queue[0] if self._queue else None, now),
            self._result(self._latest, now),
        )
        registers = [value for block in blocks for value in (*block, *[0] * (_BLOCK - len(block)))]
        return [*registers, *[0] * (COMMANDS - len(registers)), *self._commands.values()]

    def write(self, address: int, values: Sequence[int], now: float) -> None:
        """Most commands act on a change of value, so a PLC may write the whole block in every cycle."""
        written = {Command(at): value for at, value in enumerate(values, address)}
        changed = {command: value for command, value in written.items() if value != self._commands[command]}
        self._commands |= written
        if self._queue and written.get(Command.ACKNOWLEDGE) == sequence(self._queue[0]):
            self._queue.popleft()
        if Command.OFFLINE in changed:
            self._controls.set_offline(bool(changed[Command.OFFLINE]))
        if number := changed.get(Command.PART_NUMBER):
            self._controls.offer_number(number, now)
        if changed.get(Command.TRIGGER):
            self._controls.trigger()
        if changed.get(Command.CLEAR_OVERRUN):
            self._overrun = False
        lot = self._commands[Command.LOT_HIGH] * 2**16 + self._commands[Command.LOT_LOW]
        if lot and changed.keys() & {Command.LOT_HIGH, Command.LOT_LOW}:
            self._controls.set_lot(str(lot))
        if request := changed.get(Command.RECIPE_REQUEST):
            self._controls.request_recipe(
                self._commands[Command.RECIPE], lambda outcome: self._answer(request, outcome)
            )

    def _answer(self, request: int, outcome: Selection) -> None:
        self._answered = request, outcome.value

    def _status(self) -> list[int]:
        line = self._line
        flags = (
            _STATE_BITS[line.state]
            | _TRIAL * line.trial
            | _RESULT_WAITING * bool(self._queue)
            | _OVERRUN * self._overrun
        )
        counts = [word for count in (line.passed, line.rejected, line.not_inspected) for word in _words(count)]
        return [
            flags,
            line.fault.value,
            line.beats % 2**16,
            line.recipe,
            line.alarms,
            len(self._queue),
            *counts,
            *self._answered,
        ]

    def _result(self, verdict: Verdict | None, now: float) -> list[int]:
        if verdict is None:
            return []
        told = record.result(verdict, now, self._line.pass_lifetime_s)
        sorting = told.grade, told.shade_class, told.calibre_class
        return [
            sequence(verdict),
            *_words(told.part),
            int(told.status == "P"),
            told.code,
            *sorting,
            told.recipe,
            told.plc_number,
            told.age_ms,
        ]
