"""The [plc] table, whose subtables are the table of protocols. Each has a module of its name in `service/plc`."""

from typing import ClassVar, Literal, Self

from pydantic import Field, IPvAnyNetwork, NonNegativeInt, PositiveInt, model_validator

from config.files import Table
from config.values import Address, File, Listen


class Protocol(Table):
    """The settings of one way for a PLC to connect."""

    has_own_process: ClassVar[bool] = False  # since it is too slow for the hub's loop

    listen: Listen


class Tcp(Protocol):
    """The PLC socket, which is always on."""

    listen: Listen = Address("127.0.0.1", 5020)


class Modbus(Protocol):
    """Modbus TCP. Only the listed hosts and this machine may write."""

    listen: Listen = Address("127.0.0.1", 5021)
    writers: list[IPvAnyNetwork] = Field(default_factory=list)


class OpcUa(Protocol):
    """OPC UA, which is read-only."""

    has_own_process = True

    listen: Listen = Address("127.0.0.1", 4840)
    security: Literal["encrypted", "none"] = "encrypted"
    user: str = "tilegate"
    password_file: File | None = None

    @model_validator(mode="after")
    def _password_goes_with_encryption(self) -> Self:
        if (self.security == "encrypted") != (self.password_file is not None):
            raise ValueError('needs either a password_file, or security = "none" and no password')
        return self


class Plc(Table):
    """The protocols that are on, and what applies to them all."""

    tcp: Tcp = Tcp()
    modbus: Modbus | None = None
    opcua: OpcUa | None = None
    number_window_ms: tuple[NonNegativeInt, PositiveInt] | None = None
    pass_lifetime_ms: int | None = Field(None, ge=50, le=9999)
    rejects_in_a_row: PositiveInt = 10

    @model_validator(mode="after")
    def _numbers_can_come(self) -> Self:
        if self.number_window_ms and not (self.modbus and self.number_window_ms[0] < self.number_window_ms[1]):
            raise ValueError("number_window_ms needs [plc.modbus], and runs from a shorter time to a longer")
        return self

    def protocols(self) -> dict[str, Protocol]:
        """Those that are on, by name."""
        return {name: value for name, value in self if isinstance(value, Protocol)}
