"""Whatever was reported saved is there afterwards, and whatever is listed opens whole."""

import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from studio.audio.reference import read_clip
from tests.conftest import ROOT
from tests.library.writer import take_with


@pytest.fixture
def writer(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "tests.library.writer", tmp_path / "library", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(list(map(str, command)), cwd=ROOT, text=True, **pipes)

    return start


def reported(lines):
    return {int(take): int(seed) for take, seed in map(str.split, lines)}


def assert_intact(library, saved):
    listed = {entry.id: int(entry.seed) for entry in library.takes.find(limit=10**6)[0]}
    assert saved.items() <= listed.items()
    for take_id, seed in listed.items():
        take, written = library.takes.open(take_id), take_with(seed)
        np.testing.assert_array_equal(take.audio, written.audio)
        clips = (read_clip(t.request.voice.clip) for t in (take, written))
        np.testing.assert_array_equal(*clips)
    assert library.takes.open(*library.takes.add(take_with(5))).request.seed == 5


@pytest.mark.slow
def test_a_kill_at_each_step_of_a_write(library, writer):
    saved = {}
    for step in range(1, 11):  # a clip, a trace and its audio take three steps each
        process = writer(100 * step, 3, "die", step)
        saved |= reported(process.communicate()[0].splitlines())
        assert process.returncode == -9
    assert saved
    assert_intact(library, saved)


@pytest.mark.slow
def test_a_kill_at_any_moment(library, writer):
    saved, moments = {}, random.Random(0)
    for attempt in range(6):
        process = writer(1000 * attempt, 10**6)
        first = process.stdout.readline()
        time.sleep(moments.uniform(0, 0.05))
        process.kill()
        saved |= reported([first, *process.stdout])
        process.communicate()
    assert_intact(library, saved)


@pytest.mark.parametrize("what_fills", ["audio", "index"])
def test_a_full_disk_is_an_error_that_loses_nothing(library, writer, tmp_path, what_fills):
    saved = dict(zip(library.takes.add(take_with(0), take_with(1)), (0, 1), strict=True))
    room = 50_000
    if what_fills == "index":  # make it the largest file, with no free page
        with closing(sqlite3.connect(tmp_path / "library" / "library.sqlite")) as db, db:
            db.execute("CREATE TABLE ballast AS SELECT zeroblob(1000000)")
        room = (tmp_path / "library" / "library.sqlite").stat().st_size
    process = writer(2, 500, "full", room)
    out, complaint = process.communicate()
    assert complaint.startswith("The library in")
    assert complaint.count("\n") == 1
    assert not list(tmp_path.rglob("*.partial"))
    assert_intact(library, saved | reported(out.splitlines()))


def test_processes_write_together_while_another_deletes(library, writer):
    processes = [writer(1000 * n, 25) for n in range(3)]  # they also race to create the library
    while any(process.poll() is None for process in processes):
        library.takes.delete(*library.takes.add(take_with(7)))
        time.sleep(0.02)
    saved = reported(line for p in processes for line in p.communicate()[0].splitlines())
    assert len(saved) == library.takes.find()[1] == 75
    assert_intact(library, saved)
