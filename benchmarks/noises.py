"""The steady noises of real rooms and wiring, made from a seed."""

from __future__ import annotations

import numpy as np

from studio.audio import SAMPLE_RATE, Samples, amplitude

NOISES = ("white", "pink", "fan", "hum", "buzz", "dc")
_DC_OFFSET = 0.02


def with_noise(audio: Samples, kind: str, dbfs: float = -40, seed: int = 0) -> Samples:
    """Return the audio with one kind of noise added at this level."""
    if kind == "dc":
        return audio + np.float32(_DC_OFFSET)
    time = np.arange(len(audio)) / SAMPLE_RATE
    if kind in ("hum", "buzz"):
        mains, harmonics = (50, 5) if kind == "hum" else (120, 24)
        orders = np.arange(1, harmonics + 1)[:, None]
        noise = (np.sin(2 * np.pi * mains * orders * time + orders**2) / orders).sum(axis=0)
    else:
        hertz = np.fft.rfftfreq(len(audio), 1 / SAMPLE_RATE).clip(20)
        slopes = {"white": hertz**0, "pink": hertz**-0.5, "fan": 1 / np.hypot(1, hertz / 400)}
        white = np.random.default_rng(seed).normal(size=len(audio))
        noise = np.fft.irfft(np.fft.rfft(white) * slopes[kind], len(audio))
    if kind == "fan":  # its blades beat, and its motor whines
        beating = noise / noise.std() * (1 + 0.15 * np.sin(2 * np.pi * 9 * time))
        noise = beating + 0.4 * np.sin(2 * np.pi * 147 * time)
    return (audio + noise / noise.std() * amplitude(dbfs)).astype(np.float32)
