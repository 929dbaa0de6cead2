"""The numba kernels share these functions, which LLVM can vectorise as it cannot libm's."""

from typing import Any

import numpy as np
from numba import njit

Array = np.ndarray
f32 = np.float32

_FAST = {"reassoc", "contract", "arcp", "nsz"}  # the fastmath flags that preserve NaNs
OPTIONS: dict[str, Any] = {"fastmath": _FAST, "error_model": "numpy", "cache": True}


@njit(**OPTIONS)
def exp(x: float) -> float:
    """Return e to the power of x, which saturates beyond ±87."""
    twos = f32(-87) if x < f32(-87) else f32(87) if x > f32(87) else f32(x)
    twos *= f32(np.log2(np.e))
    whole = np.rint(twos)
    r = (twos - whole) * f32(np.log(2))
    series = f32(1 / 120) + r * f32(1 / 720)
    series = f32(1 / 2) + r * (f32(1 / 6) + r * (f32(1 / 24) + r * series))
    return (f32(1) + r * (f32(1) + r * series)) * np.int32(np.int32(whole) + 127 << 23).view(f32)


@njit(**OPTIONS)
def squared_sine(x: float) -> float:
    """Return sin²(x), whose period is pi."""
    r = x - np.rint(x * f32(1 / np.pi)) * f32(np.pi)
    rr = r * r
    series = f32(1 / 5040) - rr * (f32(1 / 362_880) - rr * f32(1 / 39_916_800))
    sine = r * (f32(1) - rr * (f32(1 / 6) - rr * (f32(1 / 120) - rr * series)))
    return sine * sine


@njit(**OPTIONS)
def normed(x: Array, gain: Array, eps: float, out: Array) -> None:
    """Write the RMS norm of a vector, times its gain."""
    squares = f32(0)
    for k in range(len(x)):
        squares += x[k] * x[k]
    scale = f32(1 / np.sqrt(squares / len(x) + eps))
    for k in range(len(x)):
        out[k] = x[k] * scale * gain[k]
