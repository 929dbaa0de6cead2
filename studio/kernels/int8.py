"""On a CPU, the talker can run with int8 weights and a bfloat16 KV cache."""

from __future__ import annotations

import threading
from functools import cached_property

import numba
import numpy as np
import torch
from torch import Tensor, nn

from studio.kernels import cpu as kernels
from studio.model.config import TransformerConfig
from studio.model.kv_cache import KVCache
from studio.model.operations import AttentionPlan, HeadNorms, Operations, rotary_frequencies
from studio.model.talker import Talker
from studio.model.weights import PackedLinear

_MOST_ATTENDED_TOKENS = 2  # a prompt has more, and plain torch prefills it faster
_MOST_THREADS = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_NO_GAIN = np.zeros(0, np.float32)
_NO_RESIDUAL = np.zeros((0, 0), np.float32)
_ONE_AT_A_TIME = threading.Lock()  # without OpenMP, numba aborts if two threads enter at once


def _start_numba() -> None:
    """Start numba, and undo its raising of torch's OpenMP thread count to every core."""
    threads = torch.get_num_threads()
    numba.get_num_threads()
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)


_start_numba()


class Int8Linear(PackedLinear):
    """This takes a linear layer's place before its weights are loaded."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__(linear.in_features, linear.out_features, linear.bias is not None, "meta")
        self.parts = getattr(linear, "parts", None)

    def pack(self) -> None:
        """Quantise the loaded weights, and free the floating-point ones."""
        self._packed = kernels.quantise(self.weight.detach().numpy())
        del self.weight

    @cached_property
    def arrays(self) -> tuple[np.ndarray, ...]:
        """The kernel takes these: the int8 weights, the input and output scales, and the bias."""
        bias = torch.zeros(self.out_features) if self.bias is None else self.bias
        return *self._packed, bias.numpy()

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer to float32 inputs with the int8 kernel."""
        return INT8.project(x, self)


def use_int8(talker: Talker) -> None:
    """Swap every linear layer of a talker for an `Int8Linear`, before its weights are loaded."""
    for module in list(talker.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
    talker.text_table.to(torch.bfloat16)  # it is released in bfloat16, and is large


class Int8Operations(Operations):
    """These operations run the numba kernels, for a talker that `use_int8` has converted."""

    kv_cache_dtype = torch.bfloat16

    def project(
        self,
        x: Tensor,
        linear: nn.Linear,
        norm: nn.Module | None = None,
        gated: bool = False,
        onto: Tensor | None = None,
    ) -> Tensor:
        """Run the norm, int8 product, gate and residual as one kernel call."""
        assert isinstance(linear, Int8Linear)
        gain, eps = (_NO_GAIN, 0.0) if norm is None else (_gain(norm), norm.eps)
        residual = _NO_RESIDUAL if onto is None else _rows(onto)
        with _ONE_AT_A_TIME:
            y = kernels.project(_rows(x), *linear.arrays, gain, eps, gated, residual)
        return torch.from_numpy(y.reshape(*x.shape[:-1], -1))

    def plan_attention(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> AttentionPlan:
        """Plan the numba kernel for a decode step, and plain torch for prefill."""
        numba.set_num_threads(min(torch.get_num_threads(), _MOST_THREADS))
        if x.shape[1] > _MOST_ATTENDED_TOKENS or not span:
            return super().plan_attention(config, x, start, span)
        return _CachedAttention(config, x, start)

    def kv_cache_view(self, kv_cache: KVCache, filled: int) -> KVCache:
        """Return the whole cache, since numba's vector code needs contiguous memory.

        The kernel stops at each row's position by itself.
        """
        return kv_cache


INT8 = Int8Operations()


class _CachedAttention:
    def __init__(self, config: TransformerConfig, x: Tensor, start: Tensor | int) -> None:
        self._config = config
        self._starts = np.zeros(len(x), np.int64) + np.asarray(start).ravel()
        positions = (self._starts[:, None] + np.arange(x.shape[1])).astype(np.float32)
        angles = positions[..., None] * rotary_frequencies(config, x.device).numpy()
        self._turn = np.cos(angles), np.sin(angles)

    def attend(self, qkv: Tensor, norms: HeadNorms, layer_kv: Tensor | None) -> Tensor:
        assert layer_kv is not None
        config = self._config
        rows, tokens, _ = qkv.shape
        heads = qkv.numpy().reshape(rows, tokens, -1, config.head_dim)
        cache = layer_kv.view(torch.uint16)
        with _ONE_AT_A_TIME:
            mixed = kernels.attend(
                heads, *map(_gain, norms), config.norm_eps, *self._turn, self._starts, cache.numpy()
            )
        return torch.from_numpy(mixed.reshape(rows, tokens, -1))


def _gain(norm: nn.Module) -> np.ndarray:
    return norm.weight.numpy()  # type: ignore[operator]


def _rows(x: Tensor) -> np.ndarray:
    return np.ascontiguousarray(x.numpy()).reshape(-1, x.shape[-1])
