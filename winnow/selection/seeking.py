"""Looking for the labels that have few examples."""

import numpy as np

from winnow.core.types import Array

_ENOUGH = 0.6  # of an even share of the labels
_AHEAD = 20  # labels that the picks are meant for
_AIM = 0.8  # a text that the model is surer of would teach it little
_HOPELESS = 0.1


def sought(chances: Array, counts: Array, most: int) -> list[int]:
    """Rows of `chances` (texts, labels): again and again, a likely text for the label with the fewest `counts`.

    It ends when each label that the model can find has enough.
    """
    left, counts = chances.copy(), counts.astype(float)
    enough, rows = max(1.0, _ENOUGH * (counts.sum() + _AHEAD) / len(counts)), list[int]()
    while len(rows) < min(most, len(left)):
        best = left.max(axis=0)
        wanted = np.flatnonzero((counts < enough) & (best >= min(_HOPELESS, 2 / len(counts))))
        if not len(wanted):
            break
        label = wanted[np.lexsort((-best[wanted], counts[wanted]))[0]]
        rows.append(int(np.abs(left[:, label] - _AIM).argmin()))
        left[rows[-1]], counts[label] = -1, counts[label] + 1
    return rows
