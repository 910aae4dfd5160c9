"""What the hub and its children say to each other. A scan's pixels follow its message as a frame of their own."""

import functools
import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, get_args

from pydantic import TypeAdapter

from acquisition.health import Health
from config.line import Records, SourceSettings, Web
from config.plc import Plc
from config.recipe import Header
from config.rig import Rig
from service.plc.state import LineState
from service.verdict import Judgement, Verdict


@dataclass(frozen=True, slots=True)
class Hello:
    """A child is listening. The hub answers with what it is to get ready."""


@dataclass(frozen=True, slots=True)
class Ready:
    """A worker is warm, or acquisition has opened its source, or another child is at its work."""

    rig: Rig | None = None
    calibration: str = ""  # its version
    address: str = ""  # on which it listens


@dataclass(frozen=True, slots=True)
class Alive:
    """A child is still at its work, and may have a trouble to tell."""

    trouble: str = ""


@dataclass(frozen=True, slots=True)
class Failed:
    """A child cannot go on, and waits to be ended. If its settings are at fault, trying again will not help."""

    cause: str
    settings_at_fault: bool


@dataclass(frozen=True, slots=True)
class OpenSource:
    """Tells acquisition to open its source."""

    source: SourceSettings
    recipe: Header  # that the rig must suit
    state_dir: Path


@dataclass(frozen=True, slots=True)
class StartSource:
    """Tells acquisition to begin reading, now that the workers are warm."""

    parts_so_far: int


@dataclass(frozen=True, slots=True)
class Progress:
    """Acquisition is reading its source."""

    health: Health
    announced_up_to: float = 0.0  # every part that came before this time has been announced


@dataclass(frozen=True, slots=True)
class RowsLost:
    """The source has lost rows."""

    cause: str


@dataclass(frozen=True, slots=True)
class Announced:
    """A part has come to the camera."""

    at: float


@dataclass(frozen=True, slots=True)
class SensorTripped:
    """The PLC's sensor sees a part."""


@dataclass(frozen=True, slots=True)
class Scanned:
    """The oldest announced part has passed the camera. It has either pixels of this shape, or a refusal."""

    last_row_at: float
    shape: tuple[int, ...] = ()
    refusal: Judgement | None = None


@dataclass(frozen=True, slots=True)
class LoadRecipe:
    """Tells a worker to load the recipe in this folder."""

    folder: Path
    original: Path  # the folder that the user knows, for messages


@dataclass(frozen=True, slots=True)
class Loaded:
    """A worker has loaded a recipe, or says why it cannot."""

    error: str = ""


@dataclass(frozen=True, slots=True)
class ServeProtocol:
    """Tells a child to serve the PLC protocol of this name."""

    name: str
    plc: Plc
    state_dir: Path


@dataclass(frozen=True, slots=True)
class ServeWeb:
    """Tells the dashboard's process to listen."""

    settings: Web
    state_dir: Path
    line_name: str


@dataclass(frozen=True, slots=True)
class KeepRecords:
    """The recorder's orders, sent again when they change."""

    settings: Records
    state_dir: Path
    journal: Path


@dataclass(frozen=True, slots=True)
class KeepImages:
    """Tells the recorder to store the scan that follows."""

    part: int
    shape: tuple[int, ...]
    whole: bool  # the scan itself, beside its thumbnail


@dataclass(frozen=True, slots=True)
class ImagesDone:
    """The recorder can take the next."""


@dataclass(frozen=True, slots=True)
class RecordsLost:
    """The recorder has got over something that someone must look into."""

    cause: str


@dataclass(frozen=True, slots=True)
class LineUpdate:
    """The line's state and any new verdict, for a protocol that has its own process."""

    line: LineState
    verdict: Verdict | None


@dataclass(frozen=True, slots=True)
class Inspect:
    """Tells a worker to judge the scan that follows."""

    part: int
    recipe: LoadRecipe
    shape: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Inspected:
    """A worker's judgement of a part."""

    part: int
    judgement: Judgement


Message = (
    Hello | Ready | Alive | Failed
    | OpenSource | StartSource | Progress | RowsLost | Announced | Scanned | SensorTripped
    | LoadRecipe | Loaded | Inspect | Inspected
    | ServeProtocol | LineUpdate | ServeWeb
    | KeepRecords | KeepImages | ImagesDone | RecordsLost
)  # fmt: skip
_KINDS = {kind.__name__: kind for kind in get_args(Message)}


@functools.cache
def _adapter(name: str) -> TypeAdapter[Any]:
    return TypeAdapter(_KINDS[name])


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, Enum) else str(value)


def encode(message: Message) -> bytes:
    """Through json, which unlike pydantic's own encoder carries NaN, and file names that are not UTF-8."""
    name = type(message).__name__
    return json.dumps([name, _adapter(name).dump_python(message)], default=_plain).encode()


def decode(data: bytes) -> Message:
    name, fields = json.loads(data)
    return _adapter(name).validate_python(fields)


def prepare() -> None:
    """Build every adapter now, and not while the first part waits."""
    for name in _KINDS:
        _adapter(name)
