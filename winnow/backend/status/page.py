"""The status page: one HTML document without scripts or outside assets."""

import math
import re
import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from winnow.backend.state.records import PastRound
from winnow.backend.status import sentences
from winnow.backend.status.report import Report
from winnow.backend.studio.client import data_page

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 420, 210, 34, 22, 10, 36
_REASONS = {
    "uncertain": "The model is unsure of it",
    "disputed": "The model and the imported prediction disagree",
    "rare": "It may have a class with few examples",
    "diverse": "It is unlike the others",
    "random": "Random order",
    "evaluation": "Drawn at random, to measure quality",
}


def render(statuses: Sequence[Report], label_studio: str) -> str:
    return _template().render(projects=statuses, label_studio=label_studio)


@cache
def _template() -> Template:
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    templates.filters |= {"number": "{:,}".format, "ago": _ago, "share_done": _share_done, "chart": _chart}
    return templates.get_template("page.html", globals={"data_page": data_page, "reasons": _REASONS, "say": sentences})


def _ago(moment: float) -> str:
    minutes = max(0, time.time() - moment) / 60
    if minutes < 1:
        return "just now"
    return f"{minutes:.0f} min ago" if minutes < 120 else f"{minutes / 60:.0f} hours ago"


def _share_done(activity: str) -> float | None:
    """From "Training: 40%" or "Scoring texts: 1,200 of 3,000"."""
    if found := re.search(r"(\d+)%$|([\d,]+) of ([\d,]+)( MB)?$", activity):
        done, whole = (float(part.replace(",", "")) for part in (found[1] or found[2], found[3] or "100"))
        return min(1.0, done / max(whole, 1))
    return None


def _chart(history: Sequence[PastRound]) -> dict[str, Any] | None:
    """The coordinates of the learning curve. Of rounds with as many labels, the last counts."""
    rounds = sorted({r.labels: (*r.interval, r.score or 0) for r in history if r.interval}.items())
    if not rounds:
        return None
    low = min(math.floor(min(entry[0] for _, entry in rounds) / 10) * 10, 90)
    high = max(math.ceil(max(entry[1] for _, entry in rounds) / 10) * 10, low + 10)
    first, last = rounds[0][0], rounds[-1][0]

    def x(labels: float) -> float:
        return round(
            _LEFT + (_WIDTH - _LEFT - _RIGHT) * ((labels - first) / (last - first) if last > first else 0.5), 1
        )

    def y(score: float) -> float:
        return round(_TOP + (_HEIGHT - _TOP - _BOTTOM) * (high - score) / (high - low), 1)

    edges = [[f"{x(labels)},{y(entry[side])}" for labels, entry in rounds] for side in (0, 1)]
    return {
        "size": (_WIDTH, _HEIGHT),
        "sides": (_LEFT, _WIDTH - _RIGHT),
        "line": " ".join(f"{x(labels)},{y(entry[2])}" for labels, entry in rounds),
        "band": " ".join([*edges[0], *reversed(edges[1])]),
        "end": (x(last), y(rounds[-1][1][2])),
        "scores": [(y(score), score) for score in (low, (low + high) // 2, high)],
        "labels": [(x(labels), labels) for labels in sorted({first, (first + last) // 2, last})],
    }
