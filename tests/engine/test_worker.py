"""Several callers on one device, and text that arrives while it is spoken."""

import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from studio import Clone, Request, Studio, StudioError, TextFeed
from studio.engine import engine, model_cache, row, sequence_output, worker
from studio.engine.batch import Batch
from studio.engine.decode import DecodeLoop, Prefill
from studio.engine.sampler import Sampler
from studio.engine.worker import Worker
from studio.errors import CancelledError
from studio.model.catalog import fetch_model
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES

WOMAN, MAN = (voice.clip for voice in EXAMPLE_VOICES)


@pytest.fixture
def usual(checkpoints):
    endless = {"postprocess": "off", "hold_stop_ms": 10**7, "max_frames": 12}
    return Request(
        "Hello there.", Clone(WOMAN), model=str(checkpoints / "small-base"), seed=3, **endless
    )


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as executor:
        yield executor


@pytest.fixture
def running(studio, usual, pool):
    """Another caller's take, which goes on until the test ends."""
    started, cancel = threading.Event(), threading.Event()
    endless = [replace(usual, max_frames=30_000)]
    future = pool.submit(
        studio.speak_all, endless, on_update=lambda _: started.set(), cancel=cancel
    )
    assert started.wait(60)
    future.stop = cancel.set
    yield future
    cancel.set()
    assert isinstance(future.exception(60), CancelledError)


def assert_same(one, other):
    assert [frame.codes for frame in one.frames] == [frame.codes for frame in other.frames]
    np.testing.assert_allclose(one.audio, other.audio, atol=1e-5)


def test_callers_join_a_running_take_and_get_what_they_would_alone(studio, usual, pool, running):
    requests = [replace(usual, text="Hi" + "!" * n, seed=n, max_frames=3 + 4 * n) for n in range(5)]
    joined = list(pool.map(studio.speak, requests))
    assert not running.done()
    running.stop()
    for request, take in zip(requests, joined, strict=True):
        assert_same(take, studio.speak(request))


def test_a_bad_request_or_a_nan_fails_its_own_caller_alone(studio, usual, running, monkeypatch):
    with pytest.raises(StudioError, match="covers every id"):
        studio.speak(replace(usual, extra_mask_ids=tuple(range(128))))
    with monkeypatch.context() as patch:
        poisoned = engine.PreparedVoice(torch.full((1, 32), torch.nan))
        patch.setattr(engine.Engine, "prepare_voice", lambda *_: poisoned)
        with pytest.raises(StudioError, match="NaN"):
            studio.speak(usual)
    assert len(studio.speak(usual).frames) == 12
    assert not running.done()


def test_a_request_for_another_model_is_not_overtaken(studio, usual, pool, running, checkpoints):
    def waiting(request):
        queued = threading.Event()
        future = pool.submit(studio.speak, request, lambda step, _: "Wait" in step and queued.set())
        assert queued.wait(60)
        return future

    other, same = waiting(replace(usual, model=str(checkpoints / "large-base"))), waiting(usual)
    assert not same.done()
    running.stop()
    assert [future.result(60).origin.model for future in (other, same)] == [
        "large-base",
        "small-base",
    ]


@pytest.mark.parametrize(
    "voice",
    [
        Clone(WOMAN),
        Clone(MAN, "I left the keys on the table, next to the letter.", check_transcript=False),
    ],
)
def test_text_in_pieces_is_spoken_as_it_comes_and_as_it_would_be_whole(studio, usual, pool, voice):
    pieces = ["So th", "en, it'", "s 12 and ", " ", "你好，", "the e", "nd."]
    whole = replace(
        usual, voice=voice, text="".join(pieces), text_layout="fed", max_frames=60, preprocess=False
    )
    more, sounding = TextFeed(), threading.Event()
    opening = replace(whole, text=pieces[0])
    future = pool.submit(studio.speak_as_written, opening, more, on_update=lambda _: sounding.set())
    for piece in pieces[1:]:
        studio.speak(usual)  # a row that waits holds up no other
        more.add(piece)
    assert sounding.wait(60)
    assert not future.done()
    more.close()
    assert future.result(60).request.text == whole.text
    assert_same(future.result(), studio.speak(whole))
    with pytest.raises(StudioError, match="would not be spoken"):
        more.add("Late.")


def test_a_feed_that_is_abandoned_frees_the_device(studio, usual, monkeypatch):
    monkeypatch.setattr(row, "TEXT_WAIT_SECONDS", 0.05)
    with pytest.raises(StudioError, match="No more text came"):
        studio.speak_as_written(usual, TextFeed())


def test_a_stable_prefix_keeps_its_tokens_whatever_follows(engine_for):
    tokenizer = engine_for("design").tokenizer
    texts = st.lists(st.sampled_from([*"the user's\n\t.,1你\u0301", " the", "'ll"])).map("".join)

    @settings(derandomize=True, max_examples=300, deadline=None, database=None)
    @given(texts, texts)
    def check(start, rest):
        stable = tokenizer.encode(tokenizer.stable_prefix(start.strip()))
        assert tokenizer.encode((start + rest).strip())[: len(stable)] == stable

    check()


