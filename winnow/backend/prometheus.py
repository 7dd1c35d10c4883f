"""/metrics: the main facts of each project's status, for Prometheus."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from winnow.metrics import FEWEST_TO_TELL

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def _score(status: dict[str, Any]) -> float | None:
    return status["last"].get("score") if status["last"].get("evaluated", 0) >= FEWEST_TO_TELL else None


_GAUGES: dict[str, tuple[str, Callable[[dict[str, Any]], float | None]]] = {
    "healthy": (
        "1 while the project is served without an error",
        lambda s: s["state"] not in ("failed", "not running"),
    ),
    "tasks": ("Tasks in the project", lambda s: s["tasks"]),
    "labelled": ("Tasks with a usable annotation", lambda s: s["labelled"]),
    "queue_length": ("Tasks waiting in the queue", lambda s: len(s["queue"])),
    "rounds": ("Rounds so far", lambda s: s["round"]),
    "round_seconds": ("How long the last round took", lambda s: s["last"].get("seconds")),
    "round_timestamp_seconds": ("When the last round started", lambda s: s["last"].get("started")),
    "score": ("Quality on the evaluation tasks, from 0 to 100", _score),
    "suggestions": ("Submitted tasks that had a suggestion", lambda s: s["acceptance"]["suggested"]),
    "suggestions_accepted": ("Suggestions that were submitted unchanged", lambda s: s["acceptance"]["accepted"]),
    "stop_advised": ("1 once more labels are unlikely to help", lambda s: bool(s["advice"] and s["advice"]["stop"])),
}


def render(statuses: Sequence[dict[str, Any]]) -> bytes:
    registry = CollectorRegistry()
    served = [s | {"last": (s["history"] or [{}])[-1]} for s in statuses if s["state"] != "disconnected"]
    for name, (meaning, read) in _GAUGES.items():
        gauge = Gauge(f"winnow_{name}", meaning, ["project"], registry=registry)
        for status in served:
            if (value := read(status)) is not None:
                gauge.labels(status["project"]).set(value)
    return generate_latest(registry)
