"""What a PLC is told about the line."""

from dataclasses import dataclass
from enum import Enum, IntEnum


class State(Enum):
    STARTING = "S"
    READY = "R"
    OFFLINE = "O"
    ERROR = "E"


class Fault(IntEnum):
    NONE = 0
    NO_ROWS = 1
    NO_WORKER = 2
    SENSOR_STUCK = 3
    LAMP_FAILED = 4


@dataclass(slots=True)
class LineState:
    recipe: int
    state: State = State.STARTING
    fault: Fault = Fault.NONE
    last_part: int = 0
    passed: int = 0
    rejected: int = 0  # as bad
    not_inspected: int = 0

    @property
    def verdicts(self) -> int:
        return self.passed + self.rejected + self.not_inspected
