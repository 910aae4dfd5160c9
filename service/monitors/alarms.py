"""The alarms that stand. Each is logged under its own name when it is raised, and with _cleared when it ends."""

from typing import Any

import structlog

from service.plc.state import Alarm, LineState

log = structlog.get_logger()


class Alarms:
    """Raises and clears alarms, in the log and in the state that the PLC reads."""

    def __init__(self, line: LineState) -> None:
        self._line = line
        self.standing: dict[str, dict[str, Any]] = {}

    def set(self, alarm: Alarm, raised: object, **fields: Any) -> None:
        name = str(alarm.name).lower()
        stood = self.standing.pop(name, None) is not None
        if raised:
            self.standing[name] = fields
        if bool(raised) != stood:
            self._line.alarms ^= alarm.value
            if raised:
                log.warning(name, **fields)
            else:
                kept = {key: fields[key] for key in ("id", "count") if key in fields}
                log.info(f"{name}_cleared", **kept, action="None.")