@pytest.mark.parametrize(
    ("owner", "step", "calls_before"),
    [
        (Prefill, "run", 0),
        (DecodeLoop, "first_frame", 0),
        (DecodeLoop, "start", 1),  # as the two rows move to one loop
        (Sampler, "sample_residual", 40),  # in the middle of a frame that they share
    ],
)
@pytest.mark.slow
def test_running_out_of_memory_as_a_caller_joins_changes_no_ones_take(
    studio, usual, pool, monkeypatch, owner, step, calls_before
):
    earlier, real, calls = replace(usual, max_frames=80), getattr(owner, step), count()
    alone, add, sounding = studio.speak(earlier), Batch.add, threading.Event()

    def failing_once(*arguments):
        if next(calls) == calls_before:
            torch.empty(2**60, dtype=torch.uint8)
        return real(*arguments)

    def newcomer_first(worker, batch):  # so that the earlier take cannot end before it comes
        while sounding.is_set() and not worker._waiting and getattr(owner, step) is real:
            time.sleep(0.001)
        return newcomer(worker, batch)

    def adding(batch, rows):
        if len(batch):
            monkeypatch.setattr(owner, step, failing_once)
        return add(batch, rows)

    newcomer = Worker._next_to_join
    monkeypatch.setattr(Worker, "_next_to_join", newcomer_first)
    monkeypatch.setattr(Batch, "add", adding)
    future = pool.submit(studio.speak_all, [earlier], on_update=lambda _: sounding.set())
    assert sounding.wait(60)
    later = replace(usual, seed=4, max_frames=80)
    assert_same(studio.speak(later), studio.speak(later))
    assert_same(future.result(60)[0], alone)
    assert next(calls) > calls_before


def test_a_stop_between_an_arm_and_its_twin_stops_only_that_caller(
    studio, usual, running, monkeypatch
):
    sounding, stopped = threading.Event(), threading.Event()

    class StoppedBetweenReads(worker._QueuedRequest):
        """Stop lands just after the worker has read that the arms are still wanted."""

        def __getattribute__(self, name):
            value = super().__getattribute__(name)
            if name == "withdrawn" and len(self.jobs) == 2 and sounding.is_set():
                self.withdrawn = True
                if value:
                    stopped.set()
            return value

    def stop_once_the_worker_has(update):
        if update.frames > 4:
            sounding.set()
            assert stopped.wait(60)
            raise CancelledError

    monkeypatch.setattr(sequence_output, "chunk_after", lambda _: 1)  # an update for each frame
    monkeypatch.setattr(worker, "_QueuedRequest", StoppedBetweenReads)
    twins = [replace(usual, max_frames=30_000, mask_frames=0)] * 2
    with pytest.raises(CancelledError):
        studio.speak_all(twins, on_update=stop_once_the_worker_has)
    assert len(studio.speak(replace(usual, max_frames=80)).frames) == 80
    assert not running.done()


@pytest.fixture
def paused(usual, pool, monkeypatch):
    """A studio whose one take has started to sound, and now waits for more text."""
    monkeypatch.setattr(model_cache, "free_bytes", lambda _: 10**11)
    studio, more, sounding = Studio(precision="float32"), TextFeed(), threading.Event()
    opening = replace(usual, text="So then it is ", max_frames=40)
    future = pool.submit(studio.speak_as_written, opening, more, on_update=lambda _: sounding.set())
    assert sounding.wait(60)

    def finish():
        assert not future.done()
        more.add("the end.")
        more.close()
        take = future.result(60)
        assert_same(take, studio.speak(take.request))

    with closing(more):
        yield SimpleNamespace(studio=studio, finish=finish)


def test_a_take_that_waits_for_text_holds_up_no_device_call_and_no_model(
    paused, usual, pool, checkpoints
):
    studio = paused.studio
    call = pool.submit(studio.run, lambda *_: "done", ignore_progress)
    other = replace(usual, model=str(checkpoints / "large-base"))
    takes = [pool.submit(studio.speak, request) for request in (usual, other)]
    assert call.result(20) == "done"
    assert [len(take.result(20).frames) for take in takes] == [12, 12]
    paused.finish()


def test_a_device_call_cannot_unload_the_model_of_a_waiting_take(paused, pool, checkpoints):
    def load_two_and_free_all(models, progress):
        for name in ("large-base", "small-presets"):
            models.load(fetch_model(str(checkpoints / name)), "float32", progress)
        loaded = models.running
        models.evict_idle(keep_running=False)
        return loaded, models.running

    call = pool.submit(paused.studio.run, load_two_and_free_all, ignore_progress)
    assert [re.findall(r"(\S+) on CPU", models) for models in call.result(20)] == [
        ["small-presets", "small-base"],
        ["small-base"],
    ]
    paused.finish()


def test_a_model_with_no_room_beside_a_waiting_take_waits_and_holds_up_no_one(
    paused, usual, pool, checkpoints, monkeypatch
):
    tried = threading.Event()
    monkeypatch.setattr(model_cache, "free_bytes", lambda _: tried.set() or 0)
    other = pool.submit(paused.studio.speak, replace(usual, model=str(checkpoints / "large-base")))
    assert tried.wait(20)
    assert len(pool.submit(paused.studio.speak, usual).result(20).frames) == 12
    assert not other.done()
    paused.finish()
    assert other.result(60).origin.model == "large-base"
