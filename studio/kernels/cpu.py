"""These numba kernels run attention, sampling and the Snake activation, in float32."""

import numpy as np
from numba import njit, prange

from studio.kernels.scalar import OPTIONS, Array, exp, f32, normed, squared_sine


@njit(**OPTIONS)
def _from_bfloat16(half: np.uint16) -> np.float32:
    """Convert bfloat16, which numpy lacks, by making it the upper half of a float32."""
    return np.uint32(np.uint32(half) << 16).view(f32)


@njit(**OPTIONS)
def _to_bfloat16(value: float) -> np.uint16:
    return np.uint16((f32(value).view(np.uint32) + 0x8000) >> 16)


@njit(**OPTIONS)
def _rotated(head: Array, gain: Array, eps: float, cos: Array, sin: Array) -> Array:
    out = np.empty_like(head)
    half = len(cos)
    normed(head, gain, eps, out)
    for d in range(half):
        low, high = out[d], out[half + d]
        out[d], out[half + d] = low * cos[d] - high * sin[d], high * cos[d] + low * sin[d]
    return out


@njit(**OPTIONS)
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
    for slot in range(count):
        scores[slot] = exp(scores[slot] - peak)
        total += scores[slot]
    out[:] = 0
    for slot in range(count):
        weight = scores[slot]
        for d in range(len(query)):
            out[d] += weight * _from_bfloat16(values[slot, d])
    for d in range(len(query)):
        out[d] /= total


@njit(parallel=True, **OPTIONS)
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


@njit(**OPTIONS)
def sample(logits: Array, noise: Array, temperature: Array, last_rank: Array) -> Array:
    """Sample each row's id by Gumbel-max over its top k, with which any ties stay."""
    ids = np.zeros(len(logits), np.int64)
    for row in range(len(logits)):
        best = f32(-np.inf)
        threshold = _ranked(logits[row], last_rank[row, 0])
        for code in range(logits.shape[1]):
            noisy = logits[row, code] / temperature[row, 0] + noise[row, code]
            if logits[row, code] >= threshold and noisy > best:
                best = noisy
                ids[row] = code
    return ids


@njit(**OPTIONS)
def _ranked(values: Array, rank: int) -> np.float32:
    """Return the value that has this rank from the top, by bisecting on its bits."""
    order = np.empty(len(values), np.int32)
    for index, bits in enumerate(values.view(np.int32)):
        order[index] = bits ^ ((bits >> 31) & 0x7FFFFFFF)  # sorts as the values do
    low = np.int64(-(2**31))
    for power in range(31, -1, -1):
        higher = np.int32(low + (1 << power))
        count = np.int32(0)
        for index in range(len(order)):
            count = np.int32(count + (order[index] >= higher))
        if count > rank:
            low += 1 << power
    return np.int32(low ^ ((low >> 31) & 0x7FFFFFFF)).view(f32)


@njit(parallel=True, **OPTIONS)
def snake(x: Array, frequencies: Array, depths: Array) -> Array:
    """Return x + sin²(frequency * x) / depth for [step, channel]."""
    heights = np.reciprocal(depths)
    out = np.empty_like(x)
    for step in prange(len(x)):
        for k in range(x.shape[1]):
            out[step, k] = x[step, k] + heights[k] * squared_sine(frequencies[k] * x[step, k])
    return out
