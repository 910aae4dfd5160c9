"""tilegate status"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from config.text import plain
from service.cli.options import ConfigArgument
from service.cli.words import span
from service.verdict import Reason

if TYPE_CHECKING:
    from service.ipc.status import LineStatus


def status(
    config: ConfigArgument, as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False
) -> None:
    """Is the line all right?

    Exits 0 if it is inspecting with no alarm, 1 if it is not or has one, and 3 if no daemon answers.
    """
    from service.ipc.control import NoDaemon
    from service.workflows.running_line import status_of

    try:
        found = status_of(config)
    except NoDaemon as cause:
        print(json.dumps({"ok": False, "state": "down", "cause": str(cause)}) if as_json else plain(f"DOWN: {cause}"))
        raise typer.Exit(3) from None
    lines = (plain(f"{subject:8}{words}") for subject, words in _lines(found))
    print(json.dumps({"ok": found.is_ok, **found.fields()}) if as_json else "\n".join(lines))
    raise typer.Exit(not found.is_ok)


def _lines(found: LineStatus) -> Iterator[tuple[str, str]]:
    """At most ten."""
    teaching = "teaching, so not inspecting" if found.teaching else ""
    yield "OK" if found.is_ok else "NOT OK", ": ".join(filter(None, [found.state, found.cause, teaching]))
    alarms = (f"{name.replace('_', ' ')} ({each['cause']})" for name, each in found.alarms.items())
    yield "alarms", "; ".join(alarms) or "none"
    actions = [] if found.state == "ready" else [found.action]
    if actions := actions + [each["action"] for each in found.alarms.values()]:
        yield "do", " ".join(actions)
    blind = f"; it cannot see: {', '.join(found.blind)}" if found.blind else ""
    yield "recipe", f"{found.recipe}, {found.recipe_name}, version {found.recipe_version}{blind}"
    yield "lot", found.lot or "none"
    last = "none yet" if found.last_part_s_ago is None else f"the last {span(found.last_part_s_ago)} ago"
    yield "parts", f"{found.parts_per_minute:.0f} a minute, {last}"
    recent = f"of the last {found.recent.inspected} inspected; {found.recent.not_inspected} more were not"
    yield "yield", "none was inspected lately" if found.yield_ is None else f"{found.yield_:.1%} {recent}"
    yield "totals", f"{found.passed} passed, {found.rejected} rejected, {found.not_inspected} not inspected"
    most = sorted(((count, label) for label, count in found.reasons.items() if count), reverse=True)[:3]
    yield "reasons", ", ".join(f"{count} {Reason[label.upper()].words}" for count, label in most) or "none"
    lost = sum(found.processes_lost.values())
    reload = f"; the last reload was not taken up: {found.reload_trouble}" if found.reload_trouble else ""
    yield "daemon", f"{found.version}, up for {span(found.uptime_s)}, {lost} processes replaced{reload}"
