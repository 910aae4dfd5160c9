"""Opening a camera and writing its nodes."""

import ctypes
import signal
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Harvester

from acquisition.rows import SourceDown
from config.errors import InputError

CAMERA_ERRORS = (gentl.GenericException, genapi.GenericException)  # they share no base but Exception


def load_producer(cti: Path) -> Any:
    """A Harvester that has listed its cameras. harvesters crashes on a library that is no producer, so look first."""
    try:
        ctypes.CDLL(str(cti)).GCInitLib  # noqa: B018
    except (OSError, AttributeError) as error:
        raise InputError(f"source.cti: {cti} is not a GenTL producer that this machine can load: {error}") from None
    harvester = Harvester()
    harvester.add_file(str(cti))
    harvester.update()
    return harvester


def connect(harvester: Any, serial: str | None) -> Any:
    """An image acquirer for the camera with this serial number, or for the only camera."""
    serials = [device.serial_number for device in harvester.device_info_list]
    if serial is None and len(serials) > 1:
        raise InputError(f"source.serial: is needed, to choose between the cameras {', '.join(serials)}")
    if not serials or (serial is not None and serial not in serials):
        raise SourceDown(f"camera {serial or ''} was not found (the producer lists: {', '.join(serials) or 'none'})")
    interrupt = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(0 if serial is None else serials.index(serial))
    finally:
        if signal.getsignal(signal.SIGINT) is not interrupt:  # create() takes the handler for good
            signal.signal(signal.SIGINT, interrupt)


def write_nodes(nodes: Any, values: Iterable[tuple[str, Any]]) -> list[tuple[str, Any, Any]]:
    """Each name and value, with what the camera reads back: a camera may round."""
    written = []
    for name, value in values:
        if not nodes.has_node(name):
            raise InputError(f"source.nodes: the camera has no node {name}")
        node = nodes.get_node(name)
        try:
            if isinstance(node, genapi.ICommand):
                node.execute()
            else:
                node.value = value
                written.append((name, value, node.value if genapi.is_readable(node) else value))
        except genapi.GenericException, TypeError, ValueError, OverflowError, AttributeError:
            raise InputError(f"source.nodes: the camera refused {name} = {value!r}; {_allowed(node)}") from None
    return written


def _allowed(node: Any) -> str:
    if not genapi.is_writable(node):
        return "that node cannot be written now, so check the order of the nodes"
    if isinstance(node, genapi.IEnumeration):
        return f"it takes {', '.join(node.symbolics)}"
    if isinstance(node, genapi.IInteger):
        return f"it takes whole numbers from {node.min} to {node.max} in steps of {node.inc}"
    if isinstance(node, genapi.IFloat):
        return f"it takes {node.min:g} to {node.max:g}"
    return "it takes true or false" if isinstance(node, genapi.IBoolean) else "it takes another type of value"
