"""This module chooses a device that works, and the precision to use on it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch.nn import functional as F

from studio.errors import DeviceError, StudioError
from studio.request import Precision

CPU = torch.device("cpu")
_PROBE_SAMPLES = 70_000  # before macOS 15.1, MPS refuses a convolution of over 65,536 steps


def choose_device(asked: str) -> tuple[torch.device, str | None]:
    """Return the device and, if `auto` passed over a GPU, what is wrong with that GPU."""
    if asked == "auto":
        gpu = reported_gpu()
        fault = probe(gpu) if gpu else None
        return (gpu, None) if gpu and not fault else (CPU, fault)
    device = torch.device("cuda:0" if asked == "cuda" else asked)
    if device != CPU and (fault := _absence(device) or probe(device)):
        raise DeviceError(f"The device {asked} cannot be used ({fault}); try --device cpu.")
    return device, None


def reported_gpu() -> torch.device | None:
    """Return the GPU that torch says it has, which may still fail the probe."""
    if torch.cuda.is_available():
        return torch.device("cuda:0")
    return torch.device("mps") if torch.backends.mps.is_available() else None


def probe(device: torch.device) -> str | None:
    """Run one operation of each library that a take needs, and return torch's error, if any."""
    try:
        with selected(device):
            sound = torch.ones(_PROBE_SAMPLES, device=device)
            sound = F.conv1d(sound[None, None], sound[None, None, :3]).flatten()
            window = torch.hann_window(64, device=device)
            spectrum = sound[:1024].stft(64, window=window, return_complex=True).real
            weights = spectrum.to(getattr(torch, best_precision(device)))
            (weights @ weights.T).sum().item()
    except (RuntimeError, AssertionError, TypeError) as error:  # the last two mean no support
        return re.split(r"\.\s|\n", str(error).strip())[0].rstrip(".") or type(error).__name__
    return None


def _absence(device: torch.device) -> str | None:
    if device.type == "mps":
        return None if torch.backends.mps.is_available() else "torch finds no Apple GPU"
    if not torch.cuda.is_available():
        return "torch finds no CUDA GPU; onset doctor says why"
    count = torch.cuda.device_count()
    return None if device.index < count else f"the last GPU is cuda:{count - 1}"


def selected(device: torch.device) -> AbstractContextManager[object]:
    """Make a GPU current, since CUDA graphs and Triton use that one wherever tensors are."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def default_precision(device: torch.device) -> Precision:
    """Return int8 for a CPU, and the best floating-point precision for a GPU."""
    return "int8" if device == CPU else best_precision(device)


def best_precision(device: torch.device) -> Precision:
    """Return bfloat16 if the hardware has it, or else float32.

    float16 is never used, because it overflows in the code predictor.
    """
    if device.type == "cuda":
        with selected(device):
            native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        features = torch.cpu.get_capabilities()
        native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native else "float32"


def check_precision(precision: Precision | None, device: torch.device) -> None:
    """Refuse a precision that the device cannot run."""
    if precision == "int8" and device != CPU:
        raise StudioError("int8 runs on a CPU only; on a GPU, use bfloat16 or float32.")


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """Turn off TF32, with which cuDNN gives float32 convolutions a 10-bit mantissa."""
    with torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False):
        yield
