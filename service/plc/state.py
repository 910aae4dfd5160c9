"""What a PLC is told about the line."""

from dataclasses import dataclass
from enum import Enum, IntEnum, IntFlag


class State(Enum):
    """Whether the line inspects. The values are the letters in a heartbeat."""

    STARTING = "S"
    READY = "R"
    OFFLINE = "O"
    ERROR = "E"


class Fault(IntEnum):
    """Why the line is in the state ERROR. The values are the PLC's codes."""

    NONE = 0
    NO_ROWS = 1
    NO_WORKER = 2
    SENSOR_STUCK = 3
    LAMP_FAILED = 4
    JOURNAL_FULL = 5
    CAMERA_FROZEN = 6
    OUT_OF_FOCUS = 7


class Alarm(IntFlag):
    """Something that needs attention while the line goes on. The values are the PLC's bits."""

    REJECTS_IN_A_ROW = 1
    SHADE_DRIFT = 2
    LAMP_DRIFT = 4
    STREAK = 8
    RECORDS_AT_RISK = 16
    FOCUS_DRIFT = 32


class Selection(IntEnum):
    """The outcome of a request to change product."""

    DONE = 0
    UNKNOWN = 1
    BROKEN = 2
    UNSUITED = 3
    BUSY = 4
    NOT_STORED = 5


@dataclass(slots=True)
class LineState:
    """What every protocol reads of the line."""

    recipe: int
    state: State = State.STARTING
    fault: Fault = Fault.NONE
    trial: bool = False
    pass_lifetime_s: float = 2.0
    alarms: int = 0
    beats: int = 0
    last_part: int = 0
    passed: int = 0
    rejected: int = 0  # as bad
    not_inspected: int = 0

    @property
    def verdicts(self) -> int:
        return self.passed + self.rejected + self.not_inspected
