"""An order for when there is no model to ask: typical texts that are unlike each other."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from winnow.core.text import words
from winnow.core.types import Array
from winnow.selection.clustering import k_means
from winnow.selection.lookalikes import distinct_first
from winnow.selection.maxvolume import greedy_rows, truncated_svd

Spread = Callable[[sparse.csr_matrix, int, int], Array]  # from tf-idf rows, a count and a seed, to chosen rows

_SAMPLE = 3000
_DIMENSIONS = 100


def cluster_centres(weights: sparse.csr_matrix, count: int, seed: int) -> Array:
    """The most central member of each k-means cluster.

    They keep the sample's random order: the largest clusters are formulaic texts, which teach little.
    """
    left, values = truncated_svd(weights, _DIMENSIONS, seed)
    points = normalize(left * values)
    clusters = k_means(points, count, seed)
    distances = np.linalg.norm(points - clusters.cluster_centers_[clusters.labels_], axis=1)
    central_first = np.argsort(distances, kind="stable")
    return np.sort(central_first[np.unique(clusters.labels_[central_first], return_index=True)[1]])


def largest_volume(weights: sparse.csr_matrix, count: int, seed: int) -> Array:
    """Each text adds the most volume to those before it, so any first few are a good batch."""
    left, values = truncated_svd(weights, count, seed)
    return greedy_rows(left * values, len(values))


SPREADS: dict[str, Spread] = {"k-means": cluster_centres, "max-volume": largest_volume}


def diverse_order(texts: Sequence[str], count: int, seed: int, spread: Spread) -> list[int]:
    """The indices of `count` texts. It needs no download and reads a bounded sample, so it is quick."""
    if not texts:
        return []
    shuffled = np.random.default_rng(seed).permutation(len(texts))
    kept, others = distinct_first([texts[index] for index in shuffled], _SAMPLE)
    sample = shuffled[kept]
    # The empty word keeps a pool of pure punctuation from having no vocabulary.
    vectoriser = TfidfVectorizer(analyzer=lambda text: words(text) or [""], sublinear_tf=True)
    chosen = spread(vectoriser.fit_transform([texts[index] for index in sample]), min(count, _SAMPLE // 3), seed)
    return [*sample[chosen].tolist(), *np.delete(sample, chosen).tolist(), *shuffled[others].tolist()][:count]
