"""The line's file. docs/line.md describes each key."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, ValidationInfo, model_validator

from config.files import Table, parse_toml, read_bytes, validate
from config.recipe import Product


def _from_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / str(path).replace("\\", "/")


def _must_be(test: Callable[[Path], bool], what: str) -> AfterValidator:
    def check(path: Path, info: ValidationInfo) -> Path:
        if info.context and not test(path):  # without a context it is a message, and was checked when it was read
            hint = "" if str(path).isprintable() else "; write paths with / and not \\"
            raise ValueError(f"no such {what}: {repr(str(path))[1:-1]}{hint}")
        return path

    return AfterValidator(check)


Place = Annotated[Path, AfterValidator(_from_the_file)]
Folder = Annotated[Place, _must_be(Path.is_dir, "folder")]
File = Annotated[Place, _must_be(Path.is_file, "file")]


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _address(text: Any) -> Address:
    host, _, port = str(text).rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise ValueError(f'must be an address and a port, such as "127.0.0.1:5020", not {text!r}')
    return Address(host.strip("[]"), int(port))


class _Source(Table):
    parts: PositiveInt | None = None


class _Played(_Source):
    parts_per_minute: float = Field(120, gt=0, le=60_000)


class ReplaySource(_Played):
    kind: Literal["replay"]
    images: Folder


class SimulatorSource(_Played):
    kind: Literal["simulator"]
    product: Product = "tile"
    design: int = Field(1, ge=0)
    seed: int = Field(0, ge=0)
    faulty_share: float = Field(0.3, ge=0, le=1)


class GenicamSource(_Source):
    kind: Literal["genicam"]
    cti: File
    serial: str | None = Field(None, coerce_numbers_to_str=True)
    trigger: Literal["frame", "level"] = "frame"
    nodes: list[tuple[str, bool | int | float | str]] = Field(default_factory=list)
    sensor_bit: int = Field(0, ge=0, lt=64)
    sensor_active: Literal["high", "low"] = "high"
    margin_rows: int | None = Field(None, ge=0)
    max_part_rows: PositiveInt = 16384

    @model_validator(mode="after")
    def _level_keys_need_level(self) -> Self:
        idle = [key for key in _LEVEL_KEYS if getattr(self, key) != GenicamSource.model_fields[key].default]
        if idle and self.trigger != "level":
            raise ValueError(f'{idle[0]} has no effect unless trigger = "level"')
        return self


_LEVEL_KEYS = "sensor_bit", "sensor_active", "margin_rows", "max_part_rows"
Source = Annotated[ReplaySource | SimulatorSource | GenicamSource, Field(discriminator="kind")]


class Tcp(Table):
    listen: Annotated[Address, BeforeValidator(_address)] = Address("127.0.0.1", 5020)


class Plc(Table):
    tcp: Tcp = Tcp()


def _workers_for_the_cores() -> int:
    return min(max(len(os.sched_getaffinity(0)) - 1, 2), 8)


class Line(Table):
    state_dir: Place = Field(Path("state"), validate_default=True)
    workers: int = Field(default_factory=_workers_for_the_cores, ge=1, le=64)
    deadline_ms: int = Field(1000, ge=50, le=9999)
    queue_mb: PositiveInt = 512
    recipes: dict[Annotated[int, Field(ge=1, le=9999)], Folder] = Field(min_length=1)
    source: Source
    plc: Plc = Plc()


def read_line(path: Path) -> Line:
    return validate(Line, parse_toml(read_bytes(path), path), path)
