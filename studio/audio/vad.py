"""This module detects voice activity by running Silero VAD's weights in numpy.

Importing `silero_vad` would set torch to one thread for the whole process, torch on a second thread
slows every frame, and ONNX Runtime sends telemetry. So only its weights file is used.
"""

from __future__ import annotations

from functools import cache
from importlib.metadata import distribution

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file

from studio.audio import SAMPLE_RATE, Samples

_RATE = 16_000
_STEP = 512
_CONTEXT = 64
_HOP = 128
STEP_SAMPLES = _STEP * SAMPLE_RATE // _RATE  # 32 ms
_BLOCK_STEPS = 512  # this many are encoded at a time, so that memory stays flat
_CONV_STRIDES = {"conv1": 1, "conv2": 2, "conv3": 2, "conv4": 1}
_WEIGHTS = "silero_vad/data/silero_vad_16k.safetensors"


def speech_probabilities(audio: Samples) -> Samples:
    """Return the probability of speech in each 32 ms."""
    audio = soxr.resample(audio, SAMPLE_RATE, _RATE)
    audio = np.pad(audio, (_CONTEXT, _STEP - len(audio) % _STEP))
    steps = sliding_window_view(audio, _CONTEXT + _STEP)[::_STEP]
    blocks = (steps[first : first + _BLOCK_STEPS] for first in range(0, len(steps), _BLOCK_STEPS))
    return _recur(np.concatenate([_encode(block) for block in blocks]))


def _encode(steps: Samples) -> Samples:
    """Encode [step, sample] audio as [step, feature]."""
    weights = _weights()
    padded = np.pad(steps, ((0, 0), (0, _CONTEXT)), "reflect")
    spectrum = _convolve(padded[..., None], weights["stft_conv.weight"], _HOP)
    real, imaginary = np.split(spectrum, 2, axis=-1)
    x = np.sqrt(real**2 + imaginary**2)
    for name, stride in _CONV_STRIDES.items():
        x = _convolve(np.pad(x, ((0, 0), (1, 1), (0, 0))), weights[f"{name}.weight"], stride)
        x = np.maximum(x + weights[f"{name}.bias"], 0)
    return x[:, 0]


def _convolve(x: Samples, kernel: Samples, stride: int) -> Samples:
    """Convolve [batch, time, channel] with a kernel of [output, channel, tap]."""
    taps = sliding_window_view(x, kernel.shape[-1], axis=1)[:, ::stride]
    return np.tensordot(taps, kernel, axes=((2, 3), (1, 2)))


def _recur(features: Samples) -> Samples:
    """Run the LSTM and its head, from [step, feature] to [step]."""
    weights = _weights()
    bias = weights["lstm_cell.bias_ih"] + weights["lstm_cell.bias_hh"]
    inputs = features @ weights["lstm_cell.weight_ih"].T + bias
    recurrent = np.ascontiguousarray(weights["lstm_cell.weight_hh"].T)
    hidden = cell = np.zeros_like(features[0])
    states = np.empty_like(features)
    for step, given in enumerate(inputs):
        gates = (given + hidden @ recurrent).reshape(4, -1)
        admit, keep, _, emit = _sigmoid(gates)
        cell = keep * cell + admit * np.tanh(gates[2])
        hidden = states[step] = emit * np.tanh(cell)
    logits = np.maximum(states, 0) @ weights["final_conv.weight"].ravel()
    return _sigmoid(logits + weights["final_conv.bias"])


def _sigmoid(x: Samples) -> Samples:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # unlike exp, tanh cannot overflow


@cache
def _weights() -> dict[str, Samples]:
    return load_file(str(distribution("silero-vad").locate_file(_WEIGHTS)))
