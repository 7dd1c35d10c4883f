"""Learning curves, and what is read off them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from winnow.core.types import Answer, Array

TARGET_SHARE = 0.99


@dataclass(frozen=True)
class Point:
    examples: float
    tokens: float
    score: float
    chrf: float | None = None
    others: Sequence[float] = field(default=(), compare=False)  # the scores of the controls after the first


@dataclass
class Suggestions:
    """What annotators were shown in a project's first tasks."""

    tasks: int = 0  # that were not blind
    suggested: int = 0  # of those, the ones with a suggestion
    shown: int = 0  # spans or classes
    right: int = 0

    def count(self, suggestion: Answer, truth: Answer) -> None:
        self.tasks, self.suggested = self.tasks + 1, self.suggested + bool(suggestion)
        self.shown, self.right = self.shown + len(suggestion), self.right + len(set(suggestion) & set(truth))


@dataclass(frozen=True)
class Run:
    method: str
    seed: int
    curve: Sequence[Point]
    chosen: Sequence[int] = field(default=(), compare=False)  # ids, in the order of labelling
    suggestions: Suggestions | None = None
    more_suggestions: Sequence[Suggestions] = ()  # of the controls after the first

    def of_other(self, number: int) -> Run:
        curve = [Point(point.examples, point.tokens, point.others[number]) for point in self.curve]
        return Run(self.method, self.seed, curve, self.chosen, next(iter(self.more_suggestions[number:]), None))


@dataclass(frozen=True)
class Study:
    metric: str
    full: float
    examples: int
    tokens: int
    runs: Sequence[Run]
    others: Mapping[str, Study] = field(default_factory=dict)  # by name: of the controls after the first

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(run.method for run in self.runs))

    @property
    def target(self) -> float:
        return TARGET_SHARE * self.full

    def curves(self, method: str) -> Array:
        """Shape (seeds, rounds, 3): examples, tokens and score, as far as every seed got."""
        curves = [run.curve for run in self.runs if run.method == method]
        rounds = min(map(len, curves))
        return np.array([[(p.examples, p.tokens, p.score) for p in curve[:rounds]] for curve in curves])

    def needed(self, method: str) -> Point | None:
        """Where the mean curve over seeds first reaches 99% of the full score."""
        return crossing(self.curves(method).mean(axis=0), self.target)

    def to_json(self) -> dict[str, Any]:
        runs = [
            {"method": run.method, "seed": run.seed, "curve": [*map(_as_json, run.curve)]}
            | ({"suggestions": asdict(run.suggestions)} if run.suggestions else {})
            for run in self.runs
        ]
        pool = {"examples": self.examples, "tokens": self.tokens}
        others = {"others": {name: own.to_json() for name, own in self.others.items()}} if self.others else {}
        return {"metric": self.metric, "full": self.full, "pool": pool, "runs": runs} | others

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Study:
        runs = [Run(run["method"], run["seed"], [Point(**p) for p in run["curve"]]) for run in content["runs"]]
        return cls(content["metric"], content["full"], content["pool"]["examples"], content["pool"]["tokens"], runs)


def _as_json(point: Point) -> dict[str, float]:
    return {name: value for name, value in asdict(point).items() if value is not None and name != "others"}


def crossing(curve: Array, target: float) -> Point | None:
    """The first point at `target`, on a straight line between two rounds; None if there is none."""
    reached = np.flatnonzero(curve[:, 2] >= target)
    if not len(reached):
        return None
    if reached[0] == 0:
        return Point(*curve[0].tolist())
    below, above = curve[reached[0] - 1], curve[reached[0]]
    return Point(*(below + (above - below) * (target - below[2]) / (above[2] - below[2])).tolist())
