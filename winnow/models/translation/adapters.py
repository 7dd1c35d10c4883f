"""Low-rank additions to a pretrained network's linear layers (LoRA, Hu et al. 2022).

The network's own weights never change, so all projects of a process share one copy of it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial

import torch
from torch import Tensor, nn

_RANK = 16
_active: ContextVar[Adapter | None] = ContextVar("adapter", default=None)


def make_adaptable(network: nn.Module) -> list[nn.Linear]:
    """Freeze a network, and let its linear layers listen to the adapter of the thread that calls them."""
    network.requires_grad_(False)
    layers = [module for module in network.modules() if isinstance(module, nn.Linear)]
    for number, layer in enumerate(layers):
        layer.forward = partial(_adapted, number, layer, cache(layer.weight.bfloat16))  # type: ignore[method-assign]
    return layers


def _adapted(number: int, layer: nn.Linear, halved: Callable[[], Tensor], rows: Tensor) -> Tensor:
    adapter, weight = _active.get(), layer.weight
    if torch.is_autocast_enabled("cpu"):  # which would convert a frozen weight anew at each step
        rows, weight = rows.bfloat16(), halved()
    output = nn.functional.linear(rows, weight, layer.bias)
    return output if adapter is None else output + rows @ adapter.down[number] @ adapter.up[number]


class Adapter(nn.Module):
    """Untrained, it changes nothing."""

    def __init__(self, layers: list[nn.Linear]) -> None:
        super().__init__()
        self.down = nn.ParameterList(torch.randn(layer.in_features, _RANK) / layer.in_features**0.5 for layer in layers)
        self.up = nn.ParameterList(torch.zeros(_RANK, layer.out_features) for layer in layers)
        self.to(layers[0].weight.device)
        self._numbers = {layer: number for number, layer in enumerate(layers)}

    def merged(self, layer: nn.Linear) -> Tensor:
        """The layer's weight with the addition in it."""
        number = self._numbers[layer]
        return torch.addmm(layer.weight, self.up[number].T, self.down[number].T)

    @contextmanager
    def applied(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)
