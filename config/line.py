"""The line's file. docs/line.md describes each key."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from config.errors import InputError
from config.files import Table, parse_toml, read_bytes, validate
from config.plc import Plc
from config.recipe import Encoding, Header, Nodes
from config.simulation import ConveyorKind, EdgeFinish, SimulatedProduct, TileFormat
from config.values import Address, AnyPath, File, Folder, Listen


class _Source(Table):
    parts: PositiveInt | None = None


class _Played(_Source):
    parts_per_minute: float = Field(120, gt=0, le=60_000)


class ReplaySource(_Played):
    """A [source] that plays the images in a folder."""

    kind: Literal["replay"]
    images: Folder


class SimulatorSource(_Played):
    """A [source] that draws its parts."""

    kind: Literal["simulator"]
    product: SimulatedProduct = "tile"
    design: int = Field(1, ge=0)
    seed: int = Field(0, ge=0)
    faulty_share: float = Field(0.3, ge=0, le=1)
    damaged_share: float = Field(0, ge=0, le=1)
    conveyor: ConveyorKind = "flat"
    format: TileFormat = "square"
    edge: EdgeFinish = "cut"
    printed: bool = False
    design_file: File | None = None
    faces: int = Field(0, ge=0, le=1000)

    @model_validator(mode="after")
    def _only_tiles_vary(self) -> Self:
        if self.product != "tile" and (self.damaged_share, self.format, self.edge) != (0, "square", "cut"):
            raise ValueError("damaged_share, format and edge are for tiles")
        if self.printed and self.product != "tile":
            raise ValueError("printed is for tiles")
        if (self.design_file or self.faces) and not self.printed:
            raise ValueError("design_file and faces need printed = true")
        return self


class GenicamSource(_Source):
    """A [source] that is a camera."""

    kind: Literal["genicam"]
    cti: File
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    trigger: Literal["frame", "active", "level", "rows"] = "frame"
    nodes: Nodes = Field(default_factory=list)
    part_rows: PositiveInt | None = None
    min_part_rows: NonNegativeInt = 0
    max_part_rows: PositiveInt = 16384
    margin_rows: NonNegativeInt | tuple[NonNegativeInt, NonNegativeInt] | None = None
    debounce_rows: NonNegativeInt | None = None
    sensor_bit: int = Field(0, ge=0, lt=64)
    sensor_active: Literal["high", "low"] = "high"
    sensor_offset_rows: NonNegativeInt = 0
    part_contrast: int = Field(30, ge=1, lt=255)
    colour_offset_rows: float = Field(0, ge=-64, le=64)
    white_strip: tuple[NonNegativeInt, PositiveInt] | None = None
    encoding: Encoding | None = None
    calibration: AnyPath | None = None

    @model_validator(mode="after")
    def _keys_suit_the_trigger(self) -> Self:
        for key, triggers in _TRIGGER_KEYS.items():
            if getattr(self, key) != GenicamSource.model_fields[key].default and self.trigger not in triggers:
                raise ValueError(f"{key} has no effect unless trigger is {' or '.join(triggers)}")
        if self.min_part_rows > self.max_part_rows:
            raise ValueError("min_part_rows is above max_part_rows")
        return self

    def for_recipe(self, recipe: Header, path: Path) -> GenicamSource:
        """With the recipe's nodes written after the line's, and its part lengths in place of the line's."""
        overrides = recipe.camera.model_dump(exclude_none=True) | {"nodes": self.nodes + recipe.camera.nodes}
        return validate(GenicamSource, self.model_dump() | overrides, path, ("camera",))


_TRIGGER_KEYS = {
    "part_rows": ["frame"],
    "min_part_rows": ["active", "level", "rows"],
    "max_part_rows": ["active", "level", "rows"],
    "margin_rows": ["level", "rows"],
    "debounce_rows": ["level", "rows"],
    "part_contrast": ["level", "rows"],
    "sensor_bit": ["active", "level"],
    "sensor_active": ["active", "level"],
    "sensor_offset_rows": ["level"],
}
SourceSettings = Annotated[ReplaySource | SimulatorSource | GenicamSource, Field(discriminator="kind")]


