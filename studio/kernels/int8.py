"""On a CPU, the talker can run with int8 weights and a bfloat16 KV cache."""

from __future__ import annotations

from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from studio.kernels import cpu as kernels
from studio.kernels.packed import NO_GAIN, NO_RESIDUAL, IntegerLinear, rows_of
from studio.kernels.threads import one_at_a_time
from studio.model.config import TransformerConfig
from studio.model.kv_cache import KVCache
from studio.model.operations import (
    AttentionPlan,
    HeadNorms,
    LogitFilters,
    Operations,
    rotary_frequencies,
)

_MOST_ATTENDED_TOKENS = 2  # a prompt has more, and plain torch prefills it faster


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
        assert isinstance(linear, IntegerLinear)
        gain, eps = (NO_GAIN, 0.0) if norm is None else (_gain(norm), cast(float, norm.eps))
        residual = NO_RESIDUAL if onto is None else rows_of(onto)
        y = linear.packed.apply(rows_of(x), gain, eps, gated, residual)
        return torch.from_numpy(y.reshape(*x.shape[:-1], -1))

    def plan_attention(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> AttentionPlan:
        """Plan the numba kernel for a decode step, and plain torch for prefill."""
        if x.shape[1] > _MOST_ATTENDED_TOKENS or not span:
            return super().plan_attention(config, x, start, span)
        return _CachedAttention(config, x, start)

    def kv_cache_view(self, kv_cache: KVCache, filled: int) -> KVCache:
        """Return the whole cache, since numba's vector code needs contiguous memory.

        The kernel stops at each row's position by itself.
        """
        return kv_cache

    def sample(self, logits: Tensor, noise: Tensor, filters: LogitFilters) -> Tensor:
        """Sample with one kernel call, or with plain torch if any row uses top-p."""
        if filters.has_top_p:
            return super().sample(logits, noise, filters)
        settings = filters.temperature.numpy(), filters.last_rank.numpy()
        return torch.from_numpy(kernels.sample(rows_of(logits), rows_of(noise), *settings))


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
        with one_at_a_time():
            mixed = kernels.attend(
                heads, *map(_gain, norms), config.norm_eps, *self._turn, self._starts, cache.numpy()
            )
        return torch.from_numpy(mixed.reshape(rows, tokens, -1))


def _gain(norm: nn.Module) -> np.ndarray:
    return norm.weight.numpy()  # type: ignore[operator]
