"""Scores from 0 to 100."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from winnow.core import Answer, Kind, translation_of
from winnow.text import is_unspaced

METRIC_NAMES = {Kind.SPANS: "span F1", Kind.CLASSES: "macro F1", Kind.TRANSLATION: "BLEU"}
FEWEST_TO_TELL = 30  # tasks that a score needs to mean anything
_RESAMPLES = 200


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


def score(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
    """Spans: micro F1 on exact matches, as in CoNLL. Classes: the mean of each class's F1. Translations: BLEU."""
    if kind is Kind.TRANSLATION:
        return bleu([*map(translation_of, expected)], [*map(translation_of, predicted)])
    if kind is Kind.SPANS:
        return tally(expected, predicted).f1
    correct = Counter(c for truth, guess in zip(expected, predicted, strict=True) for c in set(truth) & set(guess))
    mentions = Counter(label for answer in (*expected, *predicted) for label in answer)
    return sum(200 * correct[label] / count for label, count in mentions.items()) / max(len(mentions), 1)


def bleu(references: Sequence[str], drafts: Sequence[str]) -> float:
    """sacreBLEU's default, but on characters where the references are written without spaces."""
    from sacrebleu import BLEU  # slow to import

    start = "".join(references[:50])
    metric = BLEU(tokenize="char" if 3 * sum(map(is_unspaced, start)) > len(start) else "13a", force=True)
    return metric.corpus_score(list(drafts), [list(references)]).score if references else 0.0


def chrf(references: Sequence[str], drafts: Sequence[str]) -> float:
    from sacrebleu import CHRF

    return CHRF().corpus_score(list(drafts), [list(references)]).score if references else 0.0


def scores(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
    """The `score`, and for translations `chrf` too."""
    found = {"score": score(kind, expected, predicted)}
    if kind is Kind.TRANSLATION:
        found["chrf"] = chrf([*map(translation_of, expected)], [*map(translation_of, predicted)])
    return found


def interval(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float] | None:
    """The score's 95% interval, by resampling the texts. None if they are too few."""
    if len(expected) < FEWEST_TO_TELL:
        return None
    # BLEU is slow, and its spread needs fewer resamples to show.
    count = _RESAMPLES // 4 if kind is Kind.TRANSLATION else _RESAMPLES
    draws = np.random.default_rng(0).integers(len(expected), size=(count, len(expected))).tolist()
    resampled = [score(kind, [expected[i] for i in draw], [predicted[i] for i in draw]) for draw in draws]
    low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
    # Resampling texts without a mistake finds none. By the rule of three, as many as 3 in n may be wrong.
    return [low if low < 100 else 100 * (1 - 3 / len(expected)), high]
