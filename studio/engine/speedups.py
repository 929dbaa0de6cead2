"""Speed-ups are prepared as a model loads. A GPU's are used only if they match plain torch."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from studio.engine.decode import GRAPHED_LENGTHS
from studio.engine.prompt import Prompt
from studio.engine.runner import Runner
from studio.engine.sampler import Sampler
from studio.model.codec import GRAPHED_CHUNKS, Codec
from studio.model.config import ModelConfig
from studio.model.graphs import Graphs, codec_stream
from studio.model.operations import PLAIN, LogitFilters, Operations
from studio.model.streaming import StreamState
from studio.model.talker import Talker
from studio.request import Options

T = TypeVar("T")
_TOLERANCE = 0.05  # of the result's size; bfloat16 rounding stays under a fifth of this
_READY_BATCHES = (1, 4)  # one take or four arms; other sizes are captured when first used


class DisagreementError(Exception):
    """A speed-up gave a different result from the plain code."""


def int8_runner(talker: Talker, config: ModelConfig) -> Runner:
    """Return a runner for int8 weights, with its numba kernels already compiled."""
    from studio.kernels.int8 import INT8

    runner = Runner(talker, ops=INT8)
    _two_frames(runner, config, 1)  # numba compiles now, and not in the first take
    return runner


def fastest_runner(talker: Talker, config: ModelConfig) -> Runner:
    """Return a runner with the fused kernels and CUDA graphs that pass their checks."""
    ops = _unless_it_fails("fused kernels", lambda: checked_kernels(talker), PLAIN)
    return _unless_it_fails(
        "CUDA graphs", lambda: checked_graphs(talker, config, ops), Runner(talker)
    )


def fastest_codec(codec: Codec, codebooks: int) -> Codec:
    """Return the codec with CUDA graphs if they pass their check, or else unchanged."""
    return _unless_it_fails(
        "CUDA graphs for the codec", lambda: checked_codec(codec, codebooks), codec
    )


def _unless_it_fails(name: str, checked: Callable[[], T], plain: T) -> T:
    try:
        return checked()
    except (
        Exception
    ) as error:  # a missing compiler, an old driver and Triton raise different classes
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        logging.getLogger(__name__).warning(f"Running without {name}, which is slower: {cause}")
        return plain


@torch.inference_mode()
def checked_kernels(talker: Talker) -> Operations:
    """Return the fused operations, or raise if they disagree with plain torch.

    Single layers are compared, since rounding alone would part two runs of a whole network.
    """
    from studio.kernels.fused import FusedOperations  # Triton is not on every platform

    table = talker.code_table.weight
    random = torch.Generator().manual_seed(0)
    fused = FusedOperations()
    row_positions = torch.tensor([[2]], device=table.device)
    for transformer, start in (
        (talker.transformer, row_positions),
        (talker.code_predictor.transformer, 2),
    ):
        x = torch.randn(1, 3, transformer.config.width, generator=random).to(table)
        cache = transformer.new_kv_cache(1, 16).tensor[0]
        layer = transformer.layers[0]
        layer(x[:, :2], PLAIN.plan_attention(transformer.config, x[:, :2], 0, 16), cache, PLAIN)
        x = x[:, 2:]
        ours, plain = (
            layer(x, ops.plan_attention(transformer.config, x, start, 16), cache.clone(), ops)
            for ops in (fused, PLAIN)
        )
        _require_close(ours, plain)

    size = len(talker.code_predictor.get_parameter("lm_head.0.weight"))
    logits, noise = torch.randn(2, 8, size, generator=random).to(table.device)
    inputs = (
        logits.to(table),
        4 * noise,
        LogitFilters([(0.9, 50, 1.0)] * 8, size).to(table.device),
    )
    if not torch.equal(fused.sample(*inputs), PLAIN.sample(*inputs)):
        raise DisagreementError("they sampled other ids than plain torch.")
    return fused


def checked_graphs(talker: Talker, config: ModelConfig, ops: Operations) -> Runner:
    """Return a runner with CUDA graphs, or raise if a replay differs from the eager run.

    A graph's first run is eager, so running everything twice compares the two.
    """
    runner = Runner(talker, graphed=True, ops=ops)
    for prompt in (_any_prompt(length, config) for length in GRAPHED_LENGTHS):
        _require_close(*(runner.prefill.run(prompt, None).hidden for _ in range(2)))

    if any(
        _two_frames(runner, config, rows) != _two_frames(runner, config, rows)
        for rows in _READY_BATCHES
    ):
        raise DisagreementError("a replay sampled other codes than the eager run.")
    return runner


def checked_codec(codec: Codec, codebooks: int) -> Codec:
    """Return the codec with CUDA graphs, or raise if a replay differs from the eager run."""
    graphed = replace(codec, graphs=Graphs(codec.device, codec_stream(codec.device)))
    chunks = [1, *GRAPHED_CHUNKS]
    size = codec.network.quantizer.shape[1]
    codes = torch.randint(
        size, (sum(chunks), codebooks), generator=torch.Generator().manual_seed(0)
    )

    def decoded() -> Tensor:
        state = StreamState()
        return torch.cat([graphed.decode(chunk, state) for chunk in codes.split(chunks)])

    _require_close(decoded(), decoded())
    return graphed


def _two_frames(runner: Runner, config: ModelConfig, rows: int) -> object:
    requests = [Options(seed=seed, sampling=config.sampling) for seed in range(rows)]
    states = [runner.prefill.run(_any_prompt(3, config), None)] * rows
    loop = runner.start(Sampler(requests, config, ()), states)
    frames = [loop.first_frame().tolist(), loop.next_frame().tolist()]
    runner.release(loop)
    return frames


def _any_prompt(length: int, config: ModelConfig) -> Prompt:
    text = np.full(length, config.ids.text_pad)
    return Prompt(text, np.zeros((length, config.codebooks), text.dtype), text[:1])


def _require_close(one: Tensor, other: Tensor) -> None:
    error = (one.float() - other.float()).norm() / other.float().norm()
    if not error <= _TOLERANCE:
        raise DisagreementError(f"the result was {error:.0%} away from the plain one.")
