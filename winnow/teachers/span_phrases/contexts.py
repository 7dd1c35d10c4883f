"""Features that need no download: a word's spelling and its neighbours, which are a block of the Hankel matrix."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction import FeatureHasher

from winnow.core.text import Split, encodable, tokens
from winnow.core.types import Array

_WIDTH = 512


def counted(split: Split, texts: Sequence[str]) -> list[Array]:
    """A row a token."""
    hasher = FeatureHasher(_WIDTH, input_type="string", dtype=np.float32)
    described = (_described(tokens(encodable(text), split)) for text in texts)
    return [hasher.transform(own or [[]]).toarray()[: len(own)].astype(np.float16) for own in described]


def _described(written: Sequence[str]) -> list[list[str]]:
    words = ["", "", *(word.lower() for word in written), "", ""]
    shapes = ["", "", *(f"{word[0].isupper()}{word.isupper()}{word.isalpha()}" for word in written), "", ""]
    return [
        [
            *(f"{step} {words[n + step]}" for step in range(-2, 3)),
            *(f"shape {step} {shapes[n + step]}" for step in range(-1, 2)),
            *(f"end {words[n][-size:]}" for size in (2, 3, 4)),
            f"start {words[n][:4]}",
        ]
        for n in range(2, len(words) - 2)
    ]
