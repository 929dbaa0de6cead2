"""These numba kernels run a frame's operations with int8 weights and float32 arithmetic.

Activations are never quantised, so their outliers cost nothing and rows cannot affect each other.
"""

from typing import Any

import numpy as np
from numba import njit, prange

Array = np.ndarray
Four = tuple[float, float, float, float]

_FAST = {"reassoc", "contract", "arcp", "nsz"}  # the fastmath flags that preserve NaNs
_OPTIONS: dict[str, Any] = {"fastmath": _FAST, "error_model": "numpy", "cache": True}
_ROWS_IN_CACHE = 32
f32 = np.float32
_TINY = f32(1e-15)


@njit(**_OPTIONS)
def _plus(sums: Four, weights: Four, x: float) -> Four:
    a, b, c, d = weights
    return sums[0] + a * x, sums[1] + b * x, sums[2] + c * x, sums[3] + d * x


@njit(inline="always", **_OPTIONS)
def _tile(weight: Array, outputs: tuple, x: Array, row: int, rows: int, y: Array) -> None:
    """Compute four outputs for up to four rows, with the sums in registers."""
    o0, o1, o2, o3 = outputs
    first = second = third = fourth = (f32(0), f32(0), f32(0), f32(0))
    for k in range(x.shape[1]):
        weights = f32(weight[o0, k]), f32(weight[o1, k]), f32(weight[o2, k]), f32(weight[o3, k])
        first = _plus(first, weights, x[row, k])
        if rows > 1:
            second = _plus(second, weights, x[row + 1, k])
        if rows > 2:
            third = _plus(third, weights, x[row + 2, k])
            fourth = _plus(fourth, weights, x[row + rows - 1, k])
    for n, sums in enumerate((first, second, third, fourth)):
        if n < rows:
            y[row + n, o0], y[row + n, o1], y[row + n, o2], y[row + n, o3] = sums


@njit(parallel=True, **_OPTIONS)
def _multiply(x: Array, weight: Array) -> Array:
    count = len(weight)
    y = np.empty((len(x), count), f32)
    quarter = (count + 3) // 4
    for start in range(0, len(x), _ROWS_IN_CACHE):
        stop = min(start + _ROWS_IN_CACHE, len(x))
        for index in prange(quarter):
            # Outputs that are far apart make four long streams, which memory serves twice as fast.
            o = np.int64(index)
            last = count - 1
            outputs = (
                o,
                min(o + quarter, last),
                min(o + 2 * quarter, last),
                min(o + 3 * quarter, last),
            )
            for row in range(start, stop, 4):
                if stop - row == 1:  # constants, so that each size is compiled by itself
                    _tile(weight, outputs, x, row, 1, y)
                elif stop - row == 2:
                    _tile(weight, outputs, x, row, 2, y)
                else:
                    _tile(weight, outputs, x, row, 3 + (stop - row > 3), y)
    return y


@njit(**_OPTIONS)
def _normed(x: Array, gain: Array, eps: float, out: Array) -> None:
    squares = f32(0)
    for k in range(len(x)):
        squares += x[k] * x[k]
    scale = f32(1 / np.sqrt(squares / len(x) + eps))
    for k in range(len(x)):
        out[k] = x[k] * scale * gain[k]


@njit(**_OPTIONS)
def quantise(weight: Array) -> tuple[Array, Array, Array]:
    """Return int8 weights, with a scale for each input and a scale for each output.

    An input whose activations are huge often has tiny weights, which one scale would round away.
    """
    outputs, inputs = weight.shape
    sizes = np.zeros(inputs, f32)
    for o in range(outputs):
        for k in range(inputs):
            sizes[k] += abs(weight[o, k])
    sizes = np.maximum(sizes / f32(outputs), _TINY)
    packed = np.empty((outputs, inputs), np.int8)
    scales = np.empty(outputs, f32)
    even = np.empty(inputs, f32)
    for o in range(outputs):
        peak = np.int32(0)  # as bits, which order as magnitudes do and keep a NaN on top
        for k in range(inputs):
            even[k] = weight[o, k] / sizes[k]
            peak = max(peak, f32(abs(even[k])).view(np.int32))
        scales[o] = np.int32(peak).view(f32) / 127 + _TINY
        for k in range(inputs):
            packed[o, k] = np.int8(np.rint(even[k] / scales[o]))
    return packed, sizes, scales


