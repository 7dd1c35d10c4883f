"""The labelled data that a simulated annotator answers from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.types import Document, Label
from winnow.kinds.base import Problem
from winnow.learning.learner import Learner, Lesson


@dataclass(frozen=True)
class Truth:
    """Of one control. It has no label for a task in which it was not asked."""

    problem: Problem
    pool: Sequence[Label]
    test: Sequence[Label] = ()
    knowledge: Knowledge = NOTHING
    name: str = ""

    @cached_property
    def by_id(self) -> dict[int, Label]:
        return {label.id: label for label in self.pool}

    def labels(self, tasks: Iterable[int]) -> list[Label]:
        return [self.by_id[task] for task in tasks if task in self.by_id]

    def lesson(self, tasks: Iterable[int]) -> Lesson:
        return Lesson(self.labels(tasks), knowledge=self.knowledge)

    def score(self, learner: Learner) -> float:
        return learner.scores(self.test, self.knowledge)["score"]


def documents_of(truths: Sequence[Truth]) -> list[Document]:
    """The first control's pool, as they all read it."""
    first, columns = truths[0].pool, []
    for truth in truths:
        is_shared = all(truth.by_id.get(label.id, label).text == label.text for label in first)
        columns.append([x.text if is_shared else "".join(own.text for own in truth.labels([x.id])) for x in first])
    return [Document.of(label.id, texts) for label, *texts in zip(first, *columns, strict=True)]
