"""Where a text may have several classes: the chance from which on each is chosen.

At a half, a rare class would hardly ever be. It gains F1 from any text whose chance is half the F1 that it can reach.
"""

import numpy as np

from winnow.core.types import Array

EVEN = 0.5
# Up to this share of answers with several classes or with none, one decision among the classes does better than one
# for each. Before any label, a project that allows several is taken to have that many.
MOSTLY_ONE, _ASSUMED_LABELS = 0.1, 20
_HIGHEST_FOR_A_SECOND = 1 / 3
# For each point that its F1 lies under this, a class gets so many percent more than its share. An easy one would lose.
_HARD, _EAGERNESS = 0.6, 2.5


def of_each(chances: Array, shares: Array, calibrated: bool) -> Array:
    """From the pool's `chances`, (texts, classes). A class gets at least its share of it, and one without any, none."""
    reachable = _best_f1(chances) if calibrated else np.ones(len(shares))
    wanted = (shares * (1 + _EAGERNESS * (_HARD - reachable).clip(0))).clip(max=(1 + shares) / 2)
    found = np.array([np.quantile(own, 1 - share) for own, share in zip(chances.T, wanted, strict=True)])
    return np.where(shares > 0, np.minimum(found, reachable / 2), EVEN)


def of_a_second(chances: Array | None, shares: Array, sizes: Array) -> Array:
    """Beside the likeliest class. While answers have `sizes` of 1 they rise to a half, which no second reaches."""
    several = ((sizes > 1).sum() + MOSTLY_ONE * _ASSUMED_LABELS) / (len(sizes) + _ASSUMED_LABELS)
    lowest = np.minimum(EVEN if chances is None else _best_f1(chances) / 2, _HIGHEST_FOR_A_SECOND)
    return np.where(shares > 0, EVEN - min(several / MOSTLY_ONE, 1) * (EVEN - lowest), EVEN)


def _best_f1(chances: Array) -> Array:
    """That each class can expect, if it takes its likeliest texts."""
    found = np.sort(chances, axis=0)[::-1].cumsum(axis=0)
    return (2 * found / (np.arange(1, len(found) + 1)[:, None] + found[-1])).max(axis=0)
