"""Which device and precision to use, and what running out of memory looks like on each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from studio.errors import MemoryLackError, StudioError
from studio.request import Precision

_ALLOCATION_FAILURE = re.compile("out of memory|allocate memory|not enough memory|bad_alloc", re.I)


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def best_precision(device: torch.device) -> Precision:
    """bfloat16 where the hardware has it. Never float16, which overflows in the code predictor."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    elif device.type == "mps":
        native = torch.backends.mps.is_macos_or_newer(14, 0)
    else:
        features = torch.cpu.get_capabilities()
        native = any(features.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native else "float32"


def float_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """Under int8, the codec runs in the best exact precision."""
    if precision == "int8" and device.type != "cpu":
        raise StudioError("int8 runs on a CPU only; on a GPU, use bfloat16 or float32.")
    return getattr(torch, best_precision(device) if precision == "int8" else precision)


def free_gpu_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0]
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
    return 0


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """By default, cuDNN runs float32 convolutions with a 10-bit mantissa."""
    with torch.backends.cudnn.flags(enabled=torch.backends.cudnn.enabled, allow_tf32=False):
        yield


@contextmanager
def explaining_lack_of_memory(task: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _ALLOCATION_FAILURE.search(str(error)):
            raise
        raise MemoryLackError(
            f"There is not enough memory to {task}; close other programs or use a smaller model."
        ) from None
