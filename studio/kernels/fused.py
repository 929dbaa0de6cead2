"""Each of a frame's operations is launched as a fused Triton kernel, for a few rows at a time."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from triton import cdiv, next_power_of_2

from studio.kernels import gpu as kernels
from studio.model.config import TransformerConfig
from studio.model.operations import (
    AttentionPlan,
    HeadNorms,
    LogitFilters,
    Operations,
    rotary_frequencies,
)

_MOST_PROJECTED_ROWS = 4  # more go to cuBLAS, which uses the matrix units
_LONG_CACHE_PARTS = 8


class FusedOperations(Operations):
    """These need RMS norms, no window and a KV cache that never wraps, as the talker has."""

    def project(
        self,
        x: Tensor,
        linear: nn.Linear,
        norm: nn.Module | None = None,
        gated: bool = False,
        onto: Tensor | None = None,
    ) -> Tensor:
        """Run the norm, product, gate and residual as one kernel, unless there are many rows."""
        inputs = linear.in_features
        outputs = linear.out_features // (2 if gated else 1)
        rows = x.numel() // inputs
        if rows > _MOST_PROJECTED_ROWS:
            return super().project(x, linear, norm, gated, onto)
        out = x.new_empty(*x.shape[:-1], outputs)
        block = 2 if inputs > 2048 else 4  # as many weights as fit in the registers
        kernels.project[(cdiv(outputs, block),)](
            x.contiguous(),
            linear.weight,
            linear.bias,
            None if norm is None else norm.weight,
            None if onto is None else onto.contiguous(),
            out,
            0.0 if norm is None else norm.eps,
            ROWS=rows,
            INPUTS=inputs,
            OUTPUTS=outputs,
            GATED=gated,
            BLOCK_IN=next_power_of_2(inputs),
            BLOCK_OUT=block,
        )
        return out

    def plan_attention(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> AttentionPlan:
        """Plan attention by a kernel that reads the KV cache only up to each row's position."""
        return _CachedAttention(config, start)

    def sample(self, logits: Tensor, noise: Tensor, filters: LogitFilters) -> Tensor:
        """Sample with one kernel, or with plain torch if any row uses top-p."""
        if filters.has_top_p:
            return super().sample(logits, noise, filters)
        rows, size = logits.shape
        ids = logits.new_empty(rows, dtype=torch.long)
        kernels.sample[(rows,)](
            logits.contiguous(),
            noise,
            filters.temperature,
            filters.last_rank,
            ids,
            noise.stride(0),
            SIZE=size,
            BITS=8 * logits.element_size(),
            BLOCK=next_power_of_2(size),
        )
        return ids


@dataclass(frozen=True)
class _CachedAttention:
    config: TransformerConfig
    start: Tensor | int

    def attend(self, qkv: Tensor, norms: HeadNorms, layer_kv: Tensor | None) -> Tensor:
        assert layer_kv is not None
        config = self.config
        rows, tokens, _ = qkv.shape
        # The talker gives a position for each row. Its KV cache is long, so programs share it out.
        long = isinstance(self.start, Tensor)
        parts = _LONG_CACHE_PARTS if long else 1
        heads = rows * tokens * config.heads
        out = qkv.new_empty(rows, tokens, config.heads * config.head_dim)
        mixed = qkv.new_empty(heads, parts, config.head_dim, dtype=torch.float32) if long else out
        weights = qkv.new_empty(heads, parts, dtype=torch.float32) if long else None
        kernels.attend[(rows * tokens, config.heads, parts)](
            qkv,
            norms[0].weight,
            norms[1].weight,
            rotary_frequencies(config, qkv.device),
            layer_kv,
            mixed,
            weights,
            self.start if long else None,
            0 if long else self.start,
            layer_kv.stride(1),
            config.norm_eps,
            TOKENS=tokens,
            HEADS=config.heads,
            KV_HEADS=config.kv_heads,
            DIM=config.head_dim,
            PARTS=parts,
            BLOCK=32 if long else 16,
        )
        if long:
            kernels.merge_parts[(heads,)](
                mixed, weights, out, DIM=config.head_dim, PARTS=parts, num_warps=1
            )
        return out
