"""These are Whisper's encoder and decoder.

The ones in `transformers` take seconds to import, encode 30 s however short a clip is, and return
the attention of either every head or none.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

KV = tuple[Tensor, Tensor]  # one layer's keys and values, each [1, head, position, dim]
_WHOLE_PADDING = 25  # positions after the audio that are all computed
_THINNING = 16


@dataclass(frozen=True)
class WhisperConfig:
    """These sizes have the names that a checkpoint's config.json gives them."""

    d_model: int
    num_mel_bins: int
    vocab_size: int
    encoder_layers: int
    encoder_attention_heads: int
    encoder_ffn_dim: int
    decoder_layers: int
    decoder_attention_heads: int
    decoder_ffn_dim: int
    max_source_positions: int
    max_target_positions: int


class Encoded(NamedTuple):
    """This is the encoder's output, with the log of how many positions each vector stands for."""

    states: Tensor  # [position, width]
    bias: Tensor  # [1, position]


class DecoderState(NamedTuple):
    """This holds the decoder's KV caches for one window of audio."""

    audio: list[KV]
    bias: Tensor
    text: Tensor  # [layer, 2, 1, head, token, dim]


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj = nn.Linear(width, width)
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj = nn.Linear(width, width)
        self.out_proj = nn.Linear(width, width)

    def queries(self, x: Tensor) -> Tensor:
        return self._split(self.q_proj(x))

    def keys_and_values(self, x: Tensor) -> KV:
        return self._split(self.k_proj(x)), self._split(self.v_proj(x))

    def forward(self, queries: Tensor, kv: KV, mask: Tensor | None = None) -> Tensor:
        mixed = F.scaled_dot_product_attention(queries, *kv, attn_mask=mask)
        return self.out_proj(mixed[0].transpose(0, 1).flatten(1))

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.heads, -1)).transpose(0, 1)[None]


class _Layer(nn.Module):
    def __init__(self, width: int, heads: int, inner: int, crosses: bool) -> None:
        super().__init__()
        self.self_attn_layer_norm = nn.LayerNorm(width)
        self.self_attn = _Attention(width, heads)
        if crosses:
            self.encoder_attn_layer_norm = nn.LayerNorm(width)
            self.encoder_attn = _Attention(width, heads)
        self.final_layer_norm = nn.LayerNorm(width)
        self.fc1 = nn.Linear(width, inner)
        self.fc2 = nn.Linear(inner, width)

    def feed_forward(self, x: Tensor) -> Tensor:
        return self.fc2(F.gelu(self.fc1(self.final_layer_norm(x))))


class Encoder(nn.Module):
    """The encoder turns a 30 s log-mel spectrogram into one vector for every 20 ms."""

    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        width = config.d_model
        self.conv1 = nn.Conv1d(config.num_mel_bins, width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = _table(config.max_source_positions, width)
        self.layers = _layers(
            config.encoder_layers, width, config.encoder_attention_heads, config.encoder_ffn_dim
        )
        self.layer_norm = nn.LayerNorm(width)

    def embed(self, mel: Tensor, frames: int, thin: bool) -> Encoded:
        """Return the first layer's input for [band, time], whose first `frames` positions sound.

        Whisper needs the padding after a short clip, but its positions are much alike. With `thin`,
        one in `_THINNING` is computed, and attention counts it that many times.
        """
        count = len(self.embed_positions.weight)
        whole = min(frames + _WHOLE_PADDING, count) if thin else count
        positions = torch.tensor([*range(whole), *range(count - 1, whole, -_THINNING)])
        # The convolutions give one vector all through the padding, and another at its very end.
        x = F.gelu(self.conv2(F.gelu(self.conv1(mel[:, : 2 * whole + 4])))).T
        sources = torch.where(positions == count - 1, len(x) - 1, positions.clamp(max=len(x) - 2))
        x = x[sources] + self.embed_positions.weight[positions]
        bias = x.new_zeros(1, len(x))
        bias[:, whole:] = math.log(_THINNING)
        return Encoded(x, bias)

    def step(self, number: int, encoded: Encoded) -> Encoded:
        """Apply one layer, so that other work can use the device between two."""
        x, bias = encoded
        layer = self.layers[number]
        normed = layer.self_attn_layer_norm(x)
        attention = layer.self_attn
        x = x + attention(attention.queries(normed), attention.keys_and_values(normed), bias)
        x = x + layer.feed_forward(x)
        return Encoded(self.layer_norm(x) if layer is self.layers[-1] else x, bias)


class Decoder(nn.Module):
    """The decoder predicts each next token from the earlier ones and the encoded audio."""

    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        width = config.d_model
        self.heads = config.decoder_attention_heads
        self.embed_tokens = _table(config.vocab_size, width)
        self.embed_positions = _table(config.max_target_positions, width)
        self.layers = _layers(
            config.decoder_layers, width, self.heads, config.decoder_ffn_dim, crosses=True
        )
        self.layer_norm = nn.LayerNorm(width)

    def start(self, encoded: Encoded) -> DecoderState:
        """Project the audio's keys and values, and make an empty KV cache for the text."""
        positions = self.embed_positions.weight
        states = encoded.states.to(positions)
        audio = [layer.encoder_attn.keys_and_values(states) for layer in self.layers]
        shape = len(self.layers), 2, 1, self.heads, len(positions), states.shape[1] // self.heads
        return DecoderState(
            [(keys.contiguous(), values.contiguous()) for keys, values in audio],
            encoded.bias.to(positions),
            positions.new_empty(shape),
        )

    def forward(
        self, ids: Tensor, start: int, state: DecoderState, heads: Sequence[Sequence[int]]
    ) -> tuple[Tensor, Tensor]:
        """Read tokens from position `start`, and return their logits.

        The second result has the cross-attention scores of `heads`, which are pairs of a layer
        and a head, as [token, head, position].
        """
        stop = start + len(ids)
        x = self.embed_tokens(ids) + self.embed_positions.weight[start:stop]
        positions = torch.arange(stop, device=ids.device)
        causal = positions[start:, None] >= positions
        scores = []
        for number, layer in enumerate(self.layers):
            normed = layer.self_attn_layer_norm(x)
            keys, values = state.text[number, ..., :stop, :]
            keys[:, :, start:], values[:, :, start:] = layer.self_attn.keys_and_values(normed)
            x = x + layer.self_attn(layer.self_attn.queries(normed), (keys, values), causal)
            queries = layer.encoder_attn.queries(layer.encoder_attn_layer_norm(x))
            audio = state.audio[number]
            x = x + layer.encoder_attn(queries, audio, state.bias)
            x = x + layer.feed_forward(x)
            for head in (head for at, head in heads if at == number):
                products = queries[0, head].float() @ audio[0][0, head].float().T
                scores.append(products * queries.shape[-1] ** -0.5)
        logits = F.linear(self.layer_norm(x), self.embed_tokens.weight)
        return logits.float(), torch.stack(scores, dim=1)


class WhisperNetwork(nn.Module):
    """This holds both halves, under the names that their checkpoint uses."""

    stored_as: ClassVar = {"encoder.": "model.encoder.", "decoder.": "model.decoder."}

    def __init__(self, config: WhisperConfig) -> None:
        super().__init__()
        self.encoder = Encoder(config)
        self.decoder = Decoder(config)


def _layers(count: int, width: int, heads: int, inner: int, crosses: bool = False) -> Any:
    return nn.ModuleList(_Layer(width, heads, inner, crosses) for _ in range(count))


def _table(rows: int, width: int) -> nn.Embedding:
    """Make an embedding without initialising it, which on the meta device imports much of torch."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width))
