"""Where a model's answers part from people's: for each label, and by the sort of mistake."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from winnow.core.metrics import Tally
from winnow.core.types import Answer
from winnow.kinds.base import Kind

Sort: TypeAlias = Literal["wrong label", "missed", "made up", "wrong edges"]


class Mistake(NamedTuple):
    sort: Sort
    annotated: str | None
    predicted: str | None


class _Mark(NamedTuple):
    where: tuple[int, int] | None
    label: str


@dataclass(frozen=True)
class Comparison:
    labels: dict[str, Tally]
    mistakes: dict[Mistake, list[int]]  # the commonest first, with a task for each time that it was made


def compare(kind: Kind, answers: Iterable[tuple[int, Answer, Answer]]) -> Comparison:
    """`answers` are a task, people's answer and the model's."""
    correct, predicted, expected = Counter[str](), Counter[str](), Counter[str]()
    mistakes: dict[Mistake, list[int]] = defaultdict(list)
    for task, people, model in answers:
        theirs, its = _marks(kind, people), _marks(kind, model)
        expected.update(mark.label for mark in theirs)
        predicted.update(mark.label for mark in its)
        correct.update(mark.label for mark in theirs & its)
        for mistake in _mistakes(sorted(theirs - its), sorted(its - theirs)):
            mistakes[mistake].append(task)
    return Comparison(
        {label: Tally(correct[label], predicted[label], expected[label]) for label in expected | predicted},
        dict(sorted(mistakes.items(), key=lambda entry: -len(entry[1]))),
    )


def _marks(kind: Kind, answer: Answer) -> set[_Mark]:
    return {_Mark(region.where, name) for region in kind.write(answer) for name in region.names}


def _mistakes(lacking: list[_Mark], surplus: list[_Mark]) -> Iterator[Mistake]:
    relabelled = {mark.where for mark in lacking} & {mark.where for mark in surplus}

    def compete(one: _Mark, other: _Mark) -> bool:
        if one.where and other.where:
            if one.where in relabelled or other.where in relabelled:  # it says nothing of the spans in or around it
                return one.where == other.where
            return one.where[0] < other.where[1] and other.where[0] < one.where[1]
        return len(lacking) == len(surplus) == 1  # among more classes, nobody knows which stands for which

    for mark in lacking:
        rivals = [other.label for other in surplus if compete(mark, other)]
        if not rivals:
            yield Mistake("missed", mark.label, None)
        elif mark.label in rivals:
            yield Mistake("wrong edges", mark.label, mark.label)
        else:
            yield Mistake("wrong label", mark.label, rivals[0])
    for other in surplus:
        if not any(compete(mark, other) for mark in lacking):
            yield Mistake("made up", None, other.label)
