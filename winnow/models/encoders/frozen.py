"""Frozen pretrained encoders, for texts of any length, with their output cached."""

import itertools
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from winnow.core.text import Split, clipped, count_tokens, encodable, token_offsets
from winnow.core.types import Array, Progress
from winnow.models.encoders import hub, loading, runtimes
from winnow.models.encoders.cache import FeatureCache, Precision
from winnow.models.nn.batching import by_length

SHAPE_FLAGS = 10

# Part of the cache's file name: raise it whenever the same text would get other features.
_FEATURES_VERSION = 1
# The top third of an encoder serves its pretraining task; tagging does as well without it.
_WORD_DEPTH = 2 / 3
_WINDOW = 254
_SUBWORDS_PER_BATCH = 1024
_SUBWORDS_HELD = 12_000  # whose states are in memory at once
_TOKENS_PER_SAVE = 6000

_loaded: dict[tuple[str, float, Precision], tuple[Any, Any, runtimes.Runtime]] = {}
_lock = threading.Lock()


class Window(NamedTuple):
    states: Array  # of the subwords that it answers for
    frame: Array  # of its start and end marks


class Encoder(ABC):
    """Turns a text into a matrix, once."""

    depth = 1.0
    context = 0  # subwords that a window reads on each side of those it answers for
    _split: Split = "words"

    def __init__(
        self, name: str, variant: str, cache_folder: Path | None, progress: Progress, instead: str, precision: Precision
    ) -> None:
        self.name, self._variant, self._folder = name, variant, cache_folder
        self._progress, self._instead, self._precision = progress, instead, precision

    @cached_property
    def _weights(self) -> str:
        """Fetched outside the lock, which every project's encoder needs."""
        hub.fetch(self.name, self._progress, self._instead)
        return hub.fingerprint(self.name) or ""

    @cached_property
    def _cache(self) -> FeatureCache | None:
        if self._folder is None:
            return None
        stem = re.sub(r"[^\w.-]+", "-", self.name).strip("-")[-150:] + f".{self._variant}"
        stem += "" if self._precision == "float32" else f"-{self._precision}"
        path = self._folder / f"{stem}.v{_FEATURES_VERSION}.{self._weights}.sqlite"
        for outdated in set(self._folder.glob(f"{stem}.v*.sqlite")) - {path}:
            outdated.unlink(missing_ok=True)
        return FeatureCache(path)

    def missing(self, texts: Sequence[str]) -> list[str]:
        return self._cache.missing(texts) if self._cache else []

    def prepare(self, texts: Sequence[str]) -> None:
        for _ in self._encoded(self.missing(texts)):
            pass

    def features(self, texts: Sequence[str]) -> list[Array]:
        found = self._cache.get(texts) if self._cache else {}
        for fresh in self._encoded([text for text in dict.fromkeys(texts) if text not in found]):
            found |= fresh
        return [found[text] for text in texts]

    def _encoded(self, texts: Sequence[str]) -> Iterator[dict[str, Array]]:
        pending, done = sorted(texts, key=len), 0
        sizes = [max(count_tokens(text), len(text) // 20) + 1 for text in pending]  # a long text may have no spaces
        for chunk in by_length(sizes, _TOKENS_PER_SAVE):
            fresh = self._encode([pending[index] for index in chunk])
            if self._cache:
                self._cache.put(fresh)
            done += len(chunk)
            self._progress(f"Encoding texts: {done:,} of {len(pending):,}")
            yield fresh

    @abstractmethod
    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        """One state a subword, from the embeddings and each layer's output."""

    @abstractmethod
    def _pool(self, text: str, bounds: Array, offsets: Array, windows: Iterable[Window], width: int) -> Array:
        """A text's features in half precision, from where its tokens and its subwords lie, and its windows in order."""

    def _encode(self, texts: Sequence[str]) -> dict[str, Array]:
        shortened = [clipped(text, self._split) for text in texts]
        key = self._weights, self.depth, self._precision
        with _lock:
            if key not in _loaded:
                tokenizer, network = loading.load_encoder(self.name, self._progress, self.depth)
                _loaded[key] = tokenizer, network.config, runtimes.runtime(tokenizer, network, self._precision)
            tokenizer, config, runtime = _loaded[key]
            # The space gives a text's first word the same subwords that it would have elsewhere.
            split = tokenizer(
                [" " + encodable(text) for text, _ in shortened], add_special_tokens=False, return_offsets_mapping=True
            )
        size = min(_WINDOW, config.max_position_embeddings - 4)
        plans = [_windows(len(ids), size, min(self.context, size // 4)) for ids in split["input_ids"]]
        inputs = [
            [tokenizer.cls_token_id, *ids[read], tokenizer.sep_token_id]
            for ids, plan in zip(split["input_ids"], plans, strict=True)
            for read, _ in plan
        ]
        # A few windows at a time, each pooled and dropped, so that a long text takes little more than its features.
        groups = np.cumsum([len(ids) for ids in inputs]) // _SUBWORDS_HELD
        edges = itertools.pairwise([0, *np.flatnonzero(np.diff(groups)) + 1, len(inputs)])
        stream = (own for first, stop in edges for own in self._run(runtime, inputs[first:stop]))
        features = {}
        for text, (_, bounds), offsets, plan in zip(texts, shortened, split["offset_mapping"], plans, strict=True):
            windows = (Window(own[1:-1][keep], own[[0, -1]]) for (_, keep), own in zip(plan, stream, strict=False))
            features[text] = self._pool(text, bounds, np.reshape(offsets, (-1, 2)) - 1, windows, config.hidden_size)
        return features

    @torch.inference_mode()
    def _run(self, runtime: runtimes.Runtime, inputs: Sequence[list[int]]) -> list[Array]:
        results: dict[int, Array] = {}
        lengths = np.array([len(ids) for ids in inputs])
        for batch in by_length(lengths.tolist(), _SUBWORDS_PER_BATCH):
            states = self._mix_layers(runtime([inputs[index] for index in batch])).cpu().numpy()
            results.update(zip(batch.tolist(), np.split(states, lengths[batch].cumsum()[:-1]), strict=True))
        return [results[index] for index in range(len(inputs))]


def _windows(length: int, size: int, context: int) -> list[tuple[slice, slice]]:
    """For each window: the subwords that it reads, and the part of those that it answers for."""
    if length <= size:
        return [(slice(0, length), slice(0, length))]
    count = -(-length // (size - 2 * context))
    edges = np.linspace(0, length, count + 1).round().astype(int).tolist()
    windows = []
    for start, end in itertools.pairwise(edges):
        first = max(0, start - context)
        windows.append((slice(first, end + context), slice(start - first, end - first)))
    return windows


class WordEncoder(Encoder):
    """One row a token: the mean over its subwords and over the layers, then flags for its shape."""

    depth = _WORD_DEPTH
    context = 32
    role = ""  # in the cache's name

    def __init__(
        self,
        name: str,
        split: Split,
        cache_folder: Path | None,
        progress: Progress,
        instead: str = "",
        precision: Precision = "float32",
    ) -> None:
        super().__init__(name, split + self.role, cache_folder, progress, instead, precision)
        self._split = split

    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        return mean_of(layers[1:])

    def _pool(self, text: str, bounds: Array, offsets: Array, windows: Iterable[Window], width: int) -> Array:
        first = np.searchsorted(offsets[:, 1], bounds[:, 0], side="right")
        last = np.maximum(first, np.searchsorted(offsets[:, 0], bounds[:, 1], side="left"))
        features, start = np.zeros((len(bounds), width + SHAPE_FLAGS), dtype=np.float16), 0
        features[:, width:] = shapes(text, self._split)
        for states, _ in windows:
            stop = start + len(states)
            within = slice(np.searchsorted(last, start, side="right"), np.searchsorted(first, stop))
            totals = np.zeros((len(states) + 1, width))
            np.cumsum(states, axis=0, out=totals[1:])
            low, high = (edge[within].clip(start, stop) - start for edge in (first, last))
            # Added, because a token may lie in two windows.
            features[within, :width] += (totals[high] - totals[low]) / np.maximum(last[within] - first[within], 1)[
                :, None
            ]
            start = stop
        return features


class SentenceEncoder(Encoder):
    """One unit-length row a text: the mean over all of its subwords, however many windows they fill."""

    def __init__(
        self, name: str, cache_folder: Path | None, progress: Progress, precision: Precision = "float32"
    ) -> None:
        super().__init__(name, "sentences", cache_folder, progress, "", precision)

    def embed(self, texts: Sequence[str]) -> Array:
        return np.concatenate(self.features(texts or [""]), dtype=np.float32)[: len(texts)]

    def _mix_layers(self, layers: Sequence[torch.Tensor]) -> torch.Tensor:
        return layers[-1]

    def _pool(self, text: str, bounds: Array, offsets: Array, windows: Iterable[Window], width: int) -> Array:
        total = np.sum([states.sum(axis=0) + frame.sum(axis=0) for states, frame in windows], axis=0, keepdims=True)
        return (total / np.linalg.norm(total)).astype(np.float16)


def mean_of(layers: Sequence[torch.Tensor]) -> torch.Tensor:
    return sum(layers[1:], layers[0]) / len(layers)


def shapes(text: str, split: Split) -> Array:
    """What encoders blur or drop: case, digits, and whether a token touches its neighbours."""
    has_lower_case = text != text.upper()
    rows = [
        (
            *_spelling(text[start:end]),
            position == 0,
            has_lower_case,
            start > 0 and not text[start - 1].isspace(),
            end < len(text) and not text[end].isspace(),
        )
        for position, (start, end) in enumerate(token_offsets(text, split).tolist())
    ]
    return np.array(rows, dtype=np.float32).reshape(-1, SHAPE_FLAGS)


def _spelling(token: str) -> tuple[bool, ...]:
    has_digit = any(map(str.isdigit, token))
    return token[0].isupper(), token.isupper(), token.islower(), has_digit, not token[0].isalnum(), "-" in token
