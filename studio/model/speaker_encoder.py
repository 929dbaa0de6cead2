"""The speaker encoder is an ECAPA-TDNN, which turns a log-mel spectrogram into an x-vector."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from studio.audio import SAMPLE_RATE
from studio.model.config import SpeakerEncoderConfig

_FFT_SIZE, _HOP = 1024, 256


def log_mel(audio: Tensor, bands: int) -> Tensor:
    """Turn [batch, sample] audio into a [batch, band, time] log-mel spectrogram."""
    edge = (_FFT_SIZE - _HOP) // 2
    window = torch.hann_window(_FFT_SIZE, device=audio.device)
    padded = F.pad(audio, (edge, edge), mode="reflect")
    spectrum = padded.stft(_FFT_SIZE, _HOP, window=window, center=False, return_complex=True)
    magnitude = (spectrum.real**2 + spectrum.imag**2 + 1e-9).sqrt()
    filters = mel_filters(bands, SAMPLE_RATE, _FFT_SIZE).to(magnitude)
    return (filters @ magnitude).clamp(min=1e-5).log()


def mel_filters(bands: int, rate: int, fft_size: int) -> Tensor:
    """Return Slaney's equal-area filters, which are linear below 1 kHz and logarithmic above."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(rate / 2 / 1000) / log_step, bands + 2)
    hertz = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp(log_step * (mels - 15)))
    bins = np.fft.rfftfreq(fft_size, 1 / rate)
    corners = np.lib.stride_tricks.sliding_window_view(hertz, 3)
    triangles = [np.interp(bins, corner, [0, 2 / (corner[2] - corner[0]), 0]) for corner in corners]
    return torch.from_numpy(np.stack(triangles)).float()


class TimeDelay(nn.Module):
    """A time-delay (TDNN) layer is a dilated convolution and a ReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv1d(
            inputs, outputs, kernel, dilation=dilation, padding="same", padding_mode="reflect"
        )

    def forward(self, x: Tensor) -> Tensor:
        """Convolve [batch, channel, time], keeping its length by reflecting the edges."""
        return self.conv(x).relu()


class Res2Net(nn.Module):
    """A Res2Net block convolves groups of channels in turn, each with the last one's output."""

    def __init__(self, channels: int, scale: int, kernel: int, dilation: int) -> None:
        super().__init__()
        part = channels // scale
        self.blocks = nn.ModuleList(
            TimeDelay(part, part, kernel, dilation) for _ in range(scale - 1)
        )

    def forward(self, x: Tensor) -> Tensor:
        """Transform [batch, channel, time], leaving the first group of channels unchanged."""
        untouched, *parts = x.chunk(len(self.blocks) + 1, dim=1)
        outputs: list[Tensor] = []
        for block, part in zip(self.blocks, parts, strict=True):
            outputs.append(block(part + outputs[-1] if outputs else part))
        return torch.cat([untouched, *outputs], dim=1)


class SqueezeExcite(nn.Module):
    """Squeeze-and-excitation gates each channel by the whole recording's mean."""

    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(channels, inner, 1)
        self.conv2 = nn.Conv1d(inner, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Scale each channel of [batch, channel, time] by a factor between 0 and 1."""
        return x * self.conv2(self.conv1(x.mean(-1, keepdim=True)).relu()).sigmoid()


class EcapaBlock(nn.Module):
    """This is ECAPA's SE-Res2Net block."""

    def __init__(self, config: SpeakerEncoderConfig, index: int) -> None:
        super().__init__()
        channels = config.enc_channels[index]
        kernel, dilation = config.enc_kernel_sizes[index], config.enc_dilations[index]
        self.tdnn1 = TimeDelay(config.enc_channels[index - 1], channels)
        self.res2net_block = Res2Net(channels, config.enc_res2net_scale, kernel, dilation)
        self.tdnn2 = TimeDelay(channels, channels)
        self.se_block = SqueezeExcite(channels, config.enc_se_channels)

    def forward(self, x: Tensor) -> Tensor:
        """Add the block's output to its [batch, channel, time] input."""
        return x + self.se_block(self.tdnn2(self.res2net_block(self.tdnn1(x))))


class AttentivePooling(nn.Module):
    """Attentive statistics pooling takes a weighted mean and deviation over time."""

    def __init__(self, channels: int, inner: int) -> None:
        super().__init__()
        self.tdnn = TimeDelay(3 * channels, inner)
        self.conv = nn.Conv1d(inner, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Pool [batch, channel, time] to [batch, 2 * channel, 1]."""
        overall = _mean_and_deviation(x, 1 / x.shape[-1]).expand(-1, -1, x.shape[-1])
        scores = self.conv(self.tdnn(torch.cat([x, overall], dim=1)).tanh())
        return _mean_and_deviation(x, scores.softmax(-1))


def _mean_and_deviation(x: Tensor, weights: Tensor | float) -> Tensor:
    mean = (weights * x).sum(-1, keepdim=True)
    variance = (weights * (x - mean) ** 2).sum(-1, keepdim=True)
    return torch.cat([mean, variance.clamp(min=1e-12).sqrt()], dim=1)


class SpeakerEncoder(nn.Module):
    """The encoder pools the outputs of all its ECAPA blocks into one speaker embedding."""

    def __init__(self, config: SpeakerEncoderConfig) -> None:
        super().__init__()
        self.bands = config.mel_dim
        channels = config.enc_channels
        kernels, dilations = config.enc_kernel_sizes, config.enc_dilations
        self.blocks = nn.ModuleList([TimeDelay(self.bands, channels[0], kernels[0], dilations[0])])
        self.blocks.extend(EcapaBlock(config, index) for index in range(1, len(channels) - 1))
        self.mfa = TimeDelay(channels[-1], channels[-1], kernels[-1], dilations[-1])
        self.asp = AttentivePooling(channels[-1], config.enc_attention_channels)
        self.fc = nn.Conv1d(2 * channels[-1], config.enc_dim, 1)

    def forward(self, mel: Tensor) -> Tensor:
        """Turn a [batch, band, time] log-mel spectrogram into [batch, width] x-vectors."""
        levels = [mel]
        for block in self.blocks:
            levels.append(block(levels[-1]))
        return self.fc(self.asp(self.mfa(torch.cat(levels[2:], dim=1))))[..., 0]

    def embed(self, audio: Tensor) -> Tensor:
        """Turn [batch, sample] audio into [batch, width] x-vectors."""
        return self(log_mel(audio, self.bands))
