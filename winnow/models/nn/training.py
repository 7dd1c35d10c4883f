"""The optimisation loop and the small layers that Winnow's networks share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from winnow.core.types import Array, Progress, silent
from winnow.models.nn.batching import padding_mask

Batch = TypeVar("Batch")
_WARM_UP = 0.1
_MASK_BANK = 2**21


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's layers draw from a global generator; leave it as the caller had it."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def optimise(
    module: nn.Module,
    groups: list[dict[str, Any]],
    batches: Sequence[Batch],
    loss: Callable[[Batch], Tensor],
    progress: Progress = silent,
    clip: float | None = None,
) -> None:
    """AdamW over `batches`, with a rate that rises briefly and then falls to zero."""
    optimiser = torch.optim.AdamW(groups, fused=True)
    peaks = [group["lr"] for group in optimiser.param_groups]
    module.train()
    for step, batch in enumerate(batches):
        share = min((step + 1) / (_WARM_UP * len(batches)), (len(batches) - step) / ((1 - _WARM_UP) * len(batches)), 1)
        for group, peak in zip(optimiser.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        optimiser.zero_grad()
        loss(batch).backward()
        if clip:
            nn.utils.clip_grad_norm_(module.parameters(), clip)
        optimiser.step()
        if step % 20 == 0:
            progress(f"Training: {step / len(batches):.0%}")
    module.eval()


def arrays_of(module: nn.Module) -> dict[str, Array]:
    return {name: value.numpy(force=True).copy() for name, value in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: Mapping[str, Array]) -> None:
    module.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
    module.eval()


def padded(packed: Tensor, lengths: Array) -> Tensor:
    """Rows of consecutive sequences, (tokens, width), as (batch, longest, width)."""
    mask = padding_mask(lengths)
    places = torch.as_tensor(mask.ravel().nonzero()[0], device=packed.device)
    return packed.new_zeros(mask.size, packed.shape[1]).index_copy(0, places, packed).view(*mask.shape, -1)


class Dropout(nn.Module):
    """Dropout whose masks are cut from one drawn earlier: on a CPU, drawing costs more than a small layer."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self._rate = rate

    def forward(self, values: Tensor) -> Tensor:
        if not self.training:
            return values
        if values.is_cuda or 2 * values.numel() > _MASK_BANK:
            return nn.functional.dropout(values, self._rate)
        start = int(torch.randint(_MASK_BANK - values.numel(), ()))
        return values * _masks(self._rate)[start : start + values.numel()].view(values.shape)


@cache
def _masks(rate: float) -> Tensor:
    return (torch.rand(_MASK_BANK, generator=torch.Generator().manual_seed(0)) >= rate) / (1 - rate)


class BiLSTM(nn.Module):
    """Over consecutive sequences, (tokens, width). Padding never reaches a state, without torch's slow packing."""

    def __init__(self, width: int, units: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, units, batch_first=True)
        self.backwards = nn.LSTM(width, units, batch_first=True)

    def forward(self, packed: Tensor, lengths: Array) -> Tensor:
        ahead = self._run(self.forwards, packed, lengths)
        behind = self._run(self.backwards, packed.flip(0), lengths[::-1]).flip(0)
        return torch.cat([ahead, behind], dim=1)

    @staticmethod
    def _run(lstm: nn.LSTM, packed: Tensor, lengths: Array) -> Tensor:
        places = torch.as_tensor(padding_mask(lengths).ravel().nonzero()[0], device=packed.device)
        return lstm(padded(packed, lengths))[0].flatten(0, 1).index_select(0, places)
