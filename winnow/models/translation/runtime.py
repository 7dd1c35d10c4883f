"""T5's and Marian's layers as they decode on a CPU, without transformers' padding, masks and copies of its cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby, product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.core.types import Array
from winnow.models.nn.batching import by_length, padding_mask
from winnow.models.translation.engines import Ids

_REMEMBERED = 25_000  # subwords, of 2 kB each
_ENCODED = 512  # subwords at once, which stay in the processor's cache

Map = Callable[[Tensor], Tensor]
# Makes one product of layers that read the same rows. It is told whether those are never negative.
Convert = Callable[[Sequence[nn.Linear], bool], Map]


def knows(config: Any) -> bool:
    return config.model_type == "marian" or (config.model_type == "t5" and config.feed_forward_proj == "relu")


def aligning(attentions: Sequence[Tensor]) -> Tensor:
    """Of each layer's attention to the source. The one under the last follows the words best (Garg et al. 2019)."""
    return attentions[-2:][0]


@dataclass(frozen=True)
class _Block:
    """Attention, or the feed-forward part: a product on the way in, and one on the way out."""

    norm: Map
    norms_first: bool
    first: Map
    last: Map
    memory: Map | None = None  # the source's keys and values

    def enter(self, rows: Tensor) -> Tensor:
        return self.first(self.norm(rows) if self.norms_first else rows)

    def leave(self, rows: Tensor, inner: Tensor) -> Tensor:
        rows = self.last(inner).add_(rows)
        return rows if self.norms_first else self.norm(rows)


class Stack:
    """An encoder's or a decoder's layers. Each has self-attention, perhaps attention to the source, and the rest."""

    def __init__(self, stack: Any, is_decoder: bool, convert: Convert) -> None:
        self._stack, self._is_t5, self.layers = stack, stack.config.model_type == "t5", list[list[_Block]]()

        def attention(norm: Map, query: nn.Linear, key: nn.Linear, value: nn.Linear, out: nn.Linear) -> _Block:
            if not self.layers[-1]:
                return _Block(norm, self._is_t5, convert([query, key, value], False), convert([out], False))
            products = (convert(linears, False) for linears in ([query], [out], [key, value]))
            return _Block(norm, self._is_t5, *products)

        for layer in stack.block if self._is_t5 else stack.layers:
            self.layers.append(blocks := [])
            if self._is_t5:
                for part, name in zip(layer.layer[:-1], ("SelfAttention", "EncDecAttention"), strict=False):
                    own = getattr(part, name)
                    blocks.append(attention(_rms_norm(part.layer_norm), own.q, own.k, own.v, own.o))
                norm, dense = _rms_norm(layer.layer[-1].layer_norm), layer.layer[-1].DenseReluDense
                widen, narrow, self.activation = dense.wi, dense.wo, torch.relu_
                self.heads, self.scale = own.n_heads, 1.0
            else:
                for name in ("self_attn", "encoder_attn")[: 1 + is_decoder]:
                    own, norm = getattr(layer, name), getattr(layer, f"{name}_layer_norm")
                    blocks.append(attention(norm, own.q_proj, own.k_proj, own.v_proj, own.out_proj))
                norm, widen, narrow, self.activation = layer.final_layer_norm, layer.fc1, layer.fc2, layer.activation_fn
                self.heads, self.scale = own.num_heads, own.head_dim**-0.5
            blocks.append(_Block(norm, self._is_t5, convert([widen], False), convert([narrow], self._is_t5)))

    def embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        stack, rows = self._stack, self._stack.embed_tokens(tokens)
        return rows if self._is_t5 else rows * stack.embed_scale + stack.embed_positions.weight[positions]

    def position_bias(self, length: int) -> Tensor | None:
        """(1, heads, queries, keys)"""
        return self._stack.block[0].layer[0].SelfAttention.compute_bias(length, length) if self._is_t5 else None

    def feed_forward(self, block: _Block, rows: Tensor) -> Tensor:
        return block.leave(rows, self.activation(block.enter(rows)))

    def finish(self, rows: Tensor) -> Tensor:
        return self._stack.final_layer_norm(rows) if self._is_t5 else rows


class Runtime:
    """A network with fixed weights. `output` turns the decoder's states into logits."""

    def __init__(self, network: Any, convert: Convert, output: Map) -> None:
        self.encoder = Stack(network.get_encoder(), False, convert)
        self.decoder, self.output = Stack(network.get_decoder(), True, convert), output
        self._encoded: dict[tuple[int, ...], Tensor] = {}

    def encoded(self, sources: Sequence[Ids]) -> Tensor:
        """A row for each subword. They are remembered, since the sentences that are drafted were just scored."""
        known = self._encoded if sum(map(len, self._encoded)) < _REMEMBERED else {}
        new = [ids for ids in sources if tuple(ids) not in known]
        for batch in by_length([*map(len, new)], _ENCODED):
            some = [new[index] for index in batch]
            known = known | dict(zip(map(tuple, some), self._encode(some).split([*map(len, some)]), strict=True))
        self._encoded = known
        return torch.cat([known[tuple(ids)] for ids in sources])

    def _encode(self, sources: Sequence[Ids]) -> Tensor:
        """Only attention parts the sentences, into runs of one length."""
        stack, lengths = self.encoder, [*map(len, sources)]
        runs = [(len(list(run)), length) for length, run in groupby(lengths)]
        rows = stack.embed(torch.as_tensor(np.concatenate(sources)), torch.cat([*map(torch.arange, lengths)]))
        bias = stack.position_bias(max(lengths))
        for attention, dense in stack.layers:
            parts, attended = attention.enter(rows).split([count * length for count, length in runs]), []
            for part, (count, length) in zip(parts, runs, strict=True):
                query, key, value = part.view(count, length, 3, stack.heads, -1).permute(2, 0, 3, 1, 4)
                own = None if bias is None else bias[..., :length, :length]
                found = nn.functional.scaled_dot_product_attention(query, key, value, own, scale=stack.scale)
                attended.append(found.transpose(1, 2).reshape(count * length, -1))
            rows = stack.feed_forward(dense, attention.leave(rows, torch.cat(attended)))
        return stack.finish(rows)


