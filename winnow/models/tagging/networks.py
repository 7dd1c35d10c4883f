"""What lies under a tagger's CRF, and the default: a small head on a frozen encoder's features."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.types import Array
from winnow.models.encoders.frozen import SHAPE_FLAGS, WordEncoder
from winnow.models.encoders.larger import JoinedWords
from winnow.models.nn.training import Dropout

_SAMPLED_TOKENS = 50_000  # for the features' mean and spread
_PROJECTED_AT_ONCE = 4096  # tokens


@dataclass(frozen=True)
class Recipe:
    epochs: int
    least_steps: int  # a handful of labels needs more passes than `epochs`
    batch_tokens: int
    rate: float
    weight_decay: float
    dropout: float  # on the states, just under the output layer
    clip: float | None = None
    few_tokens: int = 0  # with fewer, the weight decay rises in step, up to five times

    def decay_for(self, tokens: int) -> float:
        return self.weight_decay * min(max(self.few_tokens / max(tokens, 1), 1), 5)


class Network(nn.Module, ABC):
    """Gives each token a state. `facts` are what it takes to build the same network again."""

    width: int
    facts: Mapping[str, Any]

    @abstractmethod
    def inputs(self, texts: Sequence[str]) -> list[Array]:
        """One row a token for each text."""

    @abstractmethod
    def forward(self, rows: Tensor, lengths: Array) -> Tensor:
        """From the input rows of consecutive sequences to their states, (tokens, width)."""


class Architecture(ABC):
    """Builds one kind of network."""

    recipe: Recipe
    encoder: WordEncoder | JoinedWords | None = None  # where features are cached
    pretrained: str | None = None

    @abstractmethod
    def new(self, texts: Sequence[str]) -> Network:
        """Untrained, with the vocabulary or statistics of the training texts."""

    @abstractmethod
    def rebuild(self, facts: Mapping[str, Any]) -> Network:
        """Ready to take stored weights."""


class FrozenEncoder(Architecture):
    recipe = Recipe(
        epochs=8, least_steps=200, batch_tokens=640, rate=6e-3, weight_decay=0.7, dropout=0.3, few_tokens=3000
    )
    encoder: WordEncoder | JoinedWords

    def __init__(self, encoder: WordEncoder | JoinedWords) -> None:
        self.encoder, self.pretrained = encoder, encoder.name

    def new(self, texts: Sequence[str]) -> Network:
        features = self.encoder.features(texts[:: 1 + len(texts) // 500])
        step = 1 + sum(map(len, features)) // _SAMPLED_TOKENS
        sample = np.concatenate([rows[::step] for rows in features])
        vectors = torch.from_numpy(sample[:, :-SHAPE_FLAGS]).float()
        head = _Head(self.encoder, sample.shape[1])
        head.mean[:-SHAPE_FLAGS] = vectors.mean(dim=0)
        # The floor keeps a feature that is steady over a few labels from being blown up.
        spread = vectors.std(dim=0, correction=0)
        head.scale[:-SHAPE_FLAGS] = 1 / spread.clamp(min=max(float(spread.median()) / 2, 0.01))
        return head

    def rebuild(self, facts: Mapping[str, Any]) -> Network:
        return _Head(self.encoder, facts["features"])


class _Head(Network):
    """A projection, then a residual convolution over each token and its two neighbours."""

    width = 128
    mean: Tensor
    scale: Tensor
    _FLAG_SCALE = 4.0  # so that ten flags are heard among hundreds of features

    def __init__(self, encoder: WordEncoder | JoinedWords, features: int) -> None:
        super().__init__()
        self._encoder = encoder
        self.facts = {"features": features}
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.full((features,), self._FLAG_SCALE))
        self.projection = nn.Linear(features, self.width)
        self.convolution = nn.Linear(3 * self.width, self.width)
        self.input_dropout, self.dropout = Dropout(0.25), Dropout(0.3)

    def inputs(self, texts: Sequence[str]) -> list[Array]:
        return self._encoder.features(texts)

    def forward(self, rows: Tensor, lengths: Array) -> Tensor:
        if self.training:
            projected = self.projection(self.input_dropout(rows.float().sub_(self.mean).mul_(self.scale)))
        else:  # scaling the weights instead spares two passes over a pool's features
            weight = self.projection.weight * self.scale
            bias = self.projection.bias - weight @ self.mean
            projected = torch.cat(
                [nn.functional.linear(some.float(), weight, bias) for some in rows.split(_PROJECTED_AT_ONCE)]
            )
        own = self.dropout(nn.functional.gelu(projected))
        has_next = own.new_ones(len(own), 1)
        has_next[lengths.cumsum() - 1] = 0
        around = torch.cat([(own * has_next).roll(1, 0), own, own.roll(-1, 0) * has_next], dim=1)
        return own + nn.functional.gelu(self.convolution(around))
