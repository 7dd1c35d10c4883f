"""A simulated person who ticks phrases, and the learning curve of asking one."""

from collections import Counter
from collections.abc import Callable, Sequence

from winnow.core.text import count_tokens
from winnow.core.types import Document, Label
from winnow.kinds.base import Problem
from winnow.learning.learner import Lesson
from winnow.learning.team import Team
from winnow.selection.terms import PoolTerms
from winnow.simulation.curves import Point
from winnow.teachers.phrases import Phrases
from winnow.teachers.self_training import teachers_from
from winnow.teachers.waves import next_phrases

Chooser = Callable[[Team, Sequence[Document], Phrases, int], Sequence[str]]

_LEAST_TEXTS = 5


class BlindJudge:
    """Knows only labelled texts that are not in the pool, so an answer cannot leak a pool text's label.

    It ticks a class that holds most of the five or more texts with the phrase: 70% of them, or 50%
    among more than two classes, with add-one smoothing. Otherwise it cannot tell.
    """

    def __init__(self, problem: Problem, examples: Sequence[Label]) -> None:
        self._labels, self._answers = problem.labels, {example.text: example.answer for example in examples}
        self._terms = PoolTerms(list(self._answers), most=None)
        self._holders = self._terms.matrix.T.tocsr()

    def __call__(self, phrase: str) -> tuple[str, ...]:
        number = self._terms.number.get(phrase)
        rows = [] if number is None else self._holders[number].indices
        counts = Counter(label for row in rows for label in self._answers[self._terms.texts[row]])
        needed = (0.7 if len(self._labels) == 2 else 0.5) * (len(rows) + len(self._labels))
        return tuple(sorted(c for c in self._labels if len(rows) >= _LEAST_TEXTS and counts[c] + 1 >= needed))


def winnow_choice(team: Team, pool: Sequence[Document], so_far: Phrases, count: int) -> list[str]:
    return next_phrases(so_far.labels, [], pool, so_far, count, team.lead.resources)


def ask_phrases(
    team: Team,
    pool: Sequence[Document],
    test: Sequence[Label],
    judge: BlindJudge,
    budget: int,
    choose: Chooser = winnow_choice,
) -> tuple[list[Point], list[Label]]:
    """The curve, and the answers. Every phrase counts, even one that the judge cannot tell."""
    answers: list[Label] = []
    curve, so_far = [], Phrases(team.lead.problem.labels, answers)
    while len(answers) < budget and (
        wave := choose(team, pool, so_far, min(team.lead.kind.wave_size(len(answers)), budget - len(answers)))
    ):
        answers += [Label(Document(number, phrase), judge(phrase)) for number, phrase in enumerate(wave, len(answers))]
        team.fit([Lesson([], teachers_from(so_far))], pool)
        curve.append(Point(len(answers), sum(count_tokens(a.text) for a in answers), team.lead.evaluate(test)))
    return curve, answers
