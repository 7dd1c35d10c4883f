"""Scores from 0 to 100."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from winnow.core import Answer, Kind, intervals, translation_of
from winnow.core.text import is_unspaced

if TYPE_CHECKING:
    from sacrebleu import BLEU

METRIC_NAMES = {Kind.SPANS: "span F1", Kind.CLASSES: "macro F1", Kind.TRANSLATION: "BLEU"}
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
    return _bleu_for(references).corpus_score(list(drafts), [list(references)]).score if references else 0.0


def _bleu_for(references: Sequence[str]) -> BLEU:
    """sacreBLEU's default, but on characters where the references are written without spaces."""
    from sacrebleu import BLEU  # slow to import

    start = "".join(references[:50])
    return BLEU(tokenize="char" if 3 * sum(map(is_unspaced, start)) > len(start) else "13a", force=True)


def chrf(references: Sequence[str], drafts: Sequence[str]) -> float:
    from sacrebleu import CHRF

    return CHRF().corpus_score(list(drafts), [list(references)]).score if references else 0.0


def scores(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
    """The `score`, and for translations `chrf` too."""
    found = {"score": score(kind, expected, predicted)}
    if kind is Kind.TRANSLATION:
        found["chrf"] = chrf([*map(translation_of, expected)], [*map(translation_of, predicted)])
    return found


def estimate(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> float:
    """The score on the whole pool, from a random sample. Only macro F1 differs from the sample's own score."""
    return intervals.of_classes(expected, predicted).score if kind is Kind.CLASSES else score(kind, expected, predicted)


def interval(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> list[float] | None:
    """The 95% interval around the `estimate`. None if the texts are too few."""
    if len(expected) < FEWEST_TO_TELL:
        return None
    if kind is Kind.TRANSLATION:
        return _bleu_interval([*map(translation_of, expected)], [*map(translation_of, predicted)])
    return (intervals.of_spans if kind is Kind.SPANS else intervals.of_classes)(expected, predicted).interval


def estimates(kind: Kind, expected: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, Any]:
    """What a round reports from its evaluation tasks."""
    from scipy.stats import binomtest  # slow to import

    found: dict[str, Any]
    if kind is Kind.CLASSES:
        right = binomtest(len(expected) - differing(expected, predicted), len(expected))
        found = {
            "score": estimate(kind, expected, predicted),
            "accuracy": 100 * right.k / right.n,
            "accuracy_interval": [100 * float(end) for end in right.proportion_ci()],
        }
    else:
        found = scores(kind, expected, predicted)
    return found | {"interval": interval(kind, expected, predicted)}


def differing(some: Sequence[Answer], others: Sequence[Answer]) -> int:
    return sum(set(one) != set(other) for one, other in zip(some, others, strict=True))


def _bleu_interval(references: Sequence[str], drafts: Sequence[str]) -> list[float]:
    """By the jackknife: from how far BLEU moves when each text is left out."""
    from scipy.special import stdtrit

    metric, texts = _bleu_for(references), len(references)
    each = [metric.corpus_score([draft], [[truth]]) for truth, draft in zip(references, drafts, strict=True)]
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])
    whole, *without = (
        metric.compute_bleu(row[:4], row[4:8], row[8], row[9], metric.smooth_method).score
        for row in [counts.sum(axis=0).tolist(), *(counts.sum(axis=0) - counts).tolist()]
    )
    # Texts that are all right, or all wrong, do not vary. By the rule of three, as many as 3 in n may be otherwise.
    margin = float(stdtrit(texts - 1, 0.975) * np.std(without) * np.sqrt(texts - 1)) if np.ptp(without) else 300 / texts
    return [max(whole - margin, 0.0), max(min(whole + margin, 100.0), whole)]
