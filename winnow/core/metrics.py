"""Scores from 0 to 100."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from winnow.core.text import is_unspaced
from winnow.core.types import Answer

if TYPE_CHECKING:
    from sacrebleu import BLEU

FEWEST_TO_TELL = 30  # tasks that a score needs to mean anything


@dataclass(frozen=True)
class Tally:
    """Whole spans or classes, counted over many texts."""

    correct: int
    predicted: int
    expected: int

    @property
    def f1(self) -> float:
        return 200 * self.correct / (self.predicted + self.expected) if self.correct else 0.0


def tally(expected: Sequence[Answer], predicted: Sequence[Answer]) -> Tally:
    correct = sum(len(set(truth) & set(guess)) for truth, guess in zip(expected, predicted, strict=True))
    return Tally(correct, sum(map(len, predicted)), sum(map(len, expected)))


def kappa(expected: Sequence[Answer], predicted: Sequence[Answer], luck: int = 0) -> float:
    """Cohen's, for the predicted parts: 1 if all are right, and 0 if as many would be on any other text.

    So many right parts are put down to `luck`.
    """
    counts, mentions = tally(expected, predicted), Counter(part for answer in expected for part in answer)
    by_chance = sum(mentions[part] for answer in predicted for part in answer) / max(len(expected), 1)
    return (counts.correct - luck - by_chance) / max(counts.predicted - by_chance, 1e-9)


def bleu(references: Sequence[str], drafts: Sequence[str]) -> float:
    return bleu_for(references).corpus_score(list(drafts), [list(references)]).score if references else 0.0


def bleu_for(references: Sequence[str]) -> BLEU:
    """sacreBLEU's default, but on characters where the references are written without spaces."""
    from sacrebleu import BLEU  # slow to import

    start = "".join(references[:50])
    return BLEU(tokenize="char" if 3 * sum(map(is_unspaced, start)) > len(start) else "13a", force=True)


def chrf(references: Sequence[str], drafts: Sequence[str]) -> float:
    from sacrebleu import CHRF

    return CHRF().corpus_score(list(drafts), [list(references)]).score if references else 0.0


def ter(references: Sequence[str], drafts: Sequence[str]) -> float:
    """Words inserted, deleted, replaced or moved, for each 100 of the references. Letter case and punctuation count."""
    from sacrebleu import TER

    measure = TER(case_sensitive=True, normalized=True, asian_support=True)
    return measure.corpus_score(list(drafts), [list(references)]).score if references else 0.0


def differing(some: Sequence[Answer], others: Sequence[Answer]) -> int:
    return sum(set(one) != set(other) for one, other in zip(some, others, strict=True))
