"""These numba kernels multiply int8 or int16 weights with activations that are rounded to int16.

Each row of activations has a scale of its own, and integer sums are exact. So a row's result does
not depend on the other rows, on how many there are, or on how a stream is cut into chunks.

A dot product is at most the product of its vectors' lengths. The scales keep that under 2**31,
so no sum can overflow.
"""

from typing import Any

import numpy as np
from numba import njit, prange

from studio.kernels.scalar import OPTIONS, Array, exp, f32, normed
from studio.kernels.tile import LAYOUT, tile

_PANEL, _GROUP = LAYOUT
_LARGEST_SUM = 0.99 * 2**31  # the rest is room for rounding
_LONGEST_WEIGHTS = f32(_LARGEST_SUM**0.5)
_LARGEST_ACTIVATION = f32(32_766)
_TINY = f32(1e-15)
_CACHED_ACTIVATIONS = 100_000  # a block of rows stays in the L2 cache while the weights pass by
_MOST_BLOCK_ROWS = 128


@njit(**OPTIONS)
def _step(values: Array, largest: float, longest: float) -> tuple[f32, f32]:
    """Return the least step that holds a vector within both limits, and the vector's length."""
    peak = np.int32(0)  # as bits, which order as magnitudes do
    squares = f32(0)
    for k in range(len(values)):
        peak = max(peak, f32(abs(values[k])).view(np.int32))
        squares += values[k] * values[k]
    length = np.sqrt(squares)
    by_peak = np.int32(peak).view(f32) / f32(largest)
    by_length = length / f32(longest)
    return (by_peak if by_peak > by_length else by_length) + _TINY, length  # this keeps a NaN


