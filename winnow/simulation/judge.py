"""A simulated person who ticks a phrase's class."""

from collections import Counter
from collections.abc import Sequence

from winnow.core.types import Label
from winnow.kinds.base import Problem
from winnow.selection.terms import PoolTerms

_LEAST_TEXTS = 5
_MOST_RIVALS = 4  # in the smoothing: with one text more for each of 77 classes, no phrase would ever be ticked


class BlindJudge:
    """Knows only labelled texts that are not in the pool, so an answer cannot leak a pool text's label.

    It ticks a class that holds most of the five or more texts with the phrase: 70% of them, or 50%
    among more than two classes, with add-one smoothing for four classes at most. Otherwise it cannot tell.
    """

    def __init__(self, problem: Problem, examples: Sequence[Label]) -> None:
        self._labels, self._answers = problem.labels, {example.text: example.answer for example in examples}
        self._terms = PoolTerms(list(self._answers), most=None)
        self._holders = self._terms.matrix.T.tocsr()

    def __call__(self, phrase: str) -> tuple[str, ...]:
        number = self._terms.number.get(phrase)
        rows = [] if number is None else self._holders[number].indices
        counts = Counter(label for row in rows for label in self._answers[self._terms.texts[row]])
        needed = (0.7 if len(self._labels) == 2 else 0.5) * (len(rows) + min(len(self._labels), _MOST_RIVALS))
        return tuple(sorted(c for c in self._labels if len(rows) >= _LEAST_TEXTS and counts[c] + 1 >= needed))
