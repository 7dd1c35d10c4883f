"""A network's products with an adapter merged into them: in 8-bit integers, where a trial shows that to be harmless."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from winnow.models.encoders import int8
from winnow.models.translation.engines import Ids
from winnow.models.translation.runtime import Map, Runtime, Steps

# What int8 fits its scales to, and is tried on.
SAMPLE = (
    "Maria Okafor, 47, joined Northwind Ltd. in Lisbon on 3 May 2019; its shares rose by 2.5%.",
    "Why hasn't my order arrived yet? I paid last week and nobody answers!",
    "Press the red button twice to switch the heating off, and wait until the lamp goes out.",
    "The patients were given a low dose twice a day, and most of them said that they slept better.",
    "An old woman and her grandson are carrying a basket of apples across the muddy field.",
    "The committee regrets that the report does not say how these measures are to be paid for.",
)
_SAMPLE_STEPS = 16
_NARROWEST = 256  # a narrower network gains nothing
_MOST_DIVERGENCE = 0.02  # nats a token, from the exact network

Weights = Callable[[nn.Linear], Tensor]


class Runtimes:
    """Makes a network's runtimes. They share its output layer, which no adapter changes."""

    @torch.inference_mode()
    def __init__(self, network: Any, sample: Sequence[Ids], first_token: int) -> None:
        self._network, self._inputs = network, dict[nn.Linear, Tensor]()
        self._output: Map = self._output_layer()
        if network.config.d_model >= _NARROWEST and int8.has_kernel():
            self._try_int8(sample, first_token)

    @property
    def uses_int8(self) -> bool:
        return bool(self._inputs)

    @torch.inference_mode()
    def with_weights(self, weights: Weights) -> Runtime:
        return Runtime(self._network, partial(self._product, weights), self._output)

    def _product(self, weights: Weights, linears: Sequence[nn.Linear], is_positive: bool) -> Map:
        biases: list[Tensor] = [torch.zeros(one.out_features) if one.bias is None else one.bias for one in linears]
        return self._converted(torch.cat([*map(weights, linears)]), torch.cat(biases), linears[0], is_positive)

    def _output_layer(self) -> Map:
        network, config = self._network, self._network.config
        weight, bias = network.lm_head.weight, getattr(network, "final_logits_bias", None)
        if config.model_type == "t5" and getattr(config, "scale_decoder_outputs", config.tie_word_embeddings):
            weight = weight * config.d_model**-0.5
        return self._converted(weight, torch.zeros(len(weight)) if bias is None else bias[0], network.lm_head, False)

    def _converted(self, weight: Tensor, bias: Tensor, first: nn.Linear, is_positive: bool) -> Map:
        if not self.uses_int8:
            return partial(nn.functional.linear, weight=weight, bias=bias)
        linear = nn.Linear(1, 1, device="meta")
        linear.weight, linear.bias = nn.Parameter(weight, False), nn.Parameter(bias, False)
        product = int8.Int8Linear(linear, is_positive)
        product(self._inputs[first].clone())
        return product

    def _try_int8(self, sample: Sequence[Ids], first_token: int) -> None:
        seen, exact_output = defaultdict[nn.Linear, list[Tensor]](list), self._output

        def recording(first: nn.Linear, product: Map) -> Map:
            def record(rows: Tensor) -> Tensor:
                seen[first].append(rows)
                return product(rows)

            return record

        def convert(linears: Sequence[nn.Linear], is_positive: bool) -> Map:
            return recording(linears[0], self._product(_unchanged, linears, is_positive))

        exact = Runtime(self._network, convert, recording(self._network.lm_head, exact_output))
        steps, tokens, wanted = Steps(exact, sample, _SAMPLE_STEPS), [torch.full([len(sample)], first_token)], []
        for _ in range(_SAMPLE_STEPS):
            wanted.append(steps.step(tokens[-1])[0].log_softmax(dim=1))
            tokens.append(wanted[-1].argmax(dim=1))
        self._inputs = {linear: torch.cat(rows) for linear, rows in seen.items()}
        self._output = self._output_layer()
        steps = Steps(self.with_weights(_unchanged), sample, _SAMPLE_STEPS)
        found = torch.cat([steps.step(own)[0].log_softmax(dim=1) for own in tokens[:-1]])
        divergence = float(nn.functional.kl_div(found, torch.cat(wanted), reduction="batchmean", log_target=True))
        if not divergence < _MOST_DIVERGENCE:
            self._inputs, self._output = {}, exact_output


def training_precision(network: Any) -> torch.autocast:
    """Products in bfloat16, on a processor that has instructions for it. Any other would be slower."""
    has = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    is_quicker = has.get("avx512_bf16", False) and network.config.d_model >= _NARROWEST
    return torch.autocast("cpu", torch.bfloat16, enabled=is_quicker and network.device.type == "cpu")


def _unchanged(linear: nn.Linear) -> Tensor:
    return linear.weight
