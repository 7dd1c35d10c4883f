"""A linear layer in 8-bit integers. Each token has its own scale, so that no text's features depend on another's."""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

_LEAST_GELU = -0.17


class Int8Linear:
    """The first input that it gets must be a sample of ordinary text, to which it fits its scales."""

    def __init__(self, linear: nn.Linear, follows_gelu: bool) -> None:
        self._unfitted: nn.Linear | None = linear
        self._follows_gelu = follows_gelu

    def __call__(self, rows: Tensor) -> Tensor:
        """Overwrites `rows` if they come from a GELU: they are the widest, and a copy would cost as much as a pass."""
        if self._unfitted is not None:
            self._fit(self._unfitted.weight, self._unfitted.bias, rows)
            self._unfitted = None
        if self._follows_gelu:  # hardly any is negative, and so many are zero that zero must be a level
            step = (rows.amax(1, keepdim=True) - _LEAST_GELU).clamp_(min=-_LEAST_GELU) / 254
            zero = (-_LEAST_GELU / step).ceil_()
            products = self._product(rows.mul_(1 / step).add_(zero + 0.5)).sub_(zero * self._sums)
        else:
            rows = torch.addcmul(self._shift, rows, self._evening)
            step = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
            products = self._product(rows.mul_(1 / step).add_(128.5))
        return torch.addcmul(self._bias, products, step, out=products)

    def _fit(self, weight: Tensor, bias: Tensor, sample: Tensor) -> None:
        if not self._follows_gelu:
            # A few channels are far larger than the rest, and would take all the levels. Their mean moves into the
            # bias, and half of their spread into the weights, as in SmoothQuant.
            mean, spread = sample.mean(0), sample.std(0)
            self._evening = (weight.square().sum(0).sqrt() / (spread + spread.mean())).sqrt().clamp(min=1e-6)
            self._shift = -mean * self._evening
            weight, bias = weight / self._evening, bias + (weight * mean).sum(1)
        # Without VNNI, a processor adds each two neighbouring products in 16 bits. Bounding the pairs keeps that
        # exact, and halves the error of the usual remedy, which is 7 bits a weight.
        pairs = weight[:, ::2] + weight[:, 1::2]
        scales = torch.maximum(weight.abs().amax(1), pairs.abs_().amax(1)).clamp(min=1e-12) / 127
        levels = (weight / scales[:, None]).round_()
        self._bias, self._sums = bias, levels.sum(1) * scales
        offset = torch.zeros_like(bias) if self._follows_gelu else -128 * self._sums
        self._product = (_IntegerProduct if has_kernel() else _FloatProduct)(levels, scales, offset)


class _FloatProduct:
    """The same sums on any processor, for a model that was trained on another. Inputs are cut to whole numbers."""

    def __init__(self, levels: Tensor, scales: Tensor, offset: Tensor) -> None:
        self._levels, self._scales, self._offset = levels, scales, offset

    def __call__(self, rows: Tensor) -> Tensor:
        return (rows.floor_() @ self._levels.T).mul_(self._scales).add_(self._offset)


class _IntegerProduct:
    """Through oneDNN's operators on plain tensors. Torch's quantized tensors are deprecated, and were slower."""

    def __init__(self, levels: Tensor, scales: Tensor, offset: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._weights = packed, scales, torch.zeros(len(scales), dtype=torch.long), offset

    def __call__(self, rows: Tensor) -> Tensor:
        whole = torch.from_numpy(rows.numpy().astype(np.uint8))  # three times as quick as torch's cast
        return torch.ops.onednn.qlinear_pointwise(whole, 1.0, 0, *self._weights, 1.0, 0, torch.float32, "none", [], "")


@cache
def has_kernel() -> bool:
    """Whether this is an x86 processor on which this torch multiplies rightly, at the limits of the sums."""
    if torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"):
        return False
    levels = torch.tensor([127.0, 0, 0, 127, 64, 64, -127, 127]).repeat(64, 8) * torch.tensor([[1], [-1]]).repeat(32, 1)
    try:
        found = _IntegerProduct(levels, torch.ones(64), torch.zeros(64))(torch.full((64, 64), 255.0))
    except (AttributeError, RuntimeError):
        return False
    return bool((found == 255 * levels.sum(1)).all())
