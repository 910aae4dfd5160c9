"""tilegate status"""

import json
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from config.text import plain
from service.cli.options import ConfigArgument
from service.cli.words import span


def status(
    config: ConfigArgument, as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False
) -> None:
    """Is the line all right?

    Exits 0 if it is inspecting with no alarm, 1 if it is not or has one, and 3 if no daemon answers.
    """
    from config.line import read_state_dir
    from service.runtime.control import ANSWER_S, NoDaemon, ask

    try:
        found = ask(read_state_dir(config), ANSWER_S)
    except NoDaemon as cause:
        print(json.dumps({"ok": False, "state": "down", "cause": str(cause)}) if as_json else plain(f"DOWN: {cause}"))
        raise typer.Exit(3) from None
    ok = found["state"] == "ready" and not found["alarms"] and not found["teaching"]
    lines = (plain(f"{subject:8}{words}") for subject, words in _lines(found, ok))
    print(json.dumps({"ok": ok, **found}) if as_json else "\n".join(lines))
    raise typer.Exit(not ok)


def _lines(found: dict[str, Any], ok: bool) -> Iterator[tuple[str, str]]:
    """At most ten."""
    from service.verdict import Reason

    state = ": ".join(filter(None, [found["state"], found["cause"], "teaching, so not inspecting" * found["teaching"]]))
    yield "OK" if ok else "NOT OK", state
    alarms = found["alarms"]
    yield "alarms", "; ".join(f"{name.replace('_', ' ')} ({each['cause']})" for name, each in alarms.items()) or "none"
    if actions := [found["action"]] * (found["state"] != "ready") + [each["action"] for each in alarms.values()]:
        yield "do", " ".join(actions)
    blind = f"; it cannot see: {', '.join(found['blind'])}" if found["blind"] else ""
    yield "recipe", "{recipe}, {recipe_name}, version {recipe_version}".format(**found) + blind
    yield "lot", found["lot"] or "none"
    last = "none yet" if (ago := found["last_part_s_ago"]) is None else f"the last {span(ago)} ago"
    yield "parts", f"{found['parts_per_minute']:.0f} a minute, {last}"
    recent = "of the last {inspected} inspected; {not_inspected} more were not".format(**found["recent"])
    yield "yield", "none was inspected lately" if found["yield"] is None else f"{found['yield']:.1%} {recent}"
    yield "totals", "{passed} passed, {rejected} rejected, {not_inspected} not inspected".format(**found)
    most = sorted(((count, label) for label, count in found["reasons"].items() if count), reverse=True)[:3]
    yield "reasons", ", ".join(f"{count} {Reason[label.upper()].words}" for count, label in most) or "none"
    lost = sum(found["processes_lost"].values())
    reload = f"; the last reload was not taken up: {found['reload_trouble']}" * bool(found["reload_trouble"])
    yield "daemon", f"{found['version']}, up for {span(found['uptime_s'])}, {lost} processes replaced{reload}"
