"""A frame spends its time in projection, attention and sampling, which are here in plain torch.

The networks are written in terms of these operations, so a backend can swap each for one kernel.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studio.model.config import TransformerConfig
from studio.model.kv_cache import KVCache

HeadNorms = tuple[nn.Module, nn.Module]  # of queries, and of keys


class AttentionPlan(Protocol):
    """A plan is made once for a forward pass, and then serves every layer's attention."""

    def attend(self, qkv: Tensor, norms: HeadNorms, layer_kv: Tensor | None) -> Tensor:
        """Write the new keys and values into one layer's KV cache, and attend over it."""


class Operations:
    """These operations run on any device. The int8 and Triton backends override them."""

    kv_cache_dtype: torch.dtype | None = None  # by default, that of the network

    def project(
        self,
        x: Tensor,
        linear: nn.Linear,
        norm: nn.Module | None = None,
        gated: bool = False,
        onto: Tensor | None = None,
    ) -> Tensor:
        """Apply a linear layer, with an optional norm before it and a SiLU gate after it.

        `onto` is a residual, which is added to the result.
        """
        y = linear(x if norm is None else norm(x))
        if gated:
            gate, up = y.chunk(2, dim=-1)
            y = F.silu(gate) * up
        return y if onto is None else onto + y

    def plan_attention(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> AttentionPlan:
        """Plan attention for tokens from `start` on, over `span` KV-cache slots (0 for none)."""
        return PlainAttentionPlan(config, x, start, span)

    def run_blocks(
        self, blocks: nn.ModuleList, x: Tensor, plan: AttentionPlan, kv_cache: KVCache | None
    ) -> Tensor:
        """Apply a transformer's blocks in order, each with its layer of the KV cache."""
        for layer, block in enumerate(blocks):
            x = block(x, plan, None if kv_cache is None else kv_cache.tensor[layer], self)
        return x

    def kv_cache_view(self, kv_cache: KVCache, filled: int) -> KVCache:
        """Return the part of a KV cache to attend over, given how many slots are filled."""
        return kv_cache.prefix(filled)

    def sample(self, logits: Tensor, noise: Tensor, filters: LogitFilters) -> Tensor:
        """Sample each row's id by Gumbel-max, after temperature, top-k and top-p."""
        return (filters.top_k_top_p(logits.float() / filters.temperature) + noise).argmax(-1)


PLAIN = Operations()


class PlainAttentionPlan:
    """This plain-torch attention plan holds the rotary angles, cache slots and causal mask."""

    def __init__(
        self, config: TransformerConfig, x: Tensor, start: Tensor | int, span: int
    ) -> None:
        self._config = config
        positions = start + torch.arange(x.shape[1], device=x.device)[None]
        angles = positions[:, None, :, None] * rotary_frequencies(config, x.device)
        cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
        self._cos, self._sin = torch.cat([cos, cos], dim=-1), torch.cat([-sin, sin], dim=-1)

        held = positions
        if span:
            shape = (len(x), 2 * config.kv_heads, -1, config.head_dim)
            self._slots = (positions % span)[:, None, :, None].expand(shape)
            newest = positions[:, -1:]
            held = newest - (newest - torch.arange(span, device=x.device)) % span
        self._visible = None  # plain causal attention, among the new tokens alone
        if isinstance(start, Tensor) or start or config.window:
            held = held[:, None, None, :]
            age = positions[:, None, :, None] - held
            self._visible = (held >= 0) & (age >= 0)
            if config.window:
                self._visible &= age < config.window

    def heads(self, qkv: Tensor, norms: HeadNorms) -> tuple[Tensor, Tensor, Tensor]:
        """Return rotated queries and keys, and values, each [batch, head, time, head_dim]."""
        config = self._config
        heads = qkv.unflatten(-1, (-1, config.head_dim)).transpose(1, 2)
        q, k, v = heads.split([config.heads, config.kv_heads, config.kv_heads], dim=1)
        return self._rotate(norms[0](q)), self._rotate(norms[1](k)), v

    def attend(self, qkv: Tensor, norms: HeadNorms, layer_kv: Tensor | None) -> Tensor:
        """Attend over the new tokens and the layer's KV cache, if any, which they join."""
        q, k, v = self.heads(qkv, norms)
        if layer_kv is not None:
            layer_kv.scatter_(2, self._slots, torch.cat([k, v], dim=1))
            if self._visible is not None:
                k, v = layer_kv.chunk(2, dim=1)
        return _grouped_attention(q, k, v, self._visible).transpose(1, 2).flatten(2)

    def _rotate(self, x: Tensor) -> Tensor:
        return torch.addcmul(x * self._cos, x.roll(x.shape[-1] // 2, -1), self._sin)


def _grouped_attention(q: Tensor, k: Tensor, v: Tensor, visible: Tensor | None) -> Tensor:
    """Run grouped-query attention, which is causal if there is no mask.

    With `enable_gqa`, a mask or float32 sends CUDA to the unfused math kernel. With equal head
    counts, it takes the memory-efficient one.
    """
    group = q.shape[1] // k.shape[1]
    if visible is not None and q.shape[2] == 1:
        # A group's heads pass as that many tokens of one head, so the KV cache is not copied.
        tokens = q.reshape(len(q), -1, group, q.shape[-1])
        return F.scaled_dot_product_attention(tokens, k, v, visible).reshape(q.shape)
    if group > 1:
        k, v = k.repeat_interleave(group, dim=1), v.repeat_interleave(group, dim=1)
    return F.scaled_dot_product_attention(q, k, v, visible, is_causal=visible is None)


@cache
def rotary_frequencies(config: TransformerConfig, device: torch.device) -> Tensor:
    """Return RoPE's [head_dim / 2] frequencies, computed on the CPU so that devices agree."""
    exponents = torch.arange(0, config.head_dim, 2, device="cpu") / config.head_dim
    return (1.0 / config.rope_base**exponents).to(device)


class LogitFilters(nn.Module):
    """The filters hold a temperature, a top-k and a top-p for each row."""

    def __init__(self, settings: Sequence[tuple[float, int, float]], size: int) -> None:
        super().__init__()
        temperature, top_k, top_p = zip(*settings, strict=True)
        kept = [min(k or size, size) for k in top_k]
        self.most_kept = max(kept)
        self.has_top_p = min(top_p) < 1
        self.temperature = column(temperature, torch.float32)
        self.last_rank = column([count - 1 for count in kept], torch.long)
        self.top_p = column(top_p, torch.float32)

    def top_k_top_p(self, scaled: Tensor) -> Tensor:
        """Set to minus infinity the temperature-scaled logits that top-k or top-p removes."""
        threshold = scaled.topk(self.most_kept).values.gather(-1, self.last_rank)
        kept = scaled.masked_fill(scaled < threshold, -torch.inf)  # ties stay, as in qwen-tts
        if not self.has_top_p:
            return kept
        rising, order = kept.sort()
        in_tail = rising.softmax(-1).cumsum(-1) <= 1 - self.top_p
        return kept.masked_fill(in_tail.scatter(-1, order, in_tail), -torch.inf)


def column(values: Sequence[float], dtype: torch.dtype) -> Tensor:
    """Return a [row, 1] module buffer with one value for each row."""
    return nn.Buffer(torch.tensor(values, dtype=dtype)[:, None])
