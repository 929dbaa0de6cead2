"""Qwen3-TTS-Tokenizer-12Hz pairs Mimi's encoder with a decoder of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studio.model.config import Json, read_transformer
from studio.model.mimi import MimiEncoder
from studio.model.quantizer import SplitQuantizer
from studio.model.streaming import (
    CausalConv,
    CausalUpsample,
    Chain,
    Nested,
    Stateful,
    StreamState,
    steps_remembered,
)
from studio.model.transformer import Transformer


class Snake(nn.Module):
    """The Snake activation is x + sin²(ax) / b, with a and b stored as logarithms."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(channels))
        self.beta = nn.Parameter(torch.zeros(channels))

    def frequencies_and_depths(self) -> tuple[Tensor, Tensor]:
        """Return each channel's a and b."""
        return self.alpha.exp(), self.beta.exp() + 1e-9

    def forward(self, x: Tensor) -> Tensor:
        """Apply the activation, with its own a and b for each channel."""
        frequencies, depths = self.frequencies_and_depths()
        return torch.addcdiv(x, (x * frequencies).sin_().square_(), depths)


class ResidualUnit(Stateful):
    """A residual unit is a dilated and a pointwise convolution, each after a Snake."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.act1 = Snake(channels)
        self.conv1 = CausalConv(channels, channels, 7, dilation=dilation)
        self.act2 = Snake(channels)
        self.conv2 = CausalConv(channels, channels, 1)

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Add the unit's output to its [batch, time, channel] input."""
        return x + self.conv2(self.act2(self.conv1(self.act1(x), state)), state)


class ConvNeXt(Stateful):
    """A ConvNeXt block is a causal depthwise convolution followed by an MLP."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.dwconv = CausalConv(channels, channels, 7, groups=channels)
        self.norm = nn.LayerNorm(channels, eps=1e-6)
        self.pwconv1 = nn.Linear(channels, 4 * channels)
        self.pwconv2 = nn.Linear(4 * channels, channels)
        self.gamma = nn.Parameter(torch.ones(channels))

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Add the block's scaled output to its [batch, time, channel] input."""
        return x + self.gamma * self.pwconv2(F.gelu(self.pwconv1(self.norm(self.dwconv(x, state)))))


class LatentTransformer(Stateful):
    """This sliding-window transformer runs on the latents before they are upsampled."""

    stored_as: ClassVar = {"transformer.": ""}

    def __init__(self, config: Json) -> None:
        super().__init__()
        self.input_proj = nn.Linear(config["latent_dim"], config["hidden_size"])
        self.transformer = Transformer(replace(read_transformer(config), layer_scale=True))
        self.output_proj = nn.Linear(config["hidden_size"], config["latent_dim"])

    def forward(self, x: Tensor, state: StreamState) -> Tensor:
        """Transform the next [batch, frame, latent] chunk, using the KV cache in `state`."""
        return self.output_proj(state.attend(self.transformer, self.input_proj(x)))


class Decoder(nn.Module):
    """The decoder holds the layers from codes to audio, which `QwenCodec.decode` runs."""

    stored_as: ClassVar = {
        ".semantic.": ".rvq_first.",
        ".acoustic.": ".rvq_rest.",
        "rvq_first.layers.": "rvq_first.vq.layers.",
        "rvq_rest.layers.": "rvq_rest.vq.layers.",
        ".codebook.": "._codebook.",
        ".embed_sum": ".embedding_sum",
    }

    def __init__(self, config: Json) -> None:
        super().__init__()
        width, latent, channels = (config[k] for k in ("codebook_dim", "latent_dim", "decoder_dim"))
        self.quantizer = SplitQuantizer(
            config["num_quantizers"], config["codebook_size"], width // 2, width, flagged=False
        )
        self.pre_conv = CausalConv(width, latent, 3)
        self.pre_transformer = LatentTransformer(config)
        self.upsample = Chain(
            Chain([CausalUpsample(latent, latent, ratio, ratio), ConvNeXt(latent)])
            for ratio in config["upsampling_ratios"]
        )
        self.decoder = Chain([CausalConv(latent, channels, 7)])
        for rate in config["upsample_rates"]:
            upsample = [Snake(channels), CausalUpsample(channels, channels // 2, 2 * rate, rate)]
            channels //= 2
            self.decoder.append(
                Nested([*upsample, *(ResidualUnit(channels, d) for d in (1, 3, 9))])
            )
        self.decoder.extend([Snake(channels), CausalConv(channels, 1, 7)])


class QwenCodec(nn.Module):
    """This is the codec of the released checkpoints."""

    def __init__(self, config: Json) -> None:
        super().__init__()
        # The official encoder attends to the whole clip, whatever window its config names.
        self.encoder = MimiEncoder(config["encoder_config"], windowed=False)
        self.decoder = Decoder(config["decoder_config"])

    @property
    def quantizer(self) -> SplitQuantizer:
        """The decoder's quantiser sets the codes that can be decoded."""
        return self.decoder.quantizer

    def encode(self, audio: Tensor, codebooks: int) -> Tensor:
        """Encode [batch, sample] as [batch, frame, codebook]."""
        return self.encoder.encode(audio, codebooks)

    def synthesis_layers(self) -> list[nn.Module]:
        """Return the layers after the quantiser, which may run in a lower precision."""
        decoder = self.decoder
        return [decoder.pre_conv, decoder.pre_transformer, decoder.upsample, decoder.decoder]

    @property
    def frames_remembered(self) -> int:
        """The state of the layers after `latents` depends on only this many of the last frames."""
        return steps_remembered(self.decoder.upsample, self.decoder.decoder)

    def latents(self, codes: Tensor, state: StreamState) -> Tensor:
        """Run [batch, frame, codebook] as far as the transformer's output, and advance `state`."""
        x = self.quantizer.decode(codes).to(next(self.decoder.upsample.parameters()).dtype)
        return self.decoder.pre_transformer(self.decoder.pre_conv(x, state), state)

    def decode(self, codes: Tensor, state: StreamState) -> Tensor:
        """Decode [batch, frame, codebook] to [batch, sample], and advance `state`."""
        x = self.decoder.upsample(self.latents(codes, state), state)
        return self.decoder.decoder(x, state)[..., 0]
