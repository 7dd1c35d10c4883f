"""Advice on when to stop labelling, from the learning curve and from how much predictions still change."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from winnow import metrics
from winnow.core import Answer, Kind

_SPACING = 1.15  # between the labels of checkpoints that are kept
_FEWEST_EVALUATED = 50
# Chosen on development data: see benchmarks/README.md.
_SMALL_GAIN = 3.0  # points; on 150 tasks, a smaller one is hard to tell from chance
_SMALL_CHANGE = 0.5  # as a share of the model's error
_STEADY = 6.0  # points of change that are small, however small the error


@dataclass(frozen=True)
class Checkpoint:
    """A round's answers on the evaluation tasks, labelled or not."""

    labels: int
    answers: Mapping[int, Answer]


@dataclass(frozen=True)
class Advice:
    stop: bool
    reason: str


def remember(checkpoints: Sequence[Checkpoint], new: Checkpoint) -> list[Checkpoint]:
    """A handful of checkpoints, back to a quarter of the labels."""
    kept = [checkpoint for checkpoint in checkpoints if checkpoint.labels < new.labels]
    if len(kept) > 1 and kept[-1].labels < _SPACING * kept[-2].labels:
        kept.pop()
    while len(kept) > 1 and 4 * kept[1].labels <= new.labels:
        kept.pop(0)
    return [*kept, new]


def advise(kind: Kind, checkpoints: Sequence[Checkpoint], truth: Mapping[int, Answer]) -> Advice:
    """Stop when doubling the labels has done little, at this checkpoint and at the one before."""
    evaluated = len(truth.keys() & checkpoints[-1].answers.keys()) if checkpoints else 0
    if evaluated < _FEWEST_EVALUATED:
        return Advice(False, f"Too early to tell: it takes {_FEWEST_EVALUATED} evaluation tasks, and has {evaluated}.")
    advice = _last_doubling(kind, checkpoints, truth)
    before = [checkpoint for checkpoint in checkpoints if checkpoint.labels * 1.05 <= checkpoints[-1].labels]
    if advice.stop and not (before and _last_doubling(kind, before, truth).stop):
        return Advice(False, f"{advice.reason} If that holds for some more rounds, you can stop.")
    return advice


def _last_doubling(kind: Kind, checkpoints: Sequence[Checkpoint], truth: Mapping[int, Answer]) -> Advice:
    now = checkpoints[-1]
    then = next((checkpoint for checkpoint in reversed(checkpoints) if 2 * checkpoint.labels <= now.labels), None)
    shared = sorted(now.answers.keys() & then.answers.keys()) if then else []
    known = [task for task in shared if task in truth]
    if then is None or len(known) < _FEWEST_EVALUATED:
        return Advice(False, "Too early to tell: there is no model with half as many labels to compare with yet.")
    expected = [truth[task] for task in known]
    earlier, score = (metrics.score(kind, expected, [c.answers[task] for task in known]) for c in (then, now))
    change = 100 - metrics.score(kind, *([c.answers[task] for task in shared] for c in (then, now)))
    # Changes are measured against the error: where annotators and the model often differ, it never settles.
    settled = change <= max(_SMALL_CHANGE * (100 - score), _STEADY)
    reason = (
        f"From {then.labels:,} to {now.labels:,} labels, {metrics.METRIC_NAMES[kind]} went from {earlier:.1f} to "
        f"{score:.1f}, and {change:.0f}% of the predictions changed."
    )
    return Advice(settled and score - earlier <= _SMALL_GAIN and score > 0, reason)
