"""These Triton kernels run a frame's operations. Each computes in float32."""

from __future__ import annotations

import triton
import triton.language as tl


@triton.jit
def project(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor | None,
    gain: tl.tensor | None,
    onto: tl.tensor | None,
    out: tl.tensor,
    eps: tl.tensor,
    ROWS: tl.constexpr,
    INPUTS: tl.constexpr,
    OUTPUTS: tl.constexpr,
    GATED: tl.constexpr,
    BLOCK_IN: tl.constexpr,
    BLOCK_OUT: tl.constexpr,
) -> None:
    """Apply a linear layer, with an optional RMS norm, SiLU gate and residual.

    A program holds BLOCK_OUT whole rows of the weights, and runs every row of x past them.
    """
    outputs = tl.program_id(0) * BLOCK_OUT + tl.arange(0, BLOCK_OUT)
    inputs = tl.arange(0, BLOCK_IN)
    is_output, is_input = outputs < OUTPUTS, inputs < INPUTS
    tile = weight + outputs[:, None] * INPUTS + inputs[None, :]
    in_tile = is_output[:, None] & is_input[None, :]
    weights = tl.load(tile, in_tile, 0.0)
    if GATED:
        up_weights = tl.load(tile + OUTPUTS * INPUTS, in_tile, 0.0)
    if gain is not None:
        gains = tl.load(gain + inputs, is_input, 0.0)

    for row in tl.static_range(ROWS):
        vector = tl.load(x + row * INPUTS + inputs, is_input, 0.0).to(tl.float32)
        if onto is not None:
            residual = tl.load(onto + row * OUTPUTS + outputs, is_output)
        scale = 1.0
        if gain is not None:
            scale = tl.rsqrt(tl.sum(vector * vector) / INPUTS + eps)
            vector *= gains
        y = tl.sum(weights * vector[None, :], 1) * scale
        if bias is not None:
            y += tl.load(bias + outputs, is_output)
        if GATED:
            y *= tl.sigmoid(y) * tl.sum(up_weights * vector[None, :], 1) * scale
        if onto is not None:
            y += residual
        tl.store(out + row * OUTPUTS + outputs, y, is_output)


