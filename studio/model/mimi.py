"""Mimi is the codec of `mini`, and its encoder is also that of Qwen's codec."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from studio.audio import FRAME_SAMPLES
from studio.model.config import Json, TransformerConfig, read_transformer
from studio.model.quantizer import SplitQuantizer
from studio.model.streaming import (
    CausalConv,
    CausalUpsample,
    Chain,
    Nested,
    StreamState,
    steps_remembered,
)
from studio.model.transformer import Transformer

_ENCODED_SAMPLES = 20 * FRAME_SAMPLES  # at a time, so that the convolutions fit a CPU's cache


def _transformer_config(config: Json) -> TransformerConfig:
    return replace(read_transformer(config), layer_scale=True, classic=True)


def _residual_blocks(config: Json, channels: int) -> list[nn.Module]:
    inner = channels // config["compress"]
    kernel = config["residual_kernel_size"]
    return [
        Nested(
            [
                nn.ELU(),
                CausalConv(channels, inner, kernel, dilation=config["dilation_growth_rate"] ** n),
                nn.ELU(inplace=True),
                CausalConv(inner, channels, 1),
            ],
            residual=True,
        )
        for n in range(config["num_residual_layers"])
    ]


class MimiEncoder(nn.Module):
    """The encoder runs strided convolutions, a transformer and a residual quantiser."""

    stored_as: ClassVar = {
        "convs.": "encoder.layers.",
        ".semantic.": ".semantic_residual_vector_quantizer.",
        ".acoustic.": ".acoustic_residual_vector_quantizer.",
    }

    def __init__(self, config: Json, windowed: bool) -> None:
        super().__init__()
        channels = config["num_filters"]
        width = config["hidden_size"]
        self.convs = Chain([CausalConv(1, channels, config["kernel_size"])])
        for ratio in reversed(config["upsampling_ratios"]):
            self.convs.extend(_residual_blocks(config, channels))
            self.convs.extend([nn.ELU(True), CausalConv(channels, 2 * channels, 2 * ratio, ratio)])
            channels *= 2
        self.convs.extend([nn.ELU(True), CausalConv(channels, width, config["last_kernel_size"])])
        shape = _transformer_config(config)
        self.encoder_transformer = Transformer(shape if windowed else replace(shape, window=None))
        self.downsample = CausalConv(width, width, 4, stride=2, bias=False)
        self.quantizer = SplitQuantizer(
            config.get("num_quantizers", 32),  # Mimi's own config leaves it out
            config["codebook_size"],
            config["codebook_dim"],
            width,
            flagged=True,
        )

    def encode(self, audio: Tensor, codebooks: int) -> Tensor:
        """Encode [batch, sample] as [batch, frame, codebook]. A last partial frame counts."""
        state = StreamState()
        pieces = audio[..., None].split(_ENCODED_SAMPLES, dim=1)
        x = torch.cat([self.convs(piece, state) for piece in pieces], dim=1)
        x = self.encoder_transformer(x).float()
        # The last convolution pads by repeating its edges, where the others use zeros.
        edge = StreamState({self.downsample: x[:, :1].expand(-1, self.downsample.history, -1)})
        if x.shape[1] % 2:
            x = torch.cat([x, x[:, -1:]], dim=1)
        return self.quantizer.encode(self.downsample(x, edge), codebooks)


class Mimi(MimiEncoder):
    """Mimi adds a streaming decoder that mirrors its encoder."""

    stored_as: ClassVar = {"deconvs.": "decoder.layers.", **MimiEncoder.stored_as}

    def __init__(self, config: Json) -> None:
        super().__init__(config, windowed=True)
        width = config["hidden_size"]
        channels = config["num_filters"] * 2 ** len(config["upsampling_ratios"])
        self.upsample = CausalUpsample(width, width, 4, 2, config["upsample_groups"], bias=False)
        self.decoder_transformer = Transformer(_transformer_config(config))
        self.deconvs = Chain([CausalConv(width, channels, config["kernel_size"])])
        for ratio in config["upsampling_ratios"]:
            upsample = CausalUpsample(channels, channels // 2, 2 * ratio, ratio)
            channels //= 2
            self.deconvs.extend([nn.ELU(True), upsample, *_residual_blocks(config, channels)])
        self.deconvs.extend([nn.ELU(True), CausalConv(channels, 1, config["last_kernel_size"])])

    def synthesis_layers(self) -> list[nn.Module]:
        """Return the layers after the quantiser, which may run in a lower precision."""
        return [self.upsample, self.decoder_transformer, self.deconvs]

    @property
    def frames_remembered(self) -> int:
        """The state of the layers after `latents` depends on only this many of the last frames."""
        return -(-steps_remembered(self.deconvs) // self.upsample.conv.stride[0])

    def latents(self, codes: Tensor, state: StreamState) -> Tensor:
        """Run [batch, frame, codebook] as far as the transformer's output, and advance `state`."""
        x = self.upsample(self.quantizer.decode(codes).to(self.upsample.conv.weight.dtype), state)
        return state.attend(self.decoder_transformer, x)

    def decode(self, codes: Tensor, state: StreamState) -> Tensor:
        """Decode [batch, frame, codebook] to [batch, sample], and advance `state`."""
        return self.deconvs(self.latents(codes, state), state)[..., 0]
