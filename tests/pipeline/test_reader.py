"""Readings by `mini`. A fault is planted by changing a request on its way to the model."""

import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

from studio import Design, Library, Request, Script, StudioError
from studio.audio.pitch import median_pitch_hz
from studio.errors import CancelledError
from studio.library.reading import Outcome, Part, Reading
from studio.pipeline import batches
from studio.text.chunks import Phrase
from tests.conftest import ROOT

SOURCE = (
    "Woman: The coffee is ready.\nMan: Please close the window.\nWoman: See you at the station."
)
RUNAWAY = {"max_frames": 9}  # cut off in mid-sentence, as a guard does to babble


def script(library, source=SOURCE, **options):
    return replace(Script.parse(source, library.voices), **{"seed": 1} | options)


def takes_of(reading):
    return [part.outcome and part.outcome.take for part in reading.parts]


def test_a_suspect_part_is_retried_twice_from_new_seeds_and_stays_flagged(reader, library, asked):
    def spoil(request):
        first = [r.text for r in asked].count(request.text) == 1
        return RUNAWAY if "window" in request.text or (first and "coffee" in request.text) else {}

    asked.spoil = spoil
    reading = reader.read(script(library))
    assert [part.outcome.tries for part in reading.parts] == [2, 3, 1]
    assert len({request.seed for request in asked}) == len(asked) == 6
    assert list(reading.flags) == [2]
    assert reading.sentence().endswith("in 3 parts, 1 flagged: 2.")

    asked.spoil = lambda _: {"max_frames": 99}
    redone = reader.redo(reading, [2])
    assert (redone.flags, len(asked)) == ({}, 7)
    assert takes_of(redone)[::2] == takes_of(reading)[::2]


def test_a_cancelled_reading_carries_on_and_an_edit_speaks_only_its_line(
    reader, library, asked, monkeypatch, tmp_path
):
    def cancel_after_two(step, _):
        if step.startswith("2 of 3"):
            raise CancelledError

    monkeypatch.setattr(batches, "BATCH_ROWS", 2)
    with pytest.raises(CancelledError):
        reader.read(script(library, seed=None), cancel_after_two)
    broken = library.readings.open(1)
    assert broken.sentence() == "Unfinished: 2 of 3 parts, none flagged."
    with pytest.raises(StudioError, match="Part 3 has not been spoken"):
        reader.save(broken, tmp_path / "a.wav")

    asked.clear()
    whole = reader.read(script(library, seed=None))
    assert (whole.id, takes_of(whole)[:2]) == (1, takes_of(broken)[:2])
    edited = reader.read(script(library, f"Man: Come in.\n{SOURCE}", seed=whole.seed))
    assert {request.text for request in asked} == {"See you at the station.", "Come in."}
    assert takes_of(edited)[1:] == takes_of(whole)

    library.readings.delete(whole.id)
    assert library.readings.open(edited.id) == edited
    library.readings.delete(edited.id)
    assert library.takes.find("clean")[1] == 0


@pytest.mark.usefixtures("mini")
@pytest.mark.slow
def test_a_killed_command_carries_on_without_redoing_a_part(onset, tmp_path):
    (tmp_path / "a.txt").write_text(" [pause 100ms] ".join(["It is late."] * 30))
    say = ["say", "--model", "mini", "--text-file", tmp_path / "a.txt", "--out", tmp_path / "a.wav"]
    readings = Library().readings
    before = readings.newest(1)
    with subprocess.Popen([sys.executable, "-m", "app", *say], cwd=ROOT) as process:
        while (now := readings.newest(1)) == before or not now[0].spoken:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    broken = readings.open(now[0].id)
    assert not broken.finished
    assert f"{broken.spoken} of 30 parts are spoken" in onset(*say)[1].err
    whole = readings.open(broken.id)
    assert whole.finished
    assert {p for p in broken.parts if p.outcome and not p.outcome.doubt} <= set(whole.parts)


def test_a_designed_voice_holds_across_parts(reader, library, asked):
    text = "Welcome back to the show. [pause 1s] It was a long week. [pause 1s] Let us begin."
    reading = reader.read(Script.of(Request(text, Design("A man with a low voice."), seed=1)))
    assert isinstance(asked[0].voice, Design)
    assert len({request.voice for request in asked if request.text in text}) == 1
    sample, *pitches = (
        median_pitch_hz(library.takes.open(part.outcome.take).heard())
        for part in (*reading.samples_of_voices, *reading.parts)
    )
    assert pitches == pytest.approx([sample] * 3, rel=0.2)


def test_only_a_sentence_end_is_terminal(reader, library):
    text = "When we came home that night after the long and rather tiring day at work, " * 2
    reading = reader.read(Script.of(Request(f"{text}we slept.", seed=1)))
    assert [library.takes.open(take).trace.terminal for take in takes_of(reading)] == [False, True]


def test_one_part_is_the_take_of_its_seed(reader, library, mini):
    request = Request("Good morning.", seed=5)
    (take,) = takes_of(reader.read(Script.of(request)))
    np.testing.assert_array_equal(library.takes.open(take).audio, mini.speak(request).audio)


def test_a_part_whose_pace_strays_from_its_own_voice_is_flagged():
    phrases = (Phrase("", "This sentence is quite long enough to have a pace of its own.", True),)
    paces = {"Slow": [1.5, 1.6, 1.5, 1.4], "Usual": [1, 1.1, 1.5, 0.9, 0.6]}
    spoken = [(name, pace) for name, own in paces.items() for pace in own]
    parts = [
        Part(n, "", n, name, phrases, 0, Outcome(n, 1, None, None, 0, 1, pace))
        for n, (name, pace) in enumerate(spoken, start=1)
    ]
    assert list(Reading(1, 1, "", {}, (), 0, tuple(parts)).flags) == [7, 9]
