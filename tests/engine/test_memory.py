"""Batches that the memory cannot hold are made smaller, and still give the same takes."""

from dataclasses import replace
from itertools import count

import pytest
import torch

from studio import Clone, Request, Studio
from studio.engine.decode import DecodeLoop
from studio.engine.engine import Engine
from studio.errors import MemoryLackError
from studio.model.codec import Codec
from studio.model.memory import explaining_lack_of_memory
from studio.resolve.examples import EXAMPLE_VOICES
from tests.engine.test_worker import assert_same


def run_out():
    torch.empty(2**60, dtype=torch.uint8)


@pytest.fixture
def twelve(checkpoints):
    usual = Request(
        "Hello there.",
        Clone(EXAMPLE_VOICES[0].clip),
        model=str(checkpoints / "small-base"),
        postprocess="off",
        hold_stop_ms=10**6,
    )
    return [replace(usual, seed=seed, max_frames=3 + seed % 4) for seed in range(12)]


@pytest.fixture
def loops(monkeypatch):
    """The rows of each loop that is asked for. One of more than `most` runs out of memory."""

    class Sizes(list):
        most = 99

    sizes, build = Sizes(), DecodeLoop.__init__

    def limited(loop, talker, sampler, *rest):
        sizes.append(sampler.rows)
        if sampler.rows > sizes.most:
            run_out()
        build(loop, talker, sampler, *rest)

    monkeypatch.setattr(DecodeLoop, "__init__", limited)
    return sizes


def assert_all_same(takes, others):
    for one, other in zip(takes, others, strict=True):
        assert_same(one, other)


def test_a_batch_is_sized_to_the_free_memory(studio, twelve, loops, monkeypatch):
    together = studio.speak_all(twelve)
    assert max(loops) == 12
    loops.clear()
    row = 2 * 64 * (2 * 2 * 2 * 16) * 4  # twice 64 slots of two layers' keys and values
    monkeypatch.setattr("studio.engine.worker.free_bytes", lambda _: 4.5 * row)
    assert_all_same(studio.speak_all(twelve), together)
    assert max(loops) == 4


def test_when_it_still_runs_out_the_idle_are_freed_and_it_is_halved(twelve, loops, checkpoints):
    studio = Studio(precision="float32")
    together = studio.speak_all(twelve)
    studio.speak(replace(twelve[0], model=str(checkpoints / "large-base")))
    loops.clear()
    loops.most = 4
    assert_all_same(studio.speak_all(twelve), together)
    assert (loops[:3], max(loops[3:])) == ([12, 6, 3], 3)
    assert "large-base" not in studio.running


def test_a_take_fails_only_if_it_cannot_run_alone(studio, twelve, loops):
    loops.most = 0
    with pytest.raises(MemoryLackError, match="not enough memory to generate"):
        studio.speak_all(twelve[:2])
    assert loops[:3] == [2, 1, 1]
    loops.most = 1
    assert len(studio.speak(twelve[0]).frames) == 3


@pytest.mark.parametrize(
    ("owner", "step", "calls_before"), [(Codec, "_run", 5), (Engine, "prepare_voice", 1)]
)
def test_running_out_in_the_codec_or_a_voice_loses_nothing(
    studio, twelve, monkeypatch, owner, step, calls_before
):
    together, real, calls = studio.speak_all(twelve[:4]), getattr(owner, step), count()

    def failing_once(*arguments):
        if next(calls) == calls_before:
            run_out()
        return real(*arguments)

    monkeypatch.setattr(owner, step, failing_once)
    assert_all_same(studio.speak_all(twelve[:4]), together)
    assert next(calls) > calls_before


@pytest.mark.parametrize(
    "words",
    [
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
        "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
        "cuFFT error: CUFFT_ALLOC_FAILED",
        "MPS backend out of memory (MPS allocated: 9.00 GB)",
    ],
)
def test_each_librarys_words_for_it_are_known(words):
    with pytest.raises(MemoryLackError), explaining_lack_of_memory("speak"):
        raise RuntimeError(words)
