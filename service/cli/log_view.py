"""From the daemon's JSON log to what an operator needs of it: a line for what happens, and a footer for what stands."""

import json
from collections import Counter
from datetime import datetime
from typing import Any

from rich.text import Text

from config.text import plain
from service.monitors.rolling_yield import RollingYield
from service.plc.state import Alarm
from service.verdict import Reason, code_of, was_inspected

_STANDING = {str(alarm.name).lower() for alarm in Alarm} | {"teaching"}
_LOUD = "bold black on yellow"  # no red or green
_NEWS = {
    "started": "tilegate {version} started",
    "stopped": "tilegate stopped",
    "recipe_loaded": "recipe {recipe} is in force: {name}",
    "lot": "the lot is now: {lot}",
    "reloaded": "the settings were reloaded",
    "plc_connected": "a PLC connected from {peer}",
    "plc_disconnected": "the PLC at {peer} disconnected",
}


class LogView:
    """Reads the daemon's log line by line, and keeps the state, the alarms and the yield that it shows."""

    def __init__(self) -> None:
        self._state, self._recipe, self._time = "state not yet seen", "", ""
        self._standing: dict[str, str] = {}
        self._recent = RollingYield()
        self._counts: Counter[str] = Counter()
        self.events = 0

    def read(self, line: str) -> Text | None:
        """Whatever journalctl puts round an event is passed over, and so is any line that holds none."""
        try:
            event = json.loads(line[line.index("{") :])
            if "MESSAGE" in event:
                return self.read(str(event["MESSAGE"]))
            self._time = datetime.fromisoformat(event["timestamp"]).astimezone().strftime("%H:%M:%S")
            words, style = self._part(event) if event["event"] == "part" else self._other(event)
        except ValueError, LookupError, TypeError, AttributeError:
            return None
        self.events += 1
        return Text.assemble((self._time, "dim"), " ", (plain(words), style)) if words else None

    def _part(self, event: dict[str, Any]) -> tuple[str, str]:
        passed, inspected = event["verdict"] == "pass", was_inspected(code_of(event))
        self._counts["passed" if passed else "rejected" if inspected else "not inspected"] += 1
        self._recent.count(code_of(event))
        why = ": ".join(filter(None, [", ".join(Reason[r.upper()].words for r in event["reasons"]), event["detail"]]))
        return "" if passed else f"{'reject' if inspected else 'not inspected'} {event['id']}  {why}", ""

    def _other(self, event: dict[str, Any]) -> tuple[str, str]:
        name = event["event"]
        title = name.removesuffix("_cleared").replace("_", " ")
        told = ". ".join(filter(None, [event.get("cause") or event.get("words"), event.get("action")]))
        if name in ("started", "stopped"):
            self._state, self._standing = "starting" if name == "started" else "stopped", {}
        elif name == "recipe_loaded":
            blind = f", which cannot see: {', '.join(event['blind'])}" if event.get("blind") else ""
            self._recipe = f"recipe {event['recipe']} ({event['name']}){blind}"
        elif name == "state":
            self._state = event["state"]
            self._standing.pop("state", None)
            if self._state == "ready":
                return "READY", "bold"
            self._standing["state"] = f"{self._state.upper()}: {told}"
            return self._standing["state"], _LOUD
        elif name in _STANDING:
            self._standing[name] = f"ALARM {title}: {told}"
            return self._standing[name], _LOUD
        elif name.endswith("_cleared"):
            self._standing.pop(name.removesuffix("_cleared"), None)
            return f"cleared: {title}", "bold"
        if event["level"] != "info":
            return f"{' '.join(filter(None, [title, event.get('role')]))}: {told}", "yellow"
        return _NEWS.get(name, "").format(**event), "dim"

    def footer(self) -> Text:
        recent, counts = self._recent, self._counts
        share = "" if recent.share is None else f"yield {recent.share:.1%} of the last {recent.inspected}"
        totals = ", ".join(f"{counts[kind]} {kind}" for kind in ("passed", "rejected", "not inspected"))
        summary = " | ".join(filter(None, [self._time, self._state, self._recipe, share, totals]))
        alarms = (Text(plain(words), _LOUD) for words in list(self._standing.values()))
        return Text("\n").join([Text(), *alarms, Text(plain(summary), "reverse")])
