"""The larger encoder, which a small pool can afford. It classifies alone, and tags beside the usual one."""

from collections.abc import Sequence

import numpy as np
import torch

from winnow.core.types import Array
from winnow.models.encoders.frozen import SHAPE_FLAGS, WordEncoder, mean_of


class CompanionWords(WordEncoder):
    """The upper half of the layers that are run. What the lower ones hold, the usual encoder has."""

    role = "-upper"

    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        return mean_of(layers[(len(layers) + 1) // 2 :])


class JoinedWords:
    """Two encoders whose features stand side by side."""

    def __init__(self, usual: WordEncoder, companion: CompanionWords) -> None:
        self.name, self._parts = usual.name, (companion, usual)

    def missing(self, texts: Sequence[str]) -> list[str]:
        lacking = {text for part in self._parts for text in part.missing(texts)}
        return [text for text in dict.fromkeys(texts) if text in lacking]

    def prepare(self, texts: Sequence[str]) -> None:
        for part in self._parts:
            part.prepare(texts)

    def features(self, texts: Sequence[str]) -> list[Array]:
        """One row a token, which ends in the flags for its shape."""
        pairs = zip(*(part.features(texts) for part in self._parts), strict=True)
        return [np.hstack([more[:, :-SHAPE_FLAGS], rows]) for more, rows in pairs]
