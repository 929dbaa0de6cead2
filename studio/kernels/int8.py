"""On a CPU, the talker can run with int8 weights and a bfloat16 KV cache."""

from __future__ import annotations

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor, nn

from studio.kernels import cpu as kernels
from studio.kernels.packed import NO_RESIDUAL, IntegerLinear, gain_and_eps, rows_of
from studio.kernels.replay import Recording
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

    def __init__(self) -> None:
        self._recordings = WeakKeyDictionary[nn.ModuleList, Recording]()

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
        residual = NO_RESIDUAL if onto is None else rows_of(onto)
        y = linear.packed.apply(rows_of(x), *gain_and_eps(norm), gated, residual)
        return torch.from_numpy(y.reshape(*x.shape[:-1], -1))

    def plan_attention(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> AttentionPlan:
        """Plan the numba kernel for a decode step, and plain torch for prefill."""
        if x.shape[1] > _MOST_ATTENDED_TOKENS or not span:
            return super().plan_attention(config, x, start, span)
        return _CachedAttention(config, x, start)

    def run_blocks(
        self, blocks: nn.ModuleList, x: Tensor, plan: AttentionPlan, kv_cache: KVCache | None
    ) -> Tensor:
        """Replay the blocks' kernel calls in a decode step. Prefill runs the blocks themselves."""
        if kv_cache is None or not isinstance(plan, _CachedAttention):
            return super().run_blocks(blocks, x, plan, kv_cache)
        if blocks not in self._recordings:
            self._recordings[blocks] = Recording(blocks)
        attend = partial(plan.attend_in, _bits(kv_cache.tensor))
        return torch.from_numpy(
            self._recordings[blocks].replay(rows_of(x), attend).reshape(x.shape)
        )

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
        gains = [gain_and_eps(norm)[0] for norm in norms]
        with one_at_a_time():
            mixed = self.attend_in(_bits(layer_kv[None]), rows_of(qkv), gains, 0)
        return torch.from_numpy(mixed.reshape(*qkv.shape[:2], -1))

    def attend_in(
        self, cache: np.ndarray, qkv: np.ndarray, gains: list[np.ndarray], layer: int
    ) -> np.ndarray:
        config = self._config
        heads = qkv.reshape(*self._turn[0].shape[:2], -1, config.head_dim)
        mixed = kernels.attend(
            heads, *gains, config.norm_eps, *self._turn, self._starts, cache[layer]
        )
        return mixed.reshape(len(qkv), -1)


def _bits(bfloat16: Tensor) -> np.ndarray:
    return bfloat16.view(torch.uint16).numpy()
