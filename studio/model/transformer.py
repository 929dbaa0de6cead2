"""One transformer serves the talker, the code predictor and the codecs."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studio.model.config import TransformerConfig
from studio.model.kv_cache import KVCache
from studio.model.operations import PLAIN, AttentionPlan, HeadNorms, Operations
from studio.model.weights import FusedLinear


class Attention(nn.Module):
    """This holds the weights of grouped-query attention, which `Block` applies."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        queries, keys = config.heads * config.head_dim, config.kv_heads * config.head_dim
        self.qkv = FusedLinear(config.width, q_proj=queries, k_proj=keys, v_proj=keys)
        self.o_proj = nn.Linear(queries, config.width, bias=False)
        self.q_norm, self.k_norm = (
            nn.RMSNorm(config.head_dim, config.norm_eps) if config.qk_norm else nn.Identity()
            for _ in range(2)
        )

    @property
    def norms(self) -> HeadNorms:
        """These are the per-head norms of the queries and of the keys."""
        return self.q_norm, self.k_norm


class GatedMLP(nn.Module):
    """This is a SwiGLU MLP, with its gate and up projections fused into one product."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.gate_up = FusedLinear(width, gate_proj=inner, up_proj=inner)
        self.down_proj = nn.Linear(inner, width, bias=False)

    def project_up(self, x: Tensor, norm: nn.Module, ops: Operations) -> Tensor:
        """Return the gated inner activations of the normalised input."""
        return ops.project(x, self.gate_up, norm, gated=True)

    @property
    def down(self) -> nn.Linear:
        """This is the down projection, which the residual applies."""
        return self.down_proj


class GeluMLP(nn.Module):
    """This is Mimi's ungated MLP."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.fc1 = nn.Linear(width, inner, bias=False)
        self.fc2 = nn.Linear(inner, width, bias=False)

    def project_up(self, x: Tensor, norm: nn.Module, ops: Operations) -> Tensor:
        """Return the GELU inner activations of the normalised input."""
        return F.gelu(ops.project(x, self.fc1, norm))

    @property
    def down(self) -> nn.Linear:
        """This is the down projection, which the residual applies."""
        return self.fc2


class Residual(nn.Module):
    """A residual applies a branch's last projection, so that a kernel can fuse the addition."""

    def forward(self, x: Tensor, branch: Tensor, linear: nn.Linear, ops: Operations) -> Tensor:
        """Return `x` plus the projected branch."""
        return ops.project(branch, linear, onto=x)


class ScaledResidual(nn.Module):
    """This residual has a learned scale for each channel (LayerScale)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor, branch: Tensor, linear: nn.Linear, ops: Operations) -> Tensor:
        """Return `x` plus the projected and scaled branch."""
        return x + ops.project(branch, linear) * self.scale


class Block(nn.Module):
    """A block is pre-norm self-attention followed by a pre-norm MLP."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        norm = nn.LayerNorm if config.classic else nn.RMSNorm
        self.input_layernorm = norm(config.width, config.norm_eps)
        self.self_attn = Attention(config)
        self.post_attention_layernorm = norm(config.width, config.norm_eps)
        self.mlp = (GeluMLP if config.classic else GatedMLP)(config.width, config.mlp_width)
        self.self_attn_layer_scale, self.mlp_layer_scale = (
            ScaledResidual(config.width) if config.layer_scale else Residual() for _ in range(2)
        )

    def forward(
        self, x: Tensor, plan: AttentionPlan, layer_kv: Tensor | None, ops: Operations
    ) -> Tensor:
        """Transform [batch, time, width]. `layer_kv` is this layer's part of the KV cache."""
        attention = self.self_attn
        qkv = ops.project(x, attention.qkv, self.input_layernorm)
        mixed = plan.attend(qkv, attention.norms, layer_kv)
        x = self.self_attn_layer_scale(x, mixed, attention.o_proj, ops)
        inner = self.mlp.project_up(x, self.post_attention_layernorm, ops)
        return self.mlp_layer_scale(x, inner, self.mlp.down, ops)


class Transformer(nn.Module):
    """This is a decoder-only transformer with rotary positions (RoPE)."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.Identity() if config.classic else nn.RMSNorm(config.width, config.norm_eps)

    def new_kv_cache(self, batch: int, slots: int, dtype: torch.dtype | None = None) -> KVCache:
        """Return a zeroed KV cache on this network's device and, by default, in its dtype."""
        config = self.config
        shape = (config.layers, batch, 2 * config.kv_heads, slots, config.head_dim)
        return KVCache(next(self.parameters()).new_zeros(shape, dtype=dtype))

    def forward(
        self,
        x: Tensor,
        start: Tensor | int = 0,
        kv_cache: KVCache | None = None,
        ops: Operations = PLAIN,
        head: nn.Linear | None = None,
    ) -> Tensor:
        """Return the hidden states of [batch, time, width] inputs, and update the KV cache.

        `start` is the first input's position, as a number or as [batch, 1]. With a `head`, return
        the last position's logits instead.
        """
        plan = ops.plan_attention(self.config, x, start, 0 if kv_cache is None else kv_cache.slots)
        x = ops.run_blocks(self.layers, x, plan, kv_cache)
        return self.norm(x) if head is None else ops.project(x[:, -1], head, self.norm)