class Publish(Table):
    """The [publish] table: verdicts as JSON, for plant software."""

    listen: Listen = Address("127.0.0.1", 5022)


class Web(Table):
    """The [web] table: the dashboard and the metrics."""

    listen: Listen = Address("127.0.0.1", 8080)


class Records(Table):
    """The [records] table: what is kept, and for how long."""

    keep_days: PositiveFloat = 730
    image_budget_mb: NonNegativeInt = 50_000
    one_pass_in: NonNegativeInt = 50
    journal_parts: int = Field(10_000, ge=10, le=1_000_000)


class Ejector(Table):
    """The [ejector] table, against which `doctor` checks the deadline."""

    distance_mm: PositiveFloat
    belt_mm_per_s: PositiveFloat
    reaction_ms: NonNegativeInt = 50
    part_length_mm: PositiveFloat | None = None


def _workers_for_the_cores() -> int:
    return min(max(len(os.sched_getaffinity(0)) - 1, 2), 8)


class Line(Table):
    """All the settings of one line."""

    state_dir: AnyPath = Field(Path("state"), validate_default=True)
    workers: int = Field(default_factory=_workers_for_the_cores, ge=1, le=64)
    deadline_ms: int = Field(1000, ge=50, le=9999)
    queue_mb: PositiveInt = 512
    recipes: dict[Annotated[int, Field(ge=1, le=9999)], AnyPath] = Field(default_factory=dict)
    source: SourceSettings
    plc: Plc = Plc()
    publish: Publish | None = None
    web: Web | None = None
    records: Records = Records()
    ejector: Ejector | None = None
    trial: bool = False

    @property
    def pass_lifetime_s(self) -> float:
        return (self.plc.pass_lifetime_ms or min(self.deadline_ms + 1000, 9999)) / 1000

    def addresses(self) -> dict[str, Address]:
        """On which it listens, by key."""
        tables: dict[str, Any] = {f"plc.{name}": table for name, table in self.plc.protocols().items()}
        tables |= {"publish": self.publish, "web": self.web}
        return {f"{key}.listen": table.listen for key, table in tables.items() if table}

    def reloaded(self, fresh: Line) -> tuple[Line, list[str]]:
        """The fresh settings as far as a running daemon can take them up, and the keys that need a restart."""
        own = {key: getattr(self, key) for key in ("state_dir", "workers", "queue_mb", "publish", "web")}
        plc = {key: getattr(self.plc, key) for key in self.plc.protocols() | fresh.plc.protocols()}
        changed = [key for key, value in own.items() if getattr(fresh, key) != value]
        changed += [f"plc.{key}" for key, value in plc.items() if getattr(fresh.plc, key) != value]
        if "state_dir" in changed:
            raise InputError("state_dir: can be changed only by a restart")
        if fresh.plc.number_window_ms and not self.plc.modbus:
            raise InputError("plc.number_window_ms: needs [plc.modbus], which only a restart can open")
        return fresh.model_copy(update=own | {"plc": fresh.plc.model_copy(update=plc)}), changed


def read_state_dir(path: Path) -> Path:
    """Records stay within reach when a camera's driver or a folder that the file names has gone."""
    table = parse_toml(read_bytes(path), path)
    known = {key: value for key, value in table.items() if key not in Line.model_fields or key == "state_dir"}
    return validate(Line, known | {"source": {"kind": "simulator"}}, path).state_dir


def read_line(path: Path, needs_recipes: bool = True, needs_calibration: bool = True) -> Line:
    """A line that is being commissioned may have no recipes or calibration yet, whatever its file names."""
    table = parse_toml(read_bytes(path), path)
    line = validate(Line, table if needs_recipes else table | {"recipes": {}}, path)
    if needs_recipes and not line.recipes:
        raise InputError(f'{path}: recipes: none is named; add one, as in 1 = "recipes/oak"')
    if needs_calibration and (named := getattr(line.source, "calibration", None)) and not named.is_file():
        raise InputError(
            f"{path}: source.calibration: no such file: {named}; mend it, or run tilegate camera calibrate"
        )
    if isinstance(line.source, GenicamSource) and line.source.calibration is None:
        source = line.source.model_copy(update={"calibration": line.state_dir / "calibration.npz"})
        return line.model_copy(update={"source": source})
    return line
