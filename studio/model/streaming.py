"""These causal layers over [batch, time, channel] carry on where the last chunk ended."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studio.model.kv_cache import KVCache
from studio.model.transformer import Transformer

MAX_CHUNK_STEPS = 64  # the most that a windowed transformer takes in one call


@dataclass
class StreamState:
    """A stream state holds what the layers remember. A new one starts from silence."""

    memory: dict[Any, Tensor] = field(default_factory=dict)  # replaced, and never written into

    def fork(self) -> StreamState:
        """Return an independent stream that carries on from here."""
        return StreamState(dict(self.memory))

    def with_history(self, layer: nn.Module, x: Tensor, steps: int) -> Tensor:
        """Return `x` after the layer's previous `steps` inputs, and remember the newest ones."""
        if steps == 0:
            return x
        tail = self.memory.get(layer)
        x = F.pad(x, (0, 0, steps, 0)) if tail is None else torch.cat([tail, x], dim=1)
        self.memory[layer] = x[:, -steps:].clone()
        return x

    def attend(self, transformer: Transformer, x: Tensor) -> Tensor:
        """Run the stream's one sliding-window transformer on the next chunk."""
        if transformer in self.memory:
            kv_cache = KVCache(self.memory[transformer].clone())
            start = self.memory["position"]
        else:
            slots = (transformer.config.window or 0) + MAX_CHUNK_STEPS
            kv_cache = transformer.new_kv_cache(len(x), slots)
            start = x.new_zeros(len(x), 1, dtype=torch.long)
        self.memory |= {transformer: kv_cache.tensor, "position": start + x.shape[1]}
        return transformer(x, start, kv_cache)


class Stateful(nn.Module):
    """A stateful layer is called as `layer(x, state)`."""


class Chain(Stateful, nn.ModuleList):
    """A chain runs its layers in order."""

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Run each layer, and pass `state` to those that are stateful."""
        for layer in self:
            x = layer(x, state) if isinstance(layer, Stateful) else layer(x)
        return x


class Nested(Stateful):
    """This wraps a chain that the checkpoint stores under the name `block`."""

    def __init__(self, layers: Iterable[nn.Module], residual: bool = False) -> None:
        super().__init__()
        self.block = Chain(layers)
        self.residual = residual

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Run the chain, and add its input to the result if it is residual."""
        y = self.block(x, state)
        return y + x if self.residual else y


class Causal(Stateful):
    """A causal layer needs its last `history` inputs, and gives `upsampling` outputs for each."""

    history: int
    upsampling = 1


class CausalConv(Causal):
    """A causal convolution takes its left padding from the previous chunk."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int = 1,
        dilation: int = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.conv = nn.Conv1d(inputs, outputs, kernel, stride, 0, dilation, groups, bias)
        self.conv.weight = _channels_last(self.conv.weight)
        self.history = (kernel - 1) * dilation + 1 - stride

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Convolve the next chunk, padding its end to a whole stride."""
        conv = self.conv
        (stride,) = conv.stride
        (dilation,) = conv.dilation
        if ragged := -x.shape[1] % stride:  # this happens only at the end of a clip
            x = F.pad(x, (0, 0, 0, ragged))
        image = _as_image(state.with_history(self, x, self.history))
        weight = _as_image(conv.weight.mT)
        return _as_sequence(
            F.conv2d(image, weight, conv.bias, (1, stride), 0, (1, dilation), conv.groups)
        )


class CausalUpsample(Causal):
    """This is a causal transposed convolution whose kernel is a whole number of strides."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int,
        stride: int,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.conv = nn.ConvTranspose1d(inputs, outputs, kernel, stride, groups=groups, bias=bias)
        self.conv.weight = _channels_last(self.conv.weight)
        self.history = kernel // stride - 1
        self.upsampling = stride
        if groups != 1 and not groups == inputs == outputs:
            raise ValueError("upsample_groups must be 1 or the number of channels")

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Upsample the next chunk to `stride` times its length."""
        conv = self.conv
        (stride,) = conv.stride
        x = state.with_history(self, x, self.history)
        weight = conv.weight.mT
        # A product is faster: a CPU's transposed convolution rearranges its weights on every call.
        if conv.groups == 1:
            taps = (x @ weight.flatten(1)).unflatten(-1, (self.history + 1, stride, -1))
        else:  # a group for each channel
            taps = x[:, :, None, None] * weight[..., 0].T.unflatten(0, (self.history + 1, stride))
        steps = x.shape[1] - self.history
        y = taps[:, self.history :, 0]
        for ago in range(1, self.history + 1):
            y = y + taps.narrow(1, self.history - ago, steps)[:, :, ago]
        return (y if conv.bias is None else y + conv.bias).flatten(1, 2)


def steps_remembered(*layers: nn.Module) -> int:
    """Return how many of their last input steps decide the state of these upsampling layers."""
    steps = 0.0
    rate = 1
    for module in (module for layer in layers for module in layer.modules()):
        if isinstance(module, Causal):
            steps += module.history / rate
            rate *= module.upsampling
    return math.ceil(steps)


# torch's 1-D convolutions copy their input to channels-first. As images one row high,
# sequences stay channels-last, the layout that the CPU and GPU kernels work in.
def _as_image(x: Tensor) -> Tensor:
    return x[:, None].permute(0, 3, 1, 2)


def _as_sequence(image: Tensor) -> Tensor:
    return image[:, :, 0].mT


def _channels_last(weight: Tensor) -> nn.Parameter:
    return nn.Parameter(weight.detach().mT.contiguous().mT)
