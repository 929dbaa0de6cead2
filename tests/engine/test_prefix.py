"""A job that carries on from a take's first frames gives what that take's own decoding gave."""

from dataclasses import replace
from itertools import count, product

import numpy as np
import pytest
import torch

from benchmarks.gpu import job, speak
from studio import Design, Preset, Sampling
from studio.engine.decode import DecodeLoop
from studio.engine.job import Prefix
from studio.model.catalog import fetch_codec
from studio.model.codec import load_codec
from studio.model.streaming import StreamState
from studio.postprocess.config import RuleConfig
from studio.take import Parent
from tests.engine.test_generation import assert_same, codes
from tests.kernels.test_graphs import eager, sped_up  # noqa: F401

# Repeats are favoured and the mask is wide, so a wrong history or frame number changes the codes.
STRICT = {"sampling": Sampling(repetition_penalty=0.3), "extra_mask_ids": tuple(range(20))}


def carrying_on(original, take, frames, **changes):
    prefix = Prefix.of(take, Parent(7, 2, frames))
    return replace(original, request=replace(original.request, **changes), prefix=prefix)


@pytest.mark.parametrize("graphed", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.usefixtures("eager")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("small-base", {}),
        ("large-base", {"in_context_s": 1}),
        ("large-presets", {"voice": Preset("ryan", "Softly.")}),
        ("design", {"voice": Design("A low voice.")}),
    ],
    ids=["x-vector", "in context", "preset", "design"],
)
def test_the_same_seed_and_text_give_the_same_take(engine_for, kind, settings, graphed):
    engine = engine_for(kind)
    originals = [
        job(16, 14, text_layout=layout, mask_frames=3, **STRICT, **settings)
        for layout in ("whole", "fed")
    ]
    cases = list(product(zip(originals, speak(engine, originals), strict=True), (0, 1, 7, 13)))
    engine = sped_up(engine) if graphed else engine
    assert engine.runner.graphed == graphed
    retakes = speak(engine, [carrying_on(*pair, frames) for pair, frames in cases])
    for ((_, parent), frames), take in zip(cases, retakes, strict=True):
        assert_same(take, parent)
        assert take.origin.parent == Parent(7, 2, frames)
        assert (take.frames[:frames], take.draws[:frames]) == (
            parent.frames[:frames],
            parent.draws[:frames],
        )
        assert [draw.masked for draw in take.draws] == [True] * 3 + [False] * 11
        np.testing.assert_array_equal(take.audio[: frames * 1920], parent.audio[: frames * 1920])


def test_only_the_rest_is_decoded_and_the_updates_still_join_up(engine_for, monkeypatch):
    engine, original = engine_for("small-base"), job(frames=40)
    (parent,) = speak(engine, [original])
    next_frame, steps = DecodeLoop.next_frame, count()
    monkeypatch.setattr(DecodeLoop, "next_frame", lambda loop: (next(steps), next_frame(loop))[1])
    updates = list(engine.stream([carrying_on(original, parent, 20, seed=1)], RuleConfig()))
    take = updates[-1].take
    assert next(steps) == 19  # prefill gives the first new frame
    assert codes(take)[:20] == codes(parent)[:20]
    assert codes(take)[20] != codes(parent)[20]
    assert [(u.frames, len(u.silent)) for u in updates] == [(21, 21), (29, 8), (37, 8), (40, 3)]
    np.testing.assert_array_equal(np.concatenate([u.audio for u in updates]), take.audio)
    whole = engine.codec.decode(torch.tensor(codes(take)), StreamState())
    np.testing.assert_allclose(take.audio, whole, atol=1e-5)


def test_eos_and_the_ceiling_count_the_kept_frames(engine_for):
    engine = engine_for("small-base")
    ending = job(frames=600, hold_stop_ms=400, sampling=Sampling(top_k=0))
    runaway = job(3, 200, postprocess="trim")
    parents = speak(engine, [ending, runaway])
    ended, stopped = (len(parent.frames) for parent in parents)
    assert parents[0].ended
    assert parents[1].judgement.evidence.guard.frames == stopped < 200
    jobs = [carrying_on(ending, parents[0], frames) for frames in (3, ended)]
    jobs.append(carrying_on(runaway, parents[1], stopped - 2))
    for take, parent in zip(speak(engine, jobs), [parents[0], *parents], strict=True):
        assert_same(take, parent)
        assert [d.stop_rank for d in take.draws] == [d.stop_rank for d in parent.draws]


def test_twins_keep_their_own_parents(engine_for):
    engine, original = engine_for("small-base"), job(frames=8)
    (parent,) = speak(engine, [original])
    one = carrying_on(original, parent, 4, seed=1)
    other = replace(one, prefix=replace(one.prefix, parent=Parent(8, 2, 4)))
    takes = speak(engine, [one, one, other, original])
    assert [t.origin.parent and t.origin.parent.take for t in takes] == [7, 7, 8, None]
    for take, expected in zip(takes, [*speak(engine, [one]) * 3, parent], strict=True):
        assert_same(take, expected)


@pytest.mark.parametrize("graphed", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("step", "calls_before"), [("first_frame", 0), ("next_frame", 3)])
def test_a_lack_of_memory_loses_nothing(eager, monkeypatch, graphed, step, calls_before):  # noqa: F811
    original = job(24, 12, text_layout="fed", **STRICT)
    (parent,) = speak(eager, [original])
    engine, real, calls = sped_up(eager) if graphed else eager, getattr(DecodeLoop, step), count()

    def failing_once(loop):
        frame = real(loop)
        if next(calls) == calls_before:
            raise MemoryError
        return frame

    monkeypatch.setattr(DecodeLoop, step, failing_once)
    for take in speak(engine, [carrying_on(original, parent, 5), original]):
        assert_same(take, parent)
    assert next(calls) > calls_before


def assert_warming_equals_decoding(codec, frames, codebooks):
    size = codec.network.quantizer.shape[1]
    ids = torch.randint(size, (frames + 2, codebooks), generator=torch.manual_seed(0))
    decoded, warmed = StreamState(), StreamState()
    codec.decode(ids[:frames], decoded)
    codec.warm(ids[:frames], warmed)
    assert warmed.memory.keys() == decoded.memory.keys()
    for layer, memory in decoded.memory.items():
        scale = max(memory.abs().max().item(), 1)
        torch.testing.assert_close(warmed.memory[layer], memory, atol=1e-5 * scale, rtol=0)
    after = [codec.decode(ids[frames:], state) for state in (warmed, decoded)]
    torch.testing.assert_close(*after, atol=1e-5, rtol=0)


@pytest.mark.parametrize("frames", [2, 90])
def test_a_warmed_codec_has_the_state_of_one_that_decoded_every_frame(engine_for, frames):
    assert_warming_equals_decoding(engine_for("small-base").codec, frames, 16)


@pytest.mark.usefixtures("mini")
def test_so_has_mimi():
    codec = load_codec(fetch_codec("kyutai/mimi"), torch.device("cpu"), torch.float32)
    assert_warming_equals_decoding(codec, 12, 8)
