"""The graphed engine, replayed on the CPU, against the eager one."""

from copy import copy
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from benchmarks.gpu import codes_of, job, speak
from studio import Sampling, TextFeed
from studio.engine import runner, speedups
from studio.engine.decode import DecodeLoop
from studio.model import graphs
from studio.model.operations import PLAIN
from studio.postprocess.config import RuleConfig
from tests.kernels import recorded_graph
from tests.kernels.recorded_graph import RecordedGraph


@pytest.fixture
def eager(engine_for, monkeypatch):
    monkeypatch.setattr(graphs, "capture", recorded_graph.capture)
    monkeypatch.setattr(speedups, "checked_kernels", lambda _: PLAIN)
    monkeypatch.setattr(runner, "_FRAMES_RESERVED_IN_A_GRAPH", 4)
    return engine_for("large-base")


def sped_up(eager):
    engine = copy(eager)
    engine.runner = speedups.fastest_runner(engine.model.talker, engine.config)
    engine.codec = speedups.fastest_codec(engine.codec, engine.config.codebooks)
    return engine


def added(engine, batch, jobs):
    rows = engine.new_rows(jobs, RuleConfig())
    batch.add(rows)
    return rows


def test_replays_give_the_eager_takes_from_one_batch_to_the_next(eager):
    graphed = sped_up(eager)
    assert graphed.runner.graphed
    assert graphed.codec.graphs
    for jobs in (
        [job(frames=10)],
        [job(23, 5, seed=1, sampling=Sampling(temperature=2), text_layout="fed")],
        [job(frames=5, sampling=Sampling(top_k=3, predictor_top_p=0.5))],
        [job(frames=6, mask_frames=n, extra_mask_ids=(*range(99),)) for n in range(4)],
        [job(5, 6, in_context_s=2), job(600, 3)],
        [job(17, 45)],  # outgrows its cache
        [job(frames=4, seed=2)],
    ):
        replays = RecordedGraph.replays
        for ours, plain in zip(speak(graphed, jobs), speak(eager, jobs), strict=True):
            np.testing.assert_array_equal(codes_of(ours), codes_of(plain))
            np.testing.assert_allclose(ours.audio, plain.audio, atol=1e-5)
        assert RecordedGraph.replays >= replays + len(ours.frames)


def test_rows_join_wait_and_leave_a_graphed_batch_unchanged(eager):
    more = TextFeed()
    whole = job(24, 20, text_layout="fed", seed=3)
    opening = replace(whole, request=replace(whole.request, text=whole.request.text[:8]), more=more)
    later = {2: [job(frames=5, seed=1), job(9, 12, seed=2)], 9: [job(30, 6, seed=4)]}
    engine = sped_up(eager)
    batch, takes = engine.new_batch(), {}
    jobs = dict(zip(added(engine, batch, [opening]), [whole], strict=True))
    for step in range(60):
        if step in later:
            jobs |= zip(added(engine, batch, later[step]), later[step], strict=True)
        if step == 12:
            more.add(whole.request.text[8:])
            more.close()
        takes |= {row: update.take for row, update in batch.step() or ()}
    assert len(takes) == 4
    for row, take in takes.items():
        np.testing.assert_array_equal(codes_of(take), codes_of(*speak(eager, [jobs[row]])))


def test_a_replay_that_differs_means_running_eagerly_and_saying_so(eager, monkeypatch, caplog):
    def capturing_wrongly(work, stream, pool):
        return recorded_graph.capture(lambda: {k: v * 2 for k, v in work().items()}, stream, pool)

    monkeypatch.setattr(graphs, "capture", capturing_wrongly)
    engine = sped_up(eager)
    assert (engine.runner.graphed, engine.codec.graphs) == (False, None)
    assert caplog.text.count("Running without CUDA graphs") == 2
    assert len(speak(engine, [job(frames=3)])[0].frames) == 3


def test_a_lack_of_memory_rewinds_the_frame_that_was_launched_ahead(eager, monkeypatch):
    engine, jobs = sped_up(eager), [job(frames=12), job(frames=12, seed=5)]
    batch, next_frame, calls = engine.new_batch(), DecodeLoop.next_frame, count()

    def failing_once(loop):
        frame = next_frame(loop)
        if next(calls) == 5:
            raise MemoryError
        return frame

    monkeypatch.setattr(DecodeLoop, "next_frame", failing_once)
    rows = [added(engine, batch, [one])[0] for one in jobs]
    last = {}
    while len(batch):
        last |= dict(batch.step())
    for row, one in zip(rows, jobs, strict=True):
        np.testing.assert_array_equal(codes_of(last[row].take), codes_of(speak(eager, [one])[0]))


def test_idle_loops_are_freed_for_a_batch_that_needs_their_memory(eager):
    engine, jobs = sped_up(eager), [job(frames=4, seed=seed) for seed in range(3)]
    added(engine, engine.new_batch(), jobs)
    assert engine.runner._idle
    added(engine, engine.new_batch(free_bytes=lambda: 1), jobs)
    assert not engine.runner._idle
