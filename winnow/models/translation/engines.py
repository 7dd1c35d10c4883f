"""What a translator needs from the network under it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
import torch
from torch import Tensor, nn

from winnow.core.text import SPACED_LETTER
from winnow.core.types import TextPair
from winnow.models.encoders import loading
from winnow.models.nn.batching import padding_mask
from winnow.models.translation.beam import CAREFUL, Decoder

Ids = list[int]
_LETTER = regex.compile(SPACED_LETTER, regex.V1)


@dataclass(frozen=True)
class Course:
    """How long and how fast to train."""

    epochs: int
    least_steps: int
    batch_tokens: int
    rate: float
    weight_decay: float
    replayed: int = 0  # old pairs for each new one, in each epoch
    patience: int = 10**9  # pairs, over all epochs

    def epochs_for(self, pairs: int) -> int:
        """Many pairs get fewer epochs, down to a third, so that a laptop finishes."""
        return max(min(self.epochs, self.patience // pairs), math.ceil(self.epochs / 3))


class Engine(ABC):
    pretrained: bool
    least_pairs: int  # fewer are not learned from
    pruning = CAREFUL
    first_course: Course
    further_course: Course
    trainable: nn.Module

    @abstractmethod
    def start(self, pairs: Sequence[TextPair]) -> None:
        """Forget everything. `pairs` are what will be learned first."""

    @abstractmethod
    def rebuild(self, facts: Mapping[str, Any]) -> None:
        """Get ready to take stored weights."""

    @property
    @abstractmethod
    def facts(self) -> Mapping[str, Any]: ...

    @abstractmethod
    def source_ids(self, sentences: Sequence[str]) -> list[Ids]: ...

    @abstractmethod
    def target_ids(self, sentences: Sequence[str]) -> list[Ids]:
        """Each ends with the end mark."""

    @abstractmethod
    def text(self, ids: Ids) -> str: ...

    def phrase_ids(self, phrase: str) -> Ids:
        """As it stands within a translation."""
        return self.target_ids([phrase])[0][:-1]

    @abstractmethod
    def subwords(self) -> list[str]:
        """The target's, by their ids. One that starts a word starts with a space."""

    def endings(self) -> Ids:
        """The subwords that would make a word longer."""
        subwords = self.subwords()
        has_spaces = any(subword.startswith(" ") for subword in subwords)
        return [n for n, subword in enumerate(subwords) if has_spaces and _LETTER.match(subword)]

    def cannot_read(self, character: str) -> bool:
        return False

    def cannot_write(self, character: str) -> bool:
        return False

    def weights_changed(self) -> None:  # noqa: B027
        """After training."""

    @abstractmethod
    def loss(self, sources: Sequence[Ids], targets: Sequence[Ids]) -> Tensor:
        """Summed over the target tokens."""

    @abstractmethod
    def decoder(self, sources: Sequence[Ids]) -> Decoder: ...


def padded_ids(sequences: Sequence[Ids], pad: int) -> tuple[Tensor, Tensor]:
    """The ids, (batch, longest), and where they are no padding."""
    mask = padding_mask(np.array([len(ids) for ids in sequences]))
    table = np.full(mask.shape, pad)
    table[mask] = np.concatenate(sequences)
    return torch.as_tensor(table, device=loading.device()), torch.as_tensor(mask, device=loading.device())