@triton.jit
def _norm_and_rotate(
    head: tl.tensor,
    gain: tl.tensor,
    frequencies: tl.tensor,
    position: tl.tensor,
    eps: tl.tensor,
    DIM: tl.constexpr,
) -> tl.tensor:
    dims = tl.arange(0, DIM)
    partners = (dims + DIM // 2) % DIM
    own, partner = tl.load(head + dims).to(tl.float32), tl.load(head + partners).to(tl.float32)
    angles = position * tl.load(frequencies + dims % (DIM // 2))
    sin = tl.sin(angles) * tl.where(dims < DIM // 2, -1.0, 1.0)
    rotated = own * tl.load(gain + dims) * tl.cos(angles) + partner * tl.load(gain + partners) * sin
    return rotated * tl.rsqrt(tl.sum(own * own) / DIM + eps)


@triton.jit(do_not_specialize=["start"])
def attend(
    qkv: tl.tensor,
    q_gain: tl.tensor,
    k_gain: tl.tensor,
    frequencies: tl.tensor,
    cache: tl.tensor,
    out: tl.tensor,
    out_weights: tl.tensor | None,
    starts: tl.tensor | None,
    start: tl.tensor,
    head_stride: tl.tensor,
    eps: tl.tensor,
    TOKENS: tl.constexpr,
    HEADS: tl.constexpr,
    KV_HEADS: tl.constexpr,
    DIM: tl.constexpr,
    PARTS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Attend with one query head of one token, over every PARTS-th block of the KV cache.

    New keys and values are worked out by each program that needs them, since programs
    cannot wait for each other's writes.
    """
    query, head, part = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    row = query // TOKENS
    token = query % TOKENS
    kv_head = head // (HEADS // KV_HEADS)
    dims = tl.arange(0, DIM)
    width = (HEADS + 2 * KV_HEADS) * DIM
    keys = cache + (row.to(tl.int64) * 2 * KV_HEADS + kv_head) * head_stride
    values = keys + KV_HEADS * head_stride
    if starts is not None:
        start = tl.load(starts + row).to(tl.int32)

    slots = part * BLOCK + tl.arange(0, BLOCK)
    block = slots[:, None] * DIM + dims[None, :]
    old_keys = tl.load(keys + block, slots[:, None] < start, 0.0)
    old_values = tl.load(values + block, slots[:, None] < start, 0.0)
    q = _norm_and_rotate(
        qkv + query * width + head * DIM, q_gain, frequencies, start + token, eps, DIM
    )
    q *= DIM**-0.5

    # A running softmax: `total` and `mixed` are scaled by exp(-peak).
    peak, total, mixed = -1e30, 0.0, tl.zeros([DIM], tl.float32)
    for new in tl.static_range(TOKENS):
        source = qkv + (row * TOKENS + new) * width + (HEADS + kv_head) * DIM
        v = tl.load(source + KV_HEADS * DIM + dims)
        k = _norm_and_rotate(source, k_gain, frequencies, start + new, eps, DIM).to(v.dtype)
        if (part == 0) & (new == token) & (head % (HEADS // KV_HEADS) == 0):
            tl.store(keys + (start + new) * DIM + dims, k)
            tl.store(values + (start + new) * DIM + dims, v)
        score = tl.where((part == 0) & (new <= token), tl.sum(q * k), -float("inf"))
        higher = tl.maximum(peak, score)
        fade, weight = tl.exp(peak - higher), tl.exp(score - higher)
        peak, total, mixed = higher, total * fade + weight, mixed * fade + weight * v

    first = part * BLOCK
    while first < start:
        scores = tl.where(slots < start, tl.sum(old_keys * q[None, :], 1), -float("inf"))
        these_values = old_values
        first, slots, block = (
            first + PARTS * BLOCK,
            slots + PARTS * BLOCK,
            block + PARTS * BLOCK * DIM,
        )
        old_keys = tl.load(keys + block, slots[:, None] < start, 0.0)
        old_values = tl.load(values + block, slots[:, None] < start, 0.0)
        higher = tl.maximum(peak, tl.max(scores))
        fade, weights = tl.exp(peak - higher), tl.exp(scores - higher)
        peak, total = higher, total * fade + tl.sum(weights)
        mixed = mixed * fade + tl.sum(weights[:, None] * these_values, 0)

    index = (query * HEADS + head) * PARTS + part
    tl.store(out + index * DIM + dims, mixed / tl.maximum(total, 1.0))  # 0 for an empty part
    if PARTS > 1:
        tl.store(out_weights + index, peak + tl.log(tl.maximum(total, 1.0)))


@triton.jit
def merge_parts(
    parts: tl.tensor,
    log_weights: tl.tensor,
    out: tl.tensor,
    DIM: tl.constexpr,
    PARTS: tl.constexpr,
) -> None:
    """Combine one head's partial results from `attend`, weighted by their softmax totals."""
    head = tl.program_id(0)
    dims = tl.arange(0, DIM)
    index = head * PARTS + tl.arange(0, PARTS)
    logs = tl.load(log_weights + index)
    vectors = tl.load(parts + index[:, None] * DIM + dims[None])
    weights = tl.exp(logs - tl.max(logs))
    tl.store(out + head * DIM + dims, tl.sum(vectors * weights[:, None], 0) / tl.sum(weights))


@triton.jit
def sample(
    logits: tl.tensor,
    noise: tl.tensor,
    temperature: tl.tensor,
    last_rank: tl.tensor,
    out: tl.tensor,
    noise_stride: tl.tensor,
    SIZE: tl.constexpr,
    BITS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Sample by Gumbel-max over the top k, whose threshold is found bit by bit with no sort."""
    row = tl.program_id(0)
    ids = tl.arange(0, BLOCK)
    values = tl.load(logits + row * SIZE + ids, ids < SIZE, -float("inf")).to(tl.float32)
    noisy = tl.div_rn(values, tl.load(temperature + row))
    noisy += tl.load(noise + row * noise_stride + ids, ids < SIZE, 0.0)
    rank = tl.load(last_rank + row).to(tl.int32)

    bits = values.to(tl.int32, bitcast=True)
    order = (bits ^ ((bits >> 31) | -(2**31))).to(tl.uint32, bitcast=True)  # sorts as values do
    threshold = tl.zeros([], tl.uint32)
    for known in tl.static_range(BITS):
        higher = threshold | tl.full([], 1 << (31 - known), tl.uint32)
        threshold = tl.where(tl.sum((order >= higher).to(tl.int32)) > rank, higher, threshold)
    best = tl.argmax(tl.where(order >= threshold, noisy, -float("inf")), 0)
    tl.store(out + row, tl.minimum(best, SIZE - 1))  # in range even after a NaN