@njit(parallel=True, **OPTIONS)
def quantise(weight: Array, largest: int, packed: Array) -> tuple[Array, Array, float]:
    """Round [output, tap, input] weights into `packed`, which is zero and has `LAYOUT`.

    Return a scale for each input, one for each output, and how long a row of activations may be.
    An input whose activations are huge often has tiny weights, which one scale would round away.
    """
    outputs, taps, inputs = weight.shape
    sizes = _mean_sizes(weight)
    scales = np.zeros(len(packed) * _PANEL, f32)
    lengths = np.ones(outputs, f32)
    for panel in prange(len(packed)):
        even = np.empty((taps, inputs), f32)
        rounded = np.zeros((taps, _PANEL, packed.shape[2] // _PANEL), packed.dtype)
        for o in range(panel * _PANEL, min((panel + 1) * _PANEL, outputs)):
            scale = length = f32(0)
            for tap in range(taps):
                for k in range(inputs):
                    even[tap, k] = weight[o, tap, k] / sizes[k]
                step, own = _step(even[tap], largest, _LONGEST_WEIGHTS)
                scale = np.maximum(scale, step)
                length = max(length, own)
            scales[o] = scale
            lengths[o] += length / scale + f32(np.sqrt(inputs) / 2)  # rounding may add this
            for tap in range(taps):
                for k in range(inputs):
                    rounded[tap, o % _PANEL, k] = np.int32(np.rint(even[tap, k] / scale))
        for tap in range(taps):
            _interleave(rounded[tap], packed[panel, tap])
    return sizes, scales, _LARGEST_SUM / lengths.max() - np.sqrt(inputs) / 2


@njit(**OPTIONS)
def _mean_sizes(weight: Array) -> Array:
    vectors = weight.reshape(-1, weight.shape[2])
    sizes = np.zeros(vectors.shape[1], f32)
    for vector in range(len(vectors)):
        for k in range(len(sizes)):
            sizes[k] += abs(vectors[vector, k])
    for k in range(len(sizes)):
        sizes[k] = sizes[k] / len(vectors) + _TINY
    return sizes


@njit(**OPTIONS)
def _interleave(rounded: Array, packed: Array) -> None:
    for first in range(np.uint64(rounded.shape[1] // _GROUP)):
        for o in range(np.uint64(_PANEL)):
            for k in range(np.uint64(_GROUP)):
                place = (first * np.uint64(_PANEL) + o) * np.uint64(_GROUP) + k
                packed[place] = rounded[o, first * np.uint64(_GROUP) + k]


@njit(**OPTIONS)
def _round_rows(
    raw: Array, sizes: Array, longest: float, gain: Array, eps: float, x: Array, steps: Array
) -> None:
    values = np.empty(len(sizes), f32)
    for row in range(len(raw)):
        source = raw[row]
        if len(gain):
            normed(source, gain, eps, values)
            source = values
        for k in range(len(values)):
            values[k] = source[k] * sizes[k]
        steps[row] = step = _step(values, _LARGEST_ACTIVATION, longest)[0]
        for k in range(len(values)):
            x[row, k] = np.int32(np.rint(values[k] / step))
        x[row, len(values) :] = 0


@njit(parallel=True, **OPTIONS)
def _round_blocks(
    raw: Array, sizes: Array, longest: float, gain: Array, eps: float, x: Array, steps: Array
) -> None:
    for block in prange((len(raw) + 3) // 4):
        own = slice(4 * block, 4 * block + 4)
        _round_rows(raw[own], sizes, longest, gain, eps, x[own], steps[own])


@njit(parallel=True, **OPTIONS)
def _multiply(
    weights: Array, scales: Array, bias: Array, dilation: int, x: Array, steps: Array, y: Array
) -> None:
    rows = len(y)
    block_rows = min(max(_CACHED_ACTIVATIONS // x.shape[1] // 4 * 4, 4), _MOST_BLOCK_ROWS)
    quarter = (len(weights) + 3) // 4
    block: Any
    first: Any
    last = len(weights) - 1
    for task in prange((rows + block_rows - 1) // block_rows * quarter):
        block, first = divmod(np.int64(task), quarter)
        operands = weights, scales, bias, dilation, x, steps, y
        if rows == 1:
            # Panels that are far apart make four long streams, which memory serves faster.
            others = min(first + quarter, last), min(first + 2 * quarter, last)
            tile(1, 0, (first, others[0], others[1], min(first + 3 * quarter, last)), operands)
            continue
        for panel in range(4 * first, min(4 * first + 4, len(weights))):
            for row in range(block * block_rows, min((block + 1) * block_rows, rows), 4):
                if rows - row == 1:
                    tile(1, row, (panel,), operands)
                elif rows - row == 2:
                    tile(2, row, (panel,), operands)
                elif rows - row == 3:
                    tile(3, row, (panel,), operands)
                else:
                    tile(4, row, (panel,), operands)


@njit(**OPTIONS)
def project(
    raw: Array,
    weights: Array,
    sizes: Array,
    scales: Array,
    longest: float,
    bias: Array,
    outputs: int,
    dilation: int,
    gain: Array,
    eps: float,
    gated: bool,
    onto: Array,
) -> Array:
    """Apply a linear layer to [row, input], or with several taps a convolution over the rows.

    An empty `gain` or `onto` means no norm or no residual.
    """
    x = np.empty((len(raw), weights.shape[2] // _PANEL), np.int16)
    steps = np.empty(len(raw), f32)
    if len(raw) > 4:
        _round_blocks(raw, sizes, longest, gain, eps, x, steps)
    else:
        _round_rows(raw, sizes, longest, gain, eps, x, steps)
    y = np.empty((len(x) - (weights.shape[1] - 1) * dilation, len(scales)), f32)
    _multiply(weights, scales, bias, dilation, x, steps, y)

    width = outputs // 2 if gated else outputs
    out = y if width == y.shape[1] else np.empty((len(y), width), f32)
    for row in range(len(y)):
        if gated:
            gate, up = y[row, :width], y[row, width:]
            for o in range(width):
                out[row, o] = gate[o] * up[o] / (f32(1) + exp(-gate[o]))
        elif width < y.shape[1]:
            for o in range(width):
                out[row, o] = y[row, o]
        for o in range(width if len(onto) else 0):
            out[row, o] += onto[row, o]
    return out
