"""What a small random sample says about a score on the whole pool. `benchmarks/intervals.py` checks it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import fsum  # whose rounding does not depend on the order of a set
from typing import Any

import numpy as np

from winnow.core.metrics import bleu_for
from winnow.core.types import Answer, Array

# How much further down the interval reaches, for what a sample tends to miss. Chosen by simulation.
_FOR_UNSEEN_CLASSES = 1.5
_FOR_CLUSTERED_MISTAKES = 0.15
_ENOUGH = 10  # answers of a class, from which on its F1 needs no correction


@dataclass(frozen=True)
class Share:
    """F1 as a weighted share of right answers. A missed answer is half a wrong one, and so is a made-up one."""

    right: Array  # each text's weight of right answers
    total: Array  # and of all its answers
    squares: float  # the sum of the single answers' squared weights
    unseen: float = 0.0  # the weight that stands in for classes which the sample lacks

    @property
    def score(self) -> float:
        return float(100 * (self.right.sum() / self.total.sum())) if self.right.any() else 0.0

    @property
    def interval(self) -> list[float]:
        """Jeffreys' 95% interval, for as many independent answers as would vary as much as these texts do."""
        from scipy.special import betaincinv  # slow to import

        share, weight = self.score / 100, self.total.sum()
        if np.count_nonzero(self.total) < 2:
            return [0.0, 100.0]
        by_text, by_answer = (self.total**2).sum() / weight**2, self.squares / weight**2
        variance = ((self.right - share * self.total) ** 2).sum() / weight**2 / (1 - by_text)
        # Few mistakes show little variance, so one more is assumed, of a size between an answer and a text.
        mistake = np.sqrt(by_text * by_answer)
        size = (share * (1 - share) + mistake) / (variance + mistake**2)
        low, high = betaincinv(share * size + 0.5, (1 - share) * size + 0.5, [0.025, 0.975])
        further = _FOR_UNSEEN_CLASSES * self.unseen / weight * (1 - share)
        further += _FOR_CLUSTERED_MISTAKES * max(1 - by_answer / by_text, 0)
        low -= further * (share - low)
        return [float(np.clip(100 * low, 0, self.score)), max(float(100 * high), self.score)]


def of_spans(expected: Sequence[Answer], predicted: Sequence[Answer]) -> Share:
    pairs = list(zip(expected, predicted, strict=True))
    total = np.array([(len(truth) + len(guess)) / 2 for truth, guess in pairs])
    return Share(np.array([len(set(truth) & set(guess)) for truth, guess in pairs]), total, total.sum())


def of_classes(expected: Sequence[Answer], predicted: Sequence[Answer]) -> Share:
    """Macro F1 without the bias that it has where classes are seen only a few times, or not at all.

    If a coin decides whether each of a class's mistakes counts, its share of right answers is on average its F1,
    however few they are. So an answer weighs 1 / (the answers that count in its class), averaged over the tosses.
    Classes with one such answer also stand in for the unseen ones, as in Good-Turing estimation.
    """
    pairs = [({*truth} & {*guess}, {*truth} ^ {*guess}) for truth, guess in zip(expected, predicted, strict=True)]
    hits = Counter(label for both, _ in pairs for label in both)
    slips = Counter(label for _, one in pairs for label in one)
    tossed = [_tossed(hits[label], slips[label]) for label in hits | slips]
    once, twice = (fsum(chances[count] for chances in tossed) for count in (1, 2))
    unseen_for_each = max(once - 1, 0) / (twice + 1)

    def weight(label: Any, tossed_in: int) -> float:
        if (size := hits[label] + slips[label] / 2) >= _ENOUGH:
            return 1 / size  # which gives the class its plain F1
        inverse, alone, _ = _tossed(hits[label] + tossed_in, slips[label] - tossed_in)
        return inverse + unseen_for_each * alone

    of_hit, of_slip = {label: weight(label, 0) for label in hits}, {label: weight(label, 1) for label in slips}
    right = np.array([fsum(of_hit[label] for label in both) for both, _ in pairs])
    wrong = np.array([fsum(of_slip[label] for label in one) for _, one in pairs])
    squares = fsum(hits[c] * of_hit[c] ** 2 for c in hits) + fsum(slips[c] * of_slip[c] ** 2 for c in slips) / 2
    return Share(right, right + wrong / 2, squares, unseen_for_each * once)


@lru_cache(maxsize=4096)
def _tossed(counted: int, undecided: int) -> tuple[float, float, float]:
    """Of the answers that count in the end: the mean of 1 / their number, and the chances that it is 1 and 2."""
    from scipy.stats import binom

    heads = np.arange(undecided + 1)
    chances, count = binom.pmf(heads, undecided, 0.5), counted + heads
    return float(chances @ (1 / np.maximum(count, 1))), float(chances @ (count == 1)), float(chances @ (count == 2))


def of_bleu(references: Sequence[str], drafts: Sequence[str]) -> list[float]:
    """By the jackknife: from how far BLEU moves when each text is left out."""
    from scipy.special import stdtrit

    metric, texts = bleu_for(references), len(references)
    each = [metric.corpus_score([draft], [[truth]]) for truth, draft in zip(references, drafts, strict=True)]
    counts = np.array([[*one.counts, *one.totals, one.sys_len, one.ref_len] for one in each])
    whole, *without = (
        metric.compute_bleu(row[:4], row[4:8], row[8], row[9], metric.smooth_method).score
        for row in [counts.sum(axis=0).tolist(), *(counts.sum(axis=0) - counts).tolist()]
    )
    # Texts that are all right, or all wrong, do not vary. By the rule of three, as many as 3 in n may be otherwise.
    margin = float(stdtrit(texts - 1, 0.975) * np.std(without) * np.sqrt(texts - 1)) if np.ptp(without) else 300 / texts
    return [max(whole - margin, 0.0), max(min(whole + margin, 100.0), whole)]
