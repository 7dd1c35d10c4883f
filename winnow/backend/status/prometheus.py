"""/metrics: the main facts of each project's status, for Prometheus."""

from collections.abc import Callable, Sequence

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from winnow.backend.status.report import Report
from winnow.core.metrics import FEWEST_TO_TELL

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


_GAUGES: dict[str, tuple[str, Callable[[Report], float | None]]] = {
    "healthy": ("1 while the project is served without an error", lambda s: s.state not in ("failed", "not running")),
    "tasks": ("Tasks in the project", lambda s: s.tasks),
    "labelled": ("Tasks with a usable annotation", lambda s: s.labelled),
    "queue_length": ("Tasks waiting in the queue", lambda s: len(s.queue)),
    "rounds": ("Rounds so far", lambda s: s.round),
    "round_seconds": ("How long the last round took", lambda s: s.last.seconds if s.last else None),
    "round_timestamp_seconds": ("When the last round started", lambda s: s.last.started if s.last else None),
    "score": (
        "Quality on the evaluation tasks, from 0 to 100",
        lambda s: s.last.score if s.last and s.last.evaluated >= FEWEST_TO_TELL else None,
    ),
    "suggestions": ("Submitted tasks that had a suggestion", lambda s: s.acceptance.suggested),
    "suggestions_accepted": ("Suggestions that were submitted unchanged", lambda s: s.acceptance.accepted),
    "stop_advised": ("1 once more labels are unlikely to help", lambda s: bool(s.advice and s.advice.stop)),
}


def render(statuses: Sequence[Report]) -> bytes:
    registry = CollectorRegistry()
    for name, (meaning, read) in _GAUGES.items():
        gauge = Gauge(f"winnow_{name}", meaning, ["project"], registry=registry)
        for status in statuses:
            if status.state != "disconnected" and (value := read(status)) is not None:
                gauge.labels(status.project).set(value)
    return generate_latest(registry)
