"""tilegate plc"""

import contextlib
import socket

import typer

from config.errors import InputError
from service.cli.options import ConfigArgument

app = typer.Typer(no_args_is_help=True, help="See what the PLC is told.", rich_markup_mode=None)


@app.command()
def watch(config: ConfigArgument) -> None:
    """Print each result on the PLC socket, and each heartbeat that differs from the one before."""
    from config.line import read_line
    from service.plc.record import RECORD_BYTES, Record

    host, port = address = read_line(config).plc.tcp.listen
    try:
        link = socket.create_connection(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port))
    except OSError as error:
        raise InputError(f"no daemon answers on {address}: {error.strerror}; start it with tilegate run") from None
    said = ""
    with link, link.makefile("rb") as stream, contextlib.suppress(KeyboardInterrupt):
        while line := stream.read(RECORD_BYTES):
            record = Record.decode(line)
            if record.kind == "R" or said != (said := record.words()):
                print(line.decode().strip(), "", record.words(), flush=True)
