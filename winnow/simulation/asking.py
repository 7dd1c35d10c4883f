"""The learning curve of asking phrases as a kind does, and a simulated person who judges mentions."""

from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import replace

from winnow.core.knowledge import NOTHING, Knowledge
from winnow.core.types import Answer, Document, Label
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.simulation.curves import Point
from winnow.teachers.phrases import Phrases
from winnow.teachers.questions import Inquiry, Question

Judge = Callable[[Question], Answer | None]  # None for "can't tell"
Chooser = Callable[[Inquiry, int], list[Question]]


class MentionJudge:
    """Knows the truth only about the mentions that a task shows, and goes by most of them.

    One that is exactly a span has its label, and one that touches no span has none. Of one that is cut wrongly, it
    cannot tell.
    """

    def __init__(self, pool: Sequence[Label]) -> None:
        self._spans = {label.id: label.answer for label in pool}

    def __call__(self, question: Question) -> Answer | None:
        return Counter(self._verdict(*place) for place in question.places).most_common(1)[0][0]

    def _verdict(self, task: int, start: int, end: int) -> Answer | None:
        touched = [span for span in self._spans[task] if span.start < end and start < span.end]
        exact = [(span.label,) for span in touched if (span.start, span.end) == (start, end)]
        return exact[0] if exact else None if touched else ()


def ask(
    team: Team,
    pool: Sequence[Document],
    test: Sequence[Label],
    judge: Judge,
    budget: int,
    knowledge: Knowledge = NOTHING,
    choose: Chooser | None = None,
    marks: Container[int] | None = None,
) -> tuple[list[Point], Phrases]:
    """The curve, and the answers. Every question counts, with all its words, even one that the judge cannot tell.

    With `marks`, a model is trained only after so many decisions.
    """
    lead, curve, words = team.lead, list[Point](), 0
    kind, so_far = lead.kind, Phrases(lead.problem.labels)
    names = [knowledge.names.get(label, label) for label in so_far.labels]
    team.fit([Lesson([], knowledge=knowledge)], pool)
    while (asked := len(so_far.asked)) < budget:
        model = lead.model if lead.trained else None
        inquiry = Inquiry(names, [], pool, so_far, lead.settings, lead.resources, team.features, model)
        if not (wave := (choose or kind.questions)(inquiry, min(kind.wave_size(asked), budget - asked))):
            break
        judged = [(Document(number, one.phrase), judge(one)) for number, one in enumerate(wave, asked)]
        so_far = replace(
            so_far,
            answered=[*so_far.answered, *(Label(phrase, said) for phrase, said in judged if said is not None)],
            unsure=[*so_far.unsure, *(phrase for phrase, said in judged if said is None)],
        )
        words += sum(one.words for one in wave)
        if marks is None or asked + len(wave) in marks:
            team.fit([Lesson([], kind.phrase_teachers(so_far, lead.settings), knowledge)], pool)
            curve.append(Point(asked + len(wave), words, lead.scores(test, knowledge)["score"]))
    return curve, so_far
