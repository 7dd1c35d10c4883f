"""A tagger network whose whole encoder learns: for a GPU, or for the final model."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from winnow.core.text import LONGEST_TOKEN, Split, encodable, token_offsets
from winnow.core.types import Array, Progress
from winnow.models.encoders import hub, loading
from winnow.models.nn.batching import padding_mask
from winnow.models.tagging.networks import Architecture, Network, Recipe

_SUBWORDS = 8  # of one token; the rest of a longer one is not read
_NO_SUBWORD = -1
_SUBWORDS_PER_PASS = 4096


class FineTuned(Architecture):
    recipe = Recipe(epochs=3, least_steps=60, batch_tokens=256, rate=1e-4, weight_decay=0.01, dropout=0.1, clip=1.0)
    pretrained: str

    def __init__(self, name: str, split: Split, progress: Progress) -> None:
        self.pretrained, self._progress = name, progress
        self._split: Split = split

    def new(self, texts: Sequence[str]) -> Network:
        return self.rebuild({})

    def rebuild(self, facts: Mapping[str, Any]) -> Network:
        return _Transformer(
            *loading.load_encoder(self.pretrained, self._progress, instead=hub.WITHOUT_TAGGER), self._split
        )


class _Transformer(Network):
    """An input row is a token's subwords, and its state is its first subword's."""

    def __init__(self, tokenizer: Any, encoder: Any, split: Split) -> None:
        super().__init__()
        self._tokenizer, self.encoder = tokenizer, encoder
        self._split: Split = split
        self._window = min(512, encoder.config.max_position_embeddings) - 4
        self.width, self.facts = encoder.config.hidden_size, {}
        # Few labels touch few of its rows, yet updating the table would take a third of the time.
        encoder.get_input_embeddings().requires_grad_(False)

    def inputs(self, texts: Sequence[str]) -> list[Array]:
        return [self._rows(encodable(text)) for text in texts]

    def _rows(self, text: str) -> Array:
        pieces = [
            (" " if start == 0 or text[start - 1].isspace() else "") + text[start : min(end, start + LONGEST_TOKEN)]
            for start, end in token_offsets(text, self._split).tolist()
        ]
        rows = np.full((len(pieces), _SUBWORDS), _NO_SUBWORD)
        for row, ids in enumerate(self._tokenizer(pieces, add_special_tokens=False)["input_ids"] if pieces else []):
            kept = ids[:_SUBWORDS] or [self._tokenizer.unk_token_id]
            rows[row, : len(kept)] = kept
        return rows

    def forward(self, rows: Tensor, lengths: Array) -> Tensor:
        sequences = np.split(rows.numpy(force=True), lengths.cumsum()[:-1])
        windows = [window for sequence in sequences for window in self._windows(sequence)]
        mask = padding_mask(np.array([(window != _NO_SUBWORD).sum() + 2 for window in windows]))
        ids, firsts = np.full(mask.shape, self._tokenizer.pad_token_id), np.zeros_like(mask)
        for number, window in enumerate(windows):
            present = window != _NO_SUBWORD
            ids[number, mask[number]] = [self._tokenizer.cls_token_id, *window[present], self._tokenizer.sep_token_id]
            firsts[number, 1 + present.sum(axis=1).cumsum() - present.sum(axis=1)] = True
        step = max(1, _SUBWORDS_PER_PASS // mask.shape[1])
        parts = (torch.as_tensor(part, device=rows.device).split(step) for part in (ids, mask, firsts))
        return torch.cat(
            [
                self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state[wanted]
                for input_ids, attention_mask, wanted in zip(*parts, strict=True)
            ]
        )

    def _windows(self, sequence: Array) -> list[Array]:
        window_of_token = (sequence != _NO_SUBWORD).sum(axis=1).cumsum() // (self._window - _SUBWORDS)
        return np.split(sequence, np.flatnonzero(np.diff(window_of_token)) + 1)
