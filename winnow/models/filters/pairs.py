"""Pairs of texts with a similarity from 0 to 1: what the Siamese and cluster nets learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import normalize

from winnow.core.protocols import Reader
from winnow.core.types import Array, Reading, ScoredPair
from winnow.models.filters.gradients import gradients

_POOL_TEXTS = 600
_FILE_PAIRS = 1200
_SIMILAR = 0.8  # 4 of 5 on SICK's scale


@dataclass(frozen=True)
class Pairs:
    readings: Sequence[Reading]
    first: Array
    second: Array
    scores: Array
    similar: Array  # which pairs are alike enough to belong in one cluster


def pooled(readings: Sequence[Reading]) -> Array:
    """One unit vector a text: its states, weighted by doubt, less what all texts share."""
    vectors = np.stack([reading.weights @ reading.states for reading in readings])
    return normalize(vectors - vectors.mean(axis=0))


def _structures(readings: Sequence[Reading]) -> Array:
    return np.stack([reading.structure for reading in readings])


def pairs_from_pool(reader: Reader, pool: Sequence[str], rng: np.random.Generator) -> Pairs:
    """Each text with its nearest neighbour and with a random one.

    Two texts are alike when a step on one would lower the other's loss: their gradients agree. Without those, it is
    when the model expects the same structure in both, and doubts them at similar tokens.
    `pool` stands most uncertain first: those are the texts that will be compared.
    """
    readings = reader.read(pool[:_POOL_TEXTS])
    views = [normalize(gradients(readings))] if readings[0].last_layer else [_structures(readings), pooled(readings)]
    alike = np.mean([view @ view.T for view in views], axis=0).clip(0, 1)
    own = np.arange(len(readings))
    first = np.tile(own, 2)
    second = np.concatenate([(alike - 2 * np.eye(len(own))).argmax(axis=1), rng.permutation(own)])
    scores = alike[first, second]
    is_neighbour = np.arange(len(first)) < len(own)
    return Pairs(readings, first, second, scores, is_neighbour & (scores >= np.median(scores[is_neighbour])))


def pairs_from_file(reader: Reader, given: Sequence[ScoredPair], rng: np.random.Generator) -> Pairs:
    sample = [given[index] for index in rng.permutation(len(given))[:_FILE_PAIRS]]
    texts = list(dict.fromkeys(text for first, second, _ in sample for text in (first, second)))
    number = {text: index for index, text in enumerate(texts)}
    first, second, scores = map(np.array, zip(*((number[a], number[b], score) for a, b, score in sample), strict=True))
    return Pairs(reader.read(texts), first, second, scores, scores >= min(_SIMILAR, scores.max()))
