"""Spectral clustering on Eq. 1's similarity, and taking turns between the clusters."""

import warnings
from collections import Counter

import numpy as np
from scipy.linalg import eigh
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import normalize

from winnow.core.types import Array

_LANDMARKS = 400


def similarity(first: Array, second: Array) -> Array:
    """Eq. 1, exp(-distance), between each row of `first` and each row of `second`."""
    return np.exp(-euclidean_distances(first, second))


def spectral_clusters(points: Array, count: int, seed: int) -> Array:
    """Ng, Jordan and Weiss (2002). A cluster number for each row.

    The similarity matrix is factored through a few hundred landmarks (Nyström's method), so time
    and memory grow linearly. With fewer points than landmarks the result is exact.
    """
    if count >= len(points):
        return np.arange(len(points))
    landmarks = np.random.default_rng(seed).permutation(len(points))[: max(_LANDMARKS, 2 * count)]
    points = points.astype(np.float64)
    near = similarity(points, points[landmarks])
    values, vectors = eigh(near[landmarks], driver="evd")
    usable = values > 1e-8 * values[-1]
    factor = near @ (vectors[:, usable] / np.sqrt(values[usable]))
    factor /= np.sqrt(np.maximum(factor @ factor.sum(axis=0), 1e-12))[:, None]
    values, vectors = eigh(factor.T @ factor, driver="evd")
    embedding = factor @ (vectors[:, -count:] / np.sqrt(np.maximum(values[-count:], 1e-12)))
    rows = normalize(embedding).astype(np.float32)
    return k_means(rows, count, seed, start=rows[_far_apart(rows, count, seed)]).labels_


def _far_apart(rows: Array, count: int, seed: int) -> list[int]:
    """Greedy k-means++ for unit rows, whose distances are one product: scikit-learn's takes longer than the rest."""
    rng = np.random.default_rng(seed)
    chosen = [int(rng.integers(len(rows)))]
    distances = np.maximum(1 - rows @ rows[chosen[0]], 1e-9)
    while len(chosen) < count:
        totals = np.cumsum(distances, dtype=np.float64)
        tried = np.searchsorted(totals, rng.random(2 + int(np.log(count))) * totals[-1])
        after = np.clip(1 - rows[tried] @ rows.T, 1e-9, distances)
        best = after.sum(axis=1).argmin()
        chosen.append(int(tried[best]))
        distances = after[best]
    return chosen


def far_apart_by_chance(points: Array, taken: Array, count: int, seed: int) -> tuple[list[int], Array]:
    """k-means++ seeding, which goes on from the `taken` points or starts at the longest. Also each one's nearest."""
    rng, lengths = np.random.default_rng(seed), (points**2).sum(axis=1)
    distances, nearest = np.full(len(points), np.inf), np.arange(len(points))
    to_taken = euclidean_distances(points, taken, squared=True).min(axis=1) if len(taken) else distances
    picks = list[int]()
    while len(picks) < min(count, len(points)):
        odds = np.minimum(distances, to_taken).clip(1e-20)
        odds[picks] = 0
        picks.append(int(rng.choice(len(odds), p=odds / odds.sum()) if picks or len(taken) else lengths.argmax()))
        own = lengths + lengths[picks[-1]] - 2 * points @ points[picks[-1]]
        own[picks[-1]] = -np.inf
        nearest[own < distances], distances = picks[-1], np.minimum(own, distances)
    return picks, nearest


def k_means(points: Array, count: int, seed: int, start: Array | str = "k-means++") -> KMeans:
    with warnings.catch_warnings():
        # Fewer distinct points than clusters is no fault: some clusters stay empty.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(min(count, len(points)), init=start, n_init=1, max_iter=30, random_state=seed).fit(points)


def interleave(groups: Array, per_group: int) -> Array:
    """Reorder candidates that stand best first: each group's best, then each group's second, and so on.

    Those past `per_group` follow in their old order.
    """
    seen: Counter[int] = Counter()
    turns = []
    for group in groups.tolist():
        turns.append(min(seen[group], per_group))
        seen[group] += 1
    return np.argsort(turns, kind="stable")
