"""The values in a line's file that are more than a number or a word: paths and addresses."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, ValidationInfo


def _from_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / str(path).replace("\\", "/")


def _must_be(test: Callable[[Path], bool], what: str) -> AfterValidator:
    def check(path: Path, info: ValidationInfo) -> Path:
        if info.context and not test(path):  # without a context it is a message, and was checked when it was read
            hint = "" if str(path).isprintable() else "; write paths with / and not \\"
            raise ValueError(f"no such {what}: {repr(str(path))[1:-1]}{hint}")
        return path

    return AfterValidator(check)


AnyPath = Annotated[Path, AfterValidator(_from_the_file)]
Folder = Annotated[AnyPath, _must_be(Path.is_dir, "folder")]
File = Annotated[AnyPath, _must_be(Path.is_file, "file")]


class Address(NamedTuple):
    """A host and a port."""

    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _address(text: Any) -> Address:
    if isinstance(text, list | tuple) and len(text) == 2:  # in a message
        return Address(*text)
    host, _, port = str(text).rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise ValueError(f'must be an address and a port, such as "127.0.0.1:5020", not {text!r}')
    return Address(host.strip("[]"), int(port))


Listen = Annotated[Address, BeforeValidator(_address)]
