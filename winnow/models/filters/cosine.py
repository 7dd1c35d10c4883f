"""The redundancy filters that learn nothing, and the reader that knows nothing of the task's model."""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.preprocessing import normalize

from winnow.core.types import Array, Reading, Snapshot
from winnow.models.encoders.frozen import WordEncoder
from winnow.selection.clustering import spectral_clusters


class CosineFilter:
    """Spectral clustering of unit vectors, whose distance depends on their cosine alone."""

    def __init__(self, embed: Callable[[Sequence[str]], Array]) -> None:
        self._embed = embed

    def fit(self, pool: Sequence[str], seed: int) -> None:
        """There is nothing to learn."""

    def group(self, texts: Sequence[str], count: int, seed: int) -> Array:
        return spectral_clusters(self._embed(texts), count, seed)

    def snapshot(self) -> Snapshot:
        return Snapshot({}, {})

    def restore(self, snapshot: Snapshot) -> None:
        """There is nothing to restore."""


class IsolatedReader:
    """Pretrained word features that no label has shaped, in place of the paper's GloVe vectors."""

    def __init__(self, encoder: WordEncoder) -> None:
        self._encoder = encoder

    def read(self, texts: Sequence[str]) -> list[Reading]:
        states = [rows.astype(np.float32) for rows in self._encoder.features(texts)]
        means = np.stack([rows.mean(axis=0) for rows in states])
        return [
            Reading(rows, np.full(len(rows), 1 / len(rows), dtype=np.float32), topic)
            for rows, topic in zip(states, normalize(means - means.mean(axis=0)), strict=True)
        ]
