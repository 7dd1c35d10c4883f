"""Ways to run a frozen encoder on a batch of windows, and which is quickest on this machine."""

import itertools
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from winnow.models.encoders import int8
from winnow.models.encoders.cache import Precision
from winnow.models.nn.batching import padding_mask

# Takes windows of subwords in order of length. Gives a row a subword for the embeddings, and for each layer's output.
Runtime = Callable[[Sequence[list[int]]], list[Tensor]]

# Where a layer's attention keeps its query, key, value, output and norm.
_BERT = attrgetter("self.query", "self.key", "self.value", "output.dense", "output.LayerNorm")
_MPNET = attrgetter("attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm")
_ATTENTION = {"bert": _BERT, "roberta": _BERT, "xlm-roberta": _BERT, "mpnet": _MPNET}
# What int8 fits its scales to. Stored models rest on it, so other texts would need another name for the precision.
_SAMPLE = (
    " Maria Okafor, 47, joined Northwind Ltd. in São Paulo on 3 May 2019; its shares rose by 2.5% (to $18.40).",
    " why hasn't my order arrived yet? i paid last week and nobody answers!",
    " RESULTS - Leeds 2 Porto 1",
    " The patients were given a low dose twice a day, and most of them said that they slept better.",
)


def quickest_precision() -> Precision:
    return "int8" if int8.has_kernel() and not torch.cuda.is_available() else "float32"


@torch.inference_mode()
def runtime(tokenizer: Any, network: Any, precision: Precision) -> Runtime:
    config = network.config
    if config.model_type in _ATTENTION and config.hidden_act == "gelu" and not getattr(config, "is_decoder", False):
        if precision == "int8":
            unpadded = _Unpadded(network.cpu(), int8.Int8Linear)
            sample = [ids[: config.max_position_embeddings - 2] for ids in tokenizer(list(_SAMPLE))["input_ids"]]
            unpadded(sorted(sample, key=len))
            return unpadded
        if network.device.type == "cpu":
            return _Unpadded(network, lambda linear, _: _through_onednn(linear))
    return _Padded(_through_onednn(network) if network.device.type == "cpu" else network, tokenizer.pad_token_id)


class _Padded:
    """As transformers runs it: for a GPU, and for architectures that are not known here."""

    def __init__(self, network: Any, pad: int) -> None:
        self._network, self._pad = network, pad

    def __call__(self, windows: Sequence[list[int]]) -> list[Tensor]:
        real = padding_mask(np.array([len(ids) for ids in windows]))
        padded = np.full(real.shape, self._pad)
        padded[real] = np.concatenate(windows)
        ids, mask = (torch.as_tensor(array, device=self._network.device) for array in (padded, real))
        output = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True)
        return [layer[mask] for layer in output.hidden_states]


class _Unpadded:
    """All windows' subwords are rows of one matrix. Only attention parts them, into runs of windows of one length."""

    def __init__(self, network: Any, convert: Callable[[nn.Linear, bool], Callable[[Tensor], Tensor]]) -> None:
        self._embeddings, self._heads = network.embeddings, network.config.num_attention_heads
        self._layers = []
        for layer in network.encoder.layer:
            *projections, output, norm = _ATTENTION[network.config.model_type](layer.attention)
            linears = (_joined(projections), output, layer.intermediate.dense, layer.output.dense)
            converted = [convert(linear, linear is layer.output.dense) for linear in linears]
            self._layers.append((converted, norm, layer.output.LayerNorm))
        self._position_bias = None
        if network.config.model_type == "mpnet":
            longest = torch.empty(1, network.config.max_position_embeddings)
            self._position_bias = network.encoder.compute_position_bias(longest)

    def __call__(self, windows: Sequence[list[int]]) -> list[Tensor]:
        runs = [torch.tensor(list(run)) for _, run in itertools.groupby(windows, len)]
        states = [torch.cat([self._embeddings(input_ids=ids).flatten(0, 1) for ids in runs])]
        for (project, output, widen, narrow), first_norm, second_norm in self._layers:
            parts = project(states[-1]).split([ids.numel() for ids in runs])
            attended = torch.cat([self._attend(part, *ids.shape) for part, ids in zip(parts, runs, strict=True)])
            middle = first_norm(output(attended).add_(states[-1]))
            states.append(second_norm(narrow(torch.ops.aten.gelu_(widen(middle))).add_(middle)))
        return states

    def _attend(self, projected: Tensor, count: int, length: int) -> Tensor:
        query, key, value = projected.view(count, length, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
        bias = None if self._position_bias is None else self._position_bias[..., :length, :length]
        attended = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        return attended.transpose(1, 2).reshape(count * length, -1)


def _joined(linears: Sequence[nn.Linear]) -> nn.Linear:
    joined = nn.Linear(linears[0].in_features, sum(linear.out_features for linear in linears), device="meta")
    joined.weight = nn.Parameter(torch.cat([linear.weight for linear in linears]))
    joined.bias = nn.Parameter(torch.cat([linear.bias for linear in linears]))
    return joined


def _onednn_is_quicker() -> bool:
    """Torch multiplies with Intel's MKL. oneDNN is almost twice as quick on AMD processors, and slower on Intel's."""
    is_amd = hasattr(torch.cpu, "get_capabilities") and "AMD" in torch.cpu.get_capabilities().get("cpu_name", "")
    return bool(is_amd and torch.backends.mkl.is_available() and torch.backends.mkldnn.is_available())


def _through_onednn(network: nn.Module) -> nn.Module:
    if _onednn_is_quicker():
        for layer in network.modules():
            if type(layer) is nn.Linear:
                layer.register_forward_pre_hook(lambda _, inputs: inputs[0].to_mkldnn())
                layer.register_forward_hook(lambda _, __, output: output.to_dense())
    return network
