"""The coordinates of the learning curve."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from winnow.backend.state.records import PastRound

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 200, 34, 22, 10, 36


class _Point(NamedTuple):
    labels: int
    score: float
    ends: Sequence[float]
    is_estimate: bool


def chart(history: Sequence[PastRound]) -> dict[str, Any] | None:
    """Of rounds with as many labels, the last counts. An estimate stands in for a score that was not measured."""
    points = sorted({point.labels: point for point in map(_point, history) if point}.values())
    if len(points) < 2:
        return None
    low = min(math.floor(min(point.ends[0] for point in points) / 10) * 10, 90)
    high = max(math.ceil(max(point.ends[1] for point in points) / 10) * 10, low + 10)
    first, last = points[0].labels, points[-1].labels

    def x(labels: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _RIGHT) * (labels - first) / (last - first), 1)

    def y(score: float) -> float:
        return round(_TOP + (_HEIGHT - _TOP - _BOTTOM) * (high - score) / (high - low), 1)

    def curve(some: list[_Point]) -> dict[str, Any]:
        lower, upper = ([f"{x(point.labels)},{y(point.ends[side])}" for point in some] for side in (0, 1))
        return {
            "line": " ".join(f"{x(point.labels)},{y(point.score)}" for point in some),
            "band": " ".join([*lower, *reversed(upper)]),
            "end": (x(some[-1].labels), y(some[-1].score)),
        }

    parts = {
        "estimated": [point for point in points if point.is_estimate],
        "measured": [point for point in points if not point.is_estimate],
    }
    return {
        "size": (_WIDTH, _HEIGHT),
        "sides": (_LEFT, _WIDTH - _RIGHT),
        "curves": {name: curve(some) for name, some in parts.items() if some},
        "scores": [(y(score), score) for score in (low, (low + high) // 2, high)],
        "labels": [(x(labels), labels) for labels in sorted({first, (first + last) // 2, last})],
    }


def _point(past: PastRound) -> _Point | None:
    if past.interval:
        return _Point(past.labels, past.score or 0, past.interval, False)
    if past.estimate is not None and past.estimate_range:
        return _Point(past.labels, past.estimate, past.estimate_range, True)
    return None