@njit(**_OPTIONS)
def project(
    raw: Array,
    weight: Array,
    sizes: Array,
    scales: Array,
    bias: Array,
    gain: Array,
    eps: float,
    gated: bool,
    onto: Array,
) -> Array:
    """Apply an int8 linear layer. An empty `gain` or `onto` means no norm or no residual."""
    x = raw.copy()
    for row in range(len(x)):
        if len(gain):
            _normed(raw[row], gain, eps, x[row])
        for k in range(len(sizes)):
            x[row, k] *= sizes[k]
    y = _multiply(x, weight)
    width = len(weight) // 2 if gated else len(weight)
    out = np.empty((len(x), width), f32)
    for row in range(len(x)):
        for o in range(width):
            out[row, o] = y[row, o] * scales[o] + bias[o]
        for o in range(width if gated else 0):
            up = y[row, width + o] * scales[width + o] + bias[width + o]
            out[row, o] *= up / (f32(1) + np.exp(-out[row, o]))
        for o in range(width if len(onto) else 0):
            out[row, o] += onto[row, o]
    return out


@njit(**_OPTIONS)
def _from_bfloat16(half: np.uint16) -> np.float32:
    """Convert bfloat16, which numpy lacks, by making it the upper half of a float32."""
    return np.uint32(np.uint32(half) << 16).view(f32)


@njit(**_OPTIONS)
def _to_bfloat16(value: float) -> np.uint16:
    return np.uint16((f32(value).view(np.uint32) + 0x8000) >> 16)


@njit(**_OPTIONS)
def _rotated(head: Array, gain: Array, eps: float, cos: Array, sin: Array) -> Array:
    out = np.empty_like(head)
    half = len(cos)
    _normed(head, gain, eps, out)
    for d in range(half):
        low, high = out[d], out[half + d]
        out[d], out[half + d] = low * cos[d] - high * sin[d], high * cos[d] + low * sin[d]
    return out


@njit(**_OPTIONS)
def _mix(query: Array, keys: Array, values: Array, count: int, out: Array) -> None:
    scores = np.empty(count, f32)
    scale = f32(len(query) ** -0.5)
    for slot in range(count):
        score = f32(0)
        for d in range(len(query)):
            score += query[d] * _from_bfloat16(keys[slot, d])
        scores[slot] = score * scale
    peak = scores.max()
    total = f32(0)
    out[:] = 0
    for slot in range(count):
        weight = np.exp(scores[slot] - peak)
        total += weight
        for d in range(len(query)):
            out[d] += weight * _from_bfloat16(values[slot, d])
    for d in range(len(query)):
        out[d] /= total


@njit(parallel=True, **_OPTIONS)
def attend(
    qkv: Array,
    q_gain: Array,
    k_gain: Array,
    eps: float,
    cos: Array,
    sin: Array,
    starts: Array,
    cache: Array,
) -> Array:
    """Write the new keys and values into one layer's bfloat16 KV cache, and attend over it.

    `qkv` is [row, token, head, dim], and `cos` and `sin` are [row, token, dim / 2].
    """
    rows, tokens, all_heads, dim = qkv.shape
    kv_heads = cache.shape[1] // 2
    heads = all_heads - 2 * kv_heads
    out = np.empty((rows, tokens, heads, dim), f32)
    group = heads // kv_heads
    for index in prange(rows * kv_heads):
        kv, row = divmod(np.int64(index), rows)  # each thread gets some of every row
        keys, values = cache[row, kv], cache[row, kv_heads + kv]
        for token in range(tokens):
            new = qkv[row, token]
            slot = starts[row] + token
            turn = cos[row, token], sin[row, token]
            key = _rotated(new[heads + kv], k_gain, eps, turn[0], turn[1])
            for d in range(dim):
                keys[slot, d] = _to_bfloat16(key[d])
                values[slot, d] = _to_bfloat16(new[heads + kv_heads + kv, d])
            for head in range(kv * group, (kv + 1) * group):
                query = _rotated(new[head], q_gain, eps, turn[0], turn[1])
                _mix(query, keys, values, slot + 1, out[row, token, head])
    return out
