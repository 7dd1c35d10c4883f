"""The learned redundancy filters of Active² Learning: the Siamese net (3.2) and the cluster net (3.3)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.protocols import Reader
from winnow.core.types import Array, Reading, ScoredPair, Snapshot
from winnow.models.filters.pairs import Pairs, pairs_from_file, pairs_from_pool
from winnow.models.nn.batching import by_length
from winnow.models.nn.training import BiLSTM, arrays_of, load_arrays, optimise, padded, seeded
from winnow.selection.clustering import spectral_clusters

_UNITS = 80
_TOKENS_READ = 16  # around a text's most doubtful token
_BATCH = 48
_STEPS = 60
_LAMBDAS = (0.7, 0.3, 0.1)


def siamese_similarity(first: Tensor, second: Tensor) -> Tensor:
    """Eq. 1, row by row."""
    return torch.exp(-torch.linalg.vector_norm(first - second, dim=1))


def cluster_loss(anchor: Tensor, positive: Tensor, negative: Tensor, *, per_example: bool = False) -> Tensor:
    """Eq. 2, averaged over a batch of softmax outputs, each (batch, clusters).

    Its last term is meant to put every cluster to use. On the batch's mean it does; `per_example`,
    as printed, it only flattens each assignment.
    """
    cluster = anchor.argmax(dim=1, keepdim=True)
    together = -positive.gather(1, cluster).clamp(min=1e-8).log().mean()
    apart = -(1 - negative.gather(1, cluster)).clamp(min=1e-8).log().mean()
    use = positive if per_example else positive.mean(dim=0, keepdim=True)
    imbalance = (use * use.clamp(min=1e-8).log()).sum(dim=1).mean()
    return _LAMBDAS[0] * together + _LAMBDAS[1] * apart + _LAMBDAS[2] * imbalance


class _TextNet(nn.Module):
    """A BiLSTM over the model's states, pooled where the model doubts."""

    def __init__(self, width: int, clusters: int) -> None:
        super().__init__()
        self.facts = {"width": width, "clusters": clusters}
        self.lstm = BiLSTM(width, _UNITS)
        # Without the normalisation, one unit wins every argmax in the first steps and keeps it.
        self.output = (
            nn.Sequential(nn.Linear(2 * _UNITS, clusters), nn.BatchNorm1d(clusters, affine=False, momentum=0.2))
            if clusters
            else nn.Identity()
        )

    def forward(self, readings: Sequence[Reading]) -> Tensor:
        windows = [_around_doubt(reading) for reading in readings]
        lengths = np.array([len(weights) for _, weights in windows])
        states, weights = (torch.from_numpy(np.concatenate(part)) for part in zip(*windows, strict=True))
        outputs = self.lstm(nn.functional.layer_norm(states, states.shape[1:]), lengths)
        return self.output(padded(outputs * weights[:, None], lengths).sum(dim=1))


def _around_doubt(reading: Reading) -> tuple[Array, Array]:
    start = max(0, min(int(reading.weights.argmax()) - _TOKENS_READ // 2, len(reading.weights) - _TOKENS_READ))
    weights = reading.weights[start : start + _TOKENS_READ]
    return reading.states[start : start + _TOKENS_READ], weights / weights.sum()


class _LearnedFilter(ABC):
    _net: _TextNet

    def __init__(self, reader: Reader, given: Sequence[ScoredPair] | None, clusters: int = 0) -> None:
        self._reader, self._given, self._clusters = reader, given, clusters

    def fit(self, pool: Sequence[str], seed: int) -> None:
        rng = np.random.default_rng(seed)
        if self._given:
            pairs = pairs_from_file(self._reader, self._given, rng)
        else:
            pairs = pairs_from_pool(self._reader, pool, rng)
        with seeded(seed):
            self._net = _TextNet(pairs.readings[0].states.shape[1], self._clusters)
            groups = [{"params": self._net.parameters(), "lr": 5e-3}]
            optimise(self._net, groups, range(_STEPS), lambda _: self._loss(pairs, rng))

    @abstractmethod
    def _loss(self, pairs: Pairs, rng: np.random.Generator) -> Tensor:
        """The loss on one random batch."""

    def _outputs(self, pairs: Pairs, *sides: Array) -> tuple[Tensor, ...]:
        return self._net([pairs.readings[index] for side in sides for index in side]).chunk(len(sides))

    @torch.no_grad()
    def embed(self, texts: Sequence[str]) -> Array:
        readings = self._reader.read(texts)
        batches = by_length([min(len(reading.weights), _TOKENS_READ) for reading in readings], 4096)
        outputs = torch.cat([self._net([readings[index] for index in batch]) for batch in batches])
        return outputs.numpy()[np.concatenate(batches).argsort()]

    def snapshot(self) -> Snapshot:
        return Snapshot(arrays_of(self._net), self._net.facts)

    def restore(self, snapshot: Snapshot) -> None:
        self._net = _TextNet(**snapshot.facts)
        load_arrays(self._net, snapshot.arrays)


class SiameseFilter(_LearnedFilter):
    def _loss(self, pairs: Pairs, rng: np.random.Generator) -> Tensor:
        batch = rng.integers(len(pairs.scores), size=_BATCH)
        predicted = siamese_similarity(*self._outputs(pairs, pairs.first[batch], pairs.second[batch]))
        return nn.functional.mse_loss(predicted, torch.as_tensor(pairs.scores[batch], dtype=torch.float32))

    def group(self, texts: Sequence[str], count: int, seed: int) -> Array:
        return spectral_clusters(self.embed(texts), count, seed)


class ClusterNetFilter(_LearnedFilter):
    """Its number of clusters is the width of its last layer, so `group` cannot choose one."""

    _SHARPNESS = 2.0  # unit-variance logits alone could not give a cluster most of the mass

    def __init__(self, reader: Reader, given: Sequence[ScoredPair] | None, clusters: int, per_example: bool = False):
        super().__init__(reader, given, clusters)
        self._per_example = per_example

    def _loss(self, pairs: Pairs, rng: np.random.Generator) -> Tensor:
        batch = rng.choice(np.flatnonzero(pairs.similar), size=_BATCH)
        negatives = rng.integers(len(pairs.readings), size=_BATCH)
        logits = self._outputs(pairs, pairs.first[batch], pairs.second[batch], negatives)
        return cluster_loss(
            *((self._SHARPNESS * side).softmax(dim=1) for side in logits), per_example=self._per_example
        )

    def group(self, texts: Sequence[str], count: int, seed: int) -> Array:
        return self.embed(texts).argmax(axis=1)
