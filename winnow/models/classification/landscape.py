"""What a pool's embeddings tell without any label: their centre, and which texts are neighbours."""

import hashlib

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import normalize

from winnow.core.types import Array

_NEIGHBOURS, _RIDGE = 10, 0.3
_NAME_ROUNDS, _SHARPNESS = 5, 12.0
_FEWEST = 50  # texts; fewer have no shape to learn from
_STEPS = 6

_last: dict[bytes, "Landscape"] = {}  # each fold and each round asks for the same


def lead(scores: Array) -> float:
    """How far a text's best class lies above its mean, on average. Scores from different sources share this unit."""
    return max(float((scores.max(axis=1) - scores.mean(axis=1)).mean()), 1e-6)


class Landscape:
    """All that it finds is linear in an embedding, so a model needs nothing of the pool afterwards."""

    def __init__(self, embeddings: Array) -> None:
        self.centre = embeddings.mean(axis=0)
        self.scale = 1 / max(float(np.sqrt(((embeddings - self.centre) ** 2).sum(axis=1).mean())), 1e-3)
        self.points = points = self.centred(embeddings)
        self._named: dict[bytes, Array] = {}
        self.has_shape = len(points) >= _FEWEST and bool(points.any())
        self.smoothing = identity = np.eye(points.shape[1], dtype=np.float32)
        if self.has_shape:
            self._graph = _neighbours(normalize(points))
            self._ridge = np.linalg.solve(points.T @ points + _RIDGE * identity, points.T)
            smoothing = identity + self._ridge @ (self._graph @ points)
            # What a text shares with its neighbours counts more than what is its own.
            self.smoothing = smoothing / np.sqrt(((points @ smoothing) ** 2).sum(axis=1).mean())

    def centred(self, embeddings: Array) -> Array:
        return (embeddings - self.centre) * np.float32(self.scale)

    def settled(self, chances: Array) -> Array:
        """Weights that give each text the classes of its neighbourhood; `chances` has a row for each point."""
        classes, spread = chances.shape[1], chances
        own = 0.05 + 0.3 * classes / (classes + 30)  # many classes have small neighbourhoods
        for _ in range(_STEPS):
            spread = own * chances + (1 - own) * (self._graph @ spread)
        return self._with_unit_lead(self._ridge @ (spread - spread.mean(axis=0)).astype(np.float32))

    def from_names(self, names: Array) -> Array:
        """Weights that start from each class's embedding, and move to the texts that gather around it."""
        if (key := names.tobytes()) not in self._named:
            self._named = {key: self._gathered(names)}
        return self._named[key]

    def _gathered(self, names: Array) -> Array:
        weights = anchor = self._with_unit_lead(normalize(names - names.mean(axis=0)).T)
        held = 0.1 + 0.4 * len(names) / (len(names) + 30)
        for _ in range(_NAME_ROUNDS * self.has_shape):
            chances = softmax(_SHARPNESS * (self.points @ weights), axis=1)
            chances = normalize(chances / (chances.mean(axis=0) + 1e-9), "l1")  # or a vague name would lose its texts
            settled = self.settled(chances)
            # Each class gets an equally wide range of scores.
            settled = self._with_unit_lead(settled / ((self.points @ settled).std(axis=0) + 1e-9))
            weights = self._with_unit_lead(held * anchor + (1 - held) * settled)
        return weights

    def _with_unit_lead(self, weights: Array) -> Array:
        return weights / lead(self.points @ weights)


def landscape_of(embeddings: Array) -> Landscape:
    key = hashlib.sha256(embeddings.tobytes()).digest()
    if (found := _last.get(key)) is None:
        _last.clear()
        found = _last[key] = Landscape(embeddings)
    return found


def _neighbours(points: Array) -> sparse.csr_matrix:
    """Each row takes the mean of a text's nearest texts, and of those to which it is nearest."""
    likeness = points @ points.T
    np.fill_diagonal(likeness, -np.inf)
    nearest = np.argpartition(-likeness, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]
    edges = np.ones(nearest.size, np.float32), nearest.ravel(), np.arange(0, nearest.size + 1, _NEIGHBOURS)
    graph = sparse.csr_matrix(edges, shape=likeness.shape)
    return normalize(graph + graph.T, "l1")