class Steps:
    """A batch on its way through the decoder.

    Keys and values lie in slots: one for each row's own tokens, and one for each sentence's source, which its rows
    share. What goes on stays in its slot if it can, so that little is copied.
    """

    def __init__(self, runtime: Runtime, sources: Sequence[Ids], most_steps: int) -> None:
        self._stack, self._output, self._step = runtime.decoder, runtime.output, 0
        stack, count, lengths = self._stack, len(sources), np.array([*map(len, sources)])
        encoded, longest = runtime.encoded(sources), int(lengths.max())
        real = torch.as_tensor(padding_mask(lengths))
        sentences, positions = real.nonzero(as_tuple=True)
        self._source, self._written = [], []  # for each layer: (keys and values, slots, heads, tokens, width)
        for _, cross, _ in stack.layers:
            assert cross.memory
            memory = cross.memory(encoded).view(len(encoded), 2, stack.heads, -1)
            width = memory.shape[-1]
            self._source.append(_zeros(2, count, stack.heads, longest, width))
            self._source[-1][:, sentences, :, positions] = memory
            self._written.append(_zeros(2, count, stack.heads, most_steps, width))
        self._padding = torch.where(real, 0, -torch.inf)
        self._bias = stack.position_bias(most_steps)
        self._slots, self._source_slots = np.arange(count), np.arange(count)  # by row

    def step(self, tokens: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        stack, step, count, order = self._stack, self._step, len(tokens), self._slots.argsort()
        self._step += 1
        rows, attentions = stack.embed(tokens[order], torch.tensor([step])), []
        bias = None if self._bias is None else self._bias[:, :, step : step + 1, : step + 1]
        # A sentence's rows ask its source together, each in a seat of its own.
        sentences, seats = self._source_slots[order], _seats(self._source_slots)[order]
        places = torch.as_tensor(sentences), slice(None), torch.as_tensor(seats)
        queries = torch.zeros(int(sentences.max()) + 1, stack.heads, int(seats.max()) + 1, self._source[0].shape[-1])
        padding = self._padding[: len(queries), None, None]
        for (own, cross, dense), written, source in zip(stack.layers, self._written, self._source, strict=True):
            projected = own.enter(rows).view(count, 3, stack.heads, -1)
            written[:, :count, :, step] = projected[:, 1:].transpose(0, 1)
            attended, _ = self._attend(projected[:, 0, :, None], written[:, :count, :, : step + 1], bias)
            rows = own.leave(rows, attended.flatten(1))
            queries[places] = cross.enter(rows).view(count, stack.heads, -1)
            attended, weights = self._attend(queries, source[:, : len(queries)], padding)
            rows = stack.feed_forward(dense, cross.leave(rows, attended[places].flatten(1)))
            attentions.append(weights)
        states = stack.finish(rows)[self._slots]
        return self._output(states), aligning(attentions)[places].mean(dim=1)[self._slots], states

    def _attend(self, queries: Tensor, memory: Tensor, bias: Tensor | None) -> tuple[Tensor, Tensor]:
        """For so few queries, torch's fused attention takes twice as long."""
        energies = (queries * self._stack.scale) @ memory[0].mT
        weights = (energies if bias is None else energies.add_(bias)).softmax(dim=3)
        return weights @ memory[1], weights

    def keep(self, rows: Tensor) -> None:
        if len(rows) > self._written[0].shape[1]:
            for number, small in enumerate(self._written):
                self._written[number] = _zeros(2, 2 * len(rows), *small.shape[2:])
                filled = slice(None), slice(len(self._slots)), slice(None), slice(self._step)
                self._written[number][filled] = small[filled]
        self._slots, moves = _packed(self._slots[rows.numpy()])
        for written, (new, old) in product(self._written, moves):
            written[:, new, :, : self._step] = written[:, old, :, : self._step]
        used, by_row = np.unique(self._source_slots[rows.numpy()], return_inverse=True)
        slots, moves = _packed(used)
        self._source_slots = slots[by_row]
        for new, old in moves:
            self._padding[new] = self._padding[old]
            for source in self._source:
                source[:, new] = source[:, old]


def _rms_norm(norm: Any) -> Map:
    """T5's, in half of the passes."""
    width = len(norm.weight)
    weight, least = norm.weight * width**0.5, torch.tensor((norm.variance_epsilon * width) ** 0.5)
    return lambda rows: (rows * weight).mul_(rows.norm(dim=1, keepdim=True).hypot_(least).reciprocal_())


def _zeros(*shape: int) -> Tensor:
    """NumPy asks Linux for huge pages. Faults on small ones would take a sixth of the time."""
    return torch.from_numpy(np.zeros(shape, np.float32))


def _packed(wanted: Array) -> tuple[Array, list[tuple[int, int]]]:
    """One of the first slots for each that is `wanted`, perhaps twice, and which to copy from which for that."""
    stays = (_seats(wanted) == 0) & (wanted < len(wanted))
    slots = wanted.copy()
    slots[~stays] = np.setdiff1d(np.arange(len(wanted)), wanted[stays])
    return slots, list(zip(slots[~stays].tolist(), wanted[~stays].tolist(), strict=True))


def _seats(values: Array) -> Array:
    """For each, how many equal ones come before it."""
    order, seats = values.argsort(kind="stable"), np.empty_like(values)
    seats[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return seats
