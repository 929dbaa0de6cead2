"""These layers hold integer weights, and take the place of a network's own on a CPU."""

from __future__ import annotations

import math
import mmap
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from studio.kernels import cpu, product
from studio.kernels.threads import one_at_a_time
from studio.kernels.tile import LAYOUT
from studio.model.mimi import Mimi
from studio.model.qwen_codec import QwenCodec, Snake
from studio.model.streaming import Causal, CausalConv, CausalUpsample, StreamState
from studio.model.talker import Talker
from studio.model.weights import Packed

NO_GAIN = np.zeros(0, np.float32)
NO_RESIDUAL = np.zeros((0, 0), np.float32)
_HUGE_PAGE = 2**21


class PackedWeights:
    """These are a layer's weights, rounded and laid out for the integer kernel."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: type, dilation: int = 1) -> None:
        """`weight` is [output, tap, input], and `dtype` is numpy's int8 or int16."""
        outputs, taps, inputs = weight.shape
        floats = weight.detach().contiguous().numpy()
        panels = -(-outputs // LAYOUT.panel)
        width = -(-inputs // LAYOUT.inputs) * LAYOUT.inputs
        values = _zeros_in_huge_pages((panels, taps, width * LAYOUT.panel), dtype)
        with one_at_a_time():
            sizes, scales, longest = product.quantise(floats, np.iinfo(dtype).max - 1, values)
        offsets = np.zeros_like(scales)
        offsets[:outputs] = 0 if bias is None else bias.detach().float().numpy()
        self.operands = values, sizes, scales, longest, offsets, outputs, dilation

    def apply(
        self,
        x: np.ndarray,
        gain: np.ndarray = NO_GAIN,
        eps: float = 0.0,
        gated: bool = False,
        onto: np.ndarray = NO_RESIDUAL,
    ) -> np.ndarray:
        """Apply them to [row, input], with an optional RMS norm, SiLU gate and residual."""
        with one_at_a_time():
            return product.project(x, *self.operands, gain, eps, gated, onto)


def _zeros_in_huge_pages(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """A frame reads every weight, which in 4 kB pages misses the TLB all the time."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    try:
        memory = mmap.mmap(-1, size + _HUGE_PAGE, access=mmap.ACCESS_COPY)
    except OSError as error:  # which the loader would blame on the weights file
        raise MemoryError from error
    raw = np.frombuffer(memory, np.uint8)
    start = -raw.ctypes.data % _HUGE_PAGE
    with suppress(AttributeError, OSError):  # only Linux has them, and not every build of it
        memory.madvise(mmap.MADV_HUGEPAGE, start, size // _HUGE_PAGE * _HUGE_PAGE)
    return raw[start : start + size].view(dtype).reshape(shape)


def gain_and_eps(norm: Any) -> tuple[np.ndarray, float]:
    """Return an RMS norm's constants as the kernels take them, or those that mean no norm."""
    return (NO_GAIN, 0.0) if norm is None else (norm.weight.numpy(), norm.eps)


def rows_of(x: Tensor) -> np.ndarray:
    """Return a tensor as a contiguous array of its last dimension's vectors."""
    return np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])


class IntegerLinear(nn.Linear, Packed):
    """This takes a linear layer's place before its weights are loaded."""

    def __init__(self, linear: nn.Linear, dtype: type) -> None:
        super().__init__(linear.in_features, linear.out_features, linear.bias is not None, "meta")
        self.parts = getattr(linear, "parts", None)
        self.weight_bytes = np.dtype(dtype).itemsize
        self._dtype = dtype

    def unpacked(self) -> tuple[Tensor, Tensor | None]:
        """Return its own parameters."""
        return self.weight, self.bias

    def pack(self, weight: Tensor, bias: Tensor | None) -> None:
        """Keep these weights in their integer form only."""
        self.packed = PackedWeights(weight[:, None], bias, self._dtype)
        del self.weight, self.bias

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer to float32 inputs."""
        return torch.from_numpy(self.packed.apply(rows_of(x)).reshape(*x.shape[:-1], -1))


class IntegerConv(Causal, Packed):
    """This takes the place of a dense causal convolution or upsampling layer, in int16."""

    weight_bytes = 2

    def __init__(self, layer: CausalConv | CausalUpsample) -> None:
        super().__init__()
        self.conv = layer.conv
        self.history = layer.history
        self.upsampling = layer.upsampling

    def unpacked(self) -> tuple[Tensor, Tensor | None]:
        """Return the parameters of the layer that it replaces."""
        return self.conv.weight, self.conv.bias

    def pack(self, weight: Tensor, bias: Tensor | None) -> None:
        """Keep these weights in their integer form only."""
        if isinstance(self.conv, nn.ConvTranspose1d):
            # As a convolution, it has a tap for each stride of its kernel, and outputs for each
            # step of a stride. Its last stride applies to the oldest input.
            strides = weight.unflatten(2, (-1, self.upsampling)).flip(2)
            weight = strides.permute(3, 1, 2, 0).flatten(0, 1)
            bias = None if bias is None else bias.repeat(self.upsampling)
        else:
            weight = weight.mT
        self._packed = PackedWeights(weight, bias, np.int16, self.conv.dilation[0])
        del self.conv

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Convolve the next [1, time, channel] chunk."""
        (sequence,) = state.with_history(self, x, self.history)
        y = self._packed.apply(rows_of(sequence))
        return torch.from_numpy(y.reshape(1, len(y) * self.upsampling, -1))


class FusedSnake(Snake):
    """This applies a Snake activation in one pass over its input, where torch makes four."""

    @cached_property
    def _constants(self) -> list[np.ndarray]:
        return [values.numpy() for values in self.frequencies_and_depths()]

    def forward(self, x: Tensor) -> Tensor:
        """Apply the activation to [..., channel]."""
        with one_at_a_time():
            return torch.from_numpy(cpu.snake(rows_of(x), *self._constants).reshape(x.shape))


def use_int8(talker: Talker) -> None:
    """Give a talker's linear layers int8 weights. Call this before they are loaded."""
    _replace_layers(talker, set(talker.modules()), np.int8)
    talker.text_table.to(torch.bfloat16)  # it is released in bfloat16, and is large


def use_int16(codec: Mimi | QwenCodec) -> None:
    """Give a codec's synthesis layers int16 weights. Call this before they are loaded."""
    within = {module for layer in codec.synthesis_layers() for module in layer.modules()}
    _replace_layers(codec, within, np.int16)


def _replace_layers(network: nn.Module, chosen: set[nn.Module], dtype: type) -> None:
    for parent in list(network.modules()):
        for name, layer in parent.named_children():
            if layer in chosen:
                setattr(parent, name, _replacement(layer, dtype))


def _replacement(layer: nn.Module, dtype: type) -> nn.Module:
    if isinstance(layer, nn.Linear):
        return IntegerLinear(layer, dtype)
    if isinstance(layer, CausalConv | CausalUpsample) and layer.conv.groups == 1:
        return IntegerConv(layer)  # a decoder has no strided convolution
    return FusedSnake(len(layer.alpha)) if isinstance(layer, Snake) else layer
