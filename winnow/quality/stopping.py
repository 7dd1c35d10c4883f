"""Advice on when to stop labelling, from the learning curve and from how much predictions still change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from winnow.core import metrics
from winnow.core.types import Answer
from winnow.kinds.base import Kind

_SPACING = 1.15  # between the labels of checkpoints that are kept
FEWEST_EVALUATED = 50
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
    if evaluated < FEWEST_EVALUATED:
        needed = f"that takes {FEWEST_EVALUATED} labelled evaluation tasks, and the project has {evaluated}"
        return Advice(False, f"Too early to tell when to stop: {needed}.")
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
    if then is None or len(known) < FEWEST_EVALUATED:
        return Advice(False, "Too early to tell: there is no model from half as many tasks to compare with yet.")
    earlier, score = (_score(kind, checkpoint, truth, known) for checkpoint in (then, now))
    old, new = ([checkpoint.answers[task] for task in shared] for checkpoint in (then, now))
    rising = score - earlier > _SMALL_GAIN and metrics.differing(old, new) > kind.stray_changes
    change, error = kind.distance(old, new), kind.distance([truth[t] for t in known], [now.answers[t] for t in known])
    # Changes are measured against the error: where annotators and the model often differ, it never settles.
    settled = change <= max(_SMALL_CHANGE * error, _STEADY)
    went = f"the score went from {earlier:.1f} to {score:.1f}"
    if len(evaluated := [task for task in truth if task in now.answers]) > len(known):
        overall = _score(kind, now, truth, evaluated)
        went += f" on the {len(known)} tasks that both models answered (it is {overall:.1f} on all {len(evaluated)})"
    reason = f"With {now.labels:,} tasks to learn from in place of {then.labels:,}, {went}"
    return Advice(settled and not rising and score > 0, f"{reason}, and {kind.what_changed(old, new)}.")


def _score(kind: Kind, checkpoint: Checkpoint, truth: Mapping[int, Answer], tasks: Sequence[int]) -> float:
    return kind.estimate([truth[task] for task in tasks], [checkpoint.answers[task] for task in tasks])
