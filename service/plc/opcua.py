"""OPC UA, read-only: the line's state and its latest result. It runs in a process of its own."""

import hmac
import json
import logging
import os
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import asyncua
from asyncua import ua
from asyncua.crypto.cert_gen import setup_self_signed_certificate
from asyncua.crypto.permission_rules import User, UserRole
from cryptography.x509.oid import ExtendedKeyUsageOID

from config.errors import InputError
from config.files import read_bytes
from config.plc import OpcUa
from service.plc import record
from service.plc.listening import binding
from service.plc.state import LineState, State
from service.verdict import Verdict, was_inspected

NAMESPACE = "urn:tilegate"
_SILENT_S = 1.0  # without a word from the hub, the state is error
# OPC 40100's vision state machine, and its result evaluation.
_STATES = {State.STARTING: "Preoperational", State.READY: "Operational", State.OFFLINE: "Halted", State.ERROR: "Error"}
_UNDEFINED, _OK, _NOT_OK, _NOT_DECIDABLE = range(4)

logging.getLogger("asyncua").setLevel(logging.CRITICAL)


class _OneUser:
    def __init__(self, name: str, password: bytes) -> None:
        self._credentials = name.encode() + b"\0" + password

    def get_user(self, _: Any, username: str | None = None, password: str | None = None, **__: Any) -> Any:
        given = f"{username}\0{password}".encode(errors="replace")
        return User(role=UserRole.User) if password and hmac.compare_digest(given, self._credentials) else None


class Server:
    """The OPC UA server, as a `listening.ProtocolServer`."""

    def __init__(self, settings: OpcUa, state_dir: Path) -> None:
        self._settings, self._folder = settings, state_dir / "opcua"
        self._line, self._heard_at = LineState(0), 0.0
        self._verdict: Verdict | None = None
        self._nodes: list[tuple[Any, Callable[[], Any]]] = []

    async def listen(self) -> None:
        settings, users = self._settings, None
        if settings.password_file:
            if not (password := read_bytes(settings.password_file).removeprefix(b"\xef\xbb\xbf").strip()):
                raise InputError(f"plc.opcua.password_file: {settings.password_file} is empty")
            users = _OneUser(settings.user, password)
        self._server = server = asyncua.Server(user_manager=users)
        await server.init()
        server.allow_remote_admin(False)
        server.set_endpoint(f"opc.tcp://{settings.listen}")
        server.set_server_name("tilegate")
        await server.set_application_uri(uri := f"urn:{socket.gethostname()}:tilegate")
        if users:
            await self._secure(uri)
        else:
            server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
            server.set_identity_tokens([ua.AnonymousIdentityToken])
        await self._add_nodes()
        with binding("plc.opcua.listen", settings.listen):
            await server.start()

    async def _secure(self, uri: str) -> None:
        os.umask(0o077)
        self._folder.mkdir(exist_ok=True)
        key, certificate = self._folder / "key.pem", self._folder / "certificate.der"
        uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        await setup_self_signed_certificate(key, certificate, uri, socket.gethostname(), uses, {})
        await self._server.load_certificate(str(certificate))
        await self._server.load_private_key(str(key))
        self._server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        self._server.set_identity_tokens([ua.UserNameIdentityToken])

    async def _add_nodes(self) -> None:
        index = await self._server.register_namespace(NAMESPACE)

        def names(name: str, prefix: str = "") -> tuple[Any, Any]:
            return ua.NodeId(prefix + name, index), ua.QualifiedName(name, index)

        system = await self._server.nodes.objects.add_object_with_id(*names("VisionSystem"))
        result = await system.add_object_with_id(*names("Result"))
        for parent, prefix, values in (system, "", self._status), (result, "Result.", self._result):
            for name, first in values().items():
                kind = {bool: ua.VariantType.Boolean, int: ua.VariantType.UInt32, str: ua.VariantType.String}[
                    type(first)
                ]
                node = await parent.add_variable_with_id(*names(name, prefix), ua.Variant(first, kind))

                def value(*_: Any, values: Any = values, name: str = name, kind: Any = kind) -> Any:
                    return ua.DataValue(ua.Variant(values()[name], kind))

                self._nodes.append((node.nodeid, value))
        await self.refresh()

    async def update(self, line: LineState, verdict: Verdict | None) -> None:
        self._line, self._verdict, self._heard_at = line, verdict or self._verdict, time.monotonic()
        await self.refresh()

    async def refresh(self) -> None:
        """A write tells subscribers. It also ends the callback by which a read gets the age at that instant."""
        for node, value in self._nodes:
            await self._server.write_attribute_value(node, value())
            self._server.set_attribute_value_callback(node, value)

    def _status(self) -> dict[str, Any]:
        line, silent = self._line, self._heard_at and time.monotonic() - self._heard_at > _SILENT_S
        state = State.ERROR if silent else line.state
        counts = {"Passed": line.passed, "Rejected": line.rejected, "NotInspected": line.not_inspected}
        status = {"CurrentState": _STATES[state], "Ready": state is State.READY, "Trial": line.trial}
        return status | {
            "Fault": line.fault.value,
            "Alarms": line.alarms,
            "Heartbeat": line.beats,
            "RecipeId": line.recipe,
            **counts,
        }

    def _result(self) -> dict[str, Any]:
        now, verdict = time.monotonic(), self._verdict
        told = record.result(verdict, now, self._line.pass_lifetime_s) if verdict else record.Record("R", 0, "F", 0)
        evaluation = _OK if told.status == "P" else _NOT_OK if was_inspected(told.code) else _NOT_DECIDABLE
        values = {
            "ResultId": told.part,
            "PartId": told.plc_number,
            "RecipeId": told.recipe,
            "ResultEvaluation": evaluation if verdict else _UNDEFINED,
            "Reason": told.code,
            "Grade": told.grade,
            "ShadeClass": told.shade_class,
            "CalibreClass": told.calibre_class,
            "AgeMs": told.age_ms,
        }
        return values | {"ResultContent": json.dumps(values)}
