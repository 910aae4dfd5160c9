"""The daemon's status in Prometheus's format. docs/operating.md lists the metrics."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from service.ipc.status import LineStatus
from service.plc.state import Alarm, Fault, State


def metrics_text(status: LineStatus | None, free_bytes: int) -> bytes:
    return generate_latest(_Snapshot(status, free_bytes))


def _labelled(kind: Any, name: str, words: str, label: str, values: dict[str, Any]) -> Metric:
    family = kind(f"tilegate_{name}", words, labels=[label])
    for key, value in values.items():
        family.add_metric([key], float(value))
    return family


class _Snapshot(Collector):
    def __init__(self, status: LineStatus | None, free_bytes: int) -> None:
        self._status, self._free_bytes = status, free_bytes

    def collect(self) -> Iterator[Metric]:
        gauge, counter = GaugeMetricFamily, CounterMetricFamily
        yield gauge("tilegate_up", "Whether the hub answers.", bool(status := self._status))
        yield gauge("tilegate_disk_free_bytes", "On the disk of state_dir.", self._free_bytes)
        if not status:
            return
        for name, members, standing in (
            ("state", State, [status.state]),
            ("fault", filter(None, Fault), [status.fault]),
            ("alarm", Alarm, status.alarms),
        ):
            flags = {(label := str(member.name).lower()): label in standing for member in members}
            yield _labelled(gauge, name, f"1 for each {name} that stands.", name, flags)
        outcomes = {outcome: getattr(status, outcome) for outcome in ("passed", "rejected", "not_inspected")}
        yield _labelled(counter, "parts", "Verdicts.", "outcome", outcomes)
        yield _labelled(counter, "rejects", "Rejects, by their first reason.", "reason", status.reasons)
        roles = dict.fromkeys(("acquisition", "worker", "recorder"), 0) | status.processes_lost
        yield _labelled(counter, "processes_lost", "Children that were replaced.", "role", roles)
        yield _labelled(counter, "camera_events", "Since the camera was opened.", "kind", status.camera)
        yield gauge("tilegate_recipe", "The number of the recipe in force.", status.recipe)
        yield gauge("tilegate_trial", "Whether the line is in a trial.", status.trial)
        yield gauge("tilegate_journal_entries", "Those that wait to be stored.", status.unstored)
        ages = status.ages.up_to_s
        buckets = list(zip((bound.replace("inf", "+Inf") for bound in ages), accumulate(ages.values()), strict=True))
        words = "From a part's last row to its verdict."
        yield HistogramMetricFamily("tilegate_verdict_age_seconds", words, buckets, status.ages.sum_s)
