"""Speeds and styles, from a script or a command to the files that are written."""

import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import srt

from studio import Library, Request, Script, StudioError
from studio.audio.pitch import median_pitch_hz
from studio.pipeline.plan import make_plan
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES
from tests.faults import plant_words

WOMAN, MAN = EXAMPLE_VOICES
SOURCE = "Woman: Sit down. [pause 1s] Now go.\nMan{}: See you there."


def takes_of(reading):
    return [part.outcome.take for part in reading.parts]


def exported(reader, reading, folder):
    """Gives the audio, and each caption's first and last sample."""
    reader.save(reading, folder / "a.wav")
    reader.save(reading, folder / "a.srt")
    cues = srt.parse((folder / "a.srt").read_text("utf-8"))
    times = np.array([(cue.start.total_seconds(), cue.end.total_seconds()) for cue in cues])
    return soundfile.read(folder / "a.wav")[0], (24_000 * times).astype(int)


def test_speeds_retime_a_reading_and_speak_nothing_again(reader, library, asked, tmp_path):
    plain = reader.read(replace(Script.parse(SOURCE.format(""), library.voices), seed=1))
    plain = reader.redo(plain, [3])
    asked.clear()
    script = Script.parse(SOURCE.format(" (2x)"), library.voices, speed=0.8)
    paced = library.readings.open(reader.read(replace(script, seed=1)).id)
    assert (asked, takes_of(paced)) == ([], takes_of(plain))

    (_, before), (audio, cues) = (exported(reader, one, tmp_path) for one in (plain, paced))
    assert len(audio) == paced.starts[-1]
    assert np.diff(cues).ravel() == pytest.approx(np.diff(before).ravel() / [0.8, 0.8, 1.6], abs=48)
    pauses_ms = (cues[1:, 0] - cues[:-1, 1]) / 24
    assert pauses_ms == pytest.approx([1_000 / 0.8, 350 / 0.8 + 350 / 1.6], abs=2)
    uncaptioned = audio.copy()
    for first, last in cues:
        uncaptioned[first:last] = 0
    assert np.square(uncaptioned).sum() < 0.005 * np.square(audio).sum()


def test_an_open_reading_at_another_speed_is_an_edit_of_it(mini, reader, library, asked):
    def read(speed, after):
        script = Script.of(Request("One. [pause] Two."), speed=speed)
        plan = make_plan(mini, replace(script, seed=None))
        return reader.read_plan(plan, ignore_progress, lambda _: None, after)

    first = read(1, None)
    asked.clear()
    assert (read(1.5, first).id, asked) == (first.id, [])
    assert "at 1.5x" in library.readings.open(first.id).sentence()
    assert library.readings.set_speed(first.id, 0.5).starts[-1] == 2 * first.starts[-1]
    with pytest.raises(StudioError, match="not 3"):
        first.at_speed(3)


def test_a_line_has_its_style_and_other_directions_are_only_noted(reader, library, asked):
    library.voices.add_style("Woman", "gruff", MAN.clip)
    source = "Ann (to Tom, softly): Please sit down.\nAnn (1.1x, Gruff): See you there."
    script = replace(Script.parse(source, library.voices, {"Ann": "Woman"}), seed=1)
    reading = reader.read(script)
    assert {request.text for request in asked} == {"Please sit down.", "See you there."}
    saved = library.voices.get("Woman")
    clips = [library.takes.request_of(take).voice.clip for take in takes_of(reading)]
    assert clips == [saved.clip, saved.get_style("gruff").clip]
    assert reading.notes[0] == (
        "Ann's directions that chose no style are not spoken: “to Tom” on line 1, “softly” on "
        "line 1. A line takes one of Woman's styles: gruff."
    )

    library.takes.files(takes_of(reading)[1])[0].unlink()
    with pytest.raises(StudioError, match="files of part 2 are lost"):  # and not the main voice
        reader.redo(reading, [2])

    restyled = Script.parse(source.replace("softly", "gruff"), library.voices, {"Ann": "Woman"})
    asked.clear()
    reader.redo_as_edited(reading, 1, restyled, ignore_progress, lambda _: None)
    assert "gruff" in next(r.voice.label for r in asked if r.text == "Please sit down.")


@pytest.mark.usefixtures("mini", "checking")
@pytest.mark.parametrize("captions", [[], ["--captions", "a.srt"]], ids=["take", "reading"])
def test_say_takes_a_style_and_a_speed(onset, monkeypatch, tmp_path, captions):
    plant_words(monkeypatch)
    voices = Library().voices
    if not voices.find("Paced"):
        voices.add("Paced", WOMAN.clip)
        voices.add_style("Paced", "sad", MAN.clip)
    say = ["say", "--model", "mini", "--voice", "Paced", "--style", "sad", "--text", "Go on now."]
    say += ["--seed", 1, "--out", "a.wav", "--trace", "a.json", *captions]
    assert onset(*say)[0] == 0
    plain = soundfile.read("a.wav")[0]
    assert onset(*say, "--speed", 1.25)[0] == 0
    fast = soundfile.read("a.wav")[0]
    assert len(fast) == round(len(plain) / 1.25)
    assert median_pitch_hz(fast) == pytest.approx(median_pitch_hz(plain), rel=0.05)
    trace = json.loads((tmp_path / "a.json").read_text())
    assert "sad" in trace["request"]["voice"]["clip"]
    assert trace["words_at_speed"][2]["start_ms"] == round(trace["words"][2]["start_ms"] / 1.25)
    assert onset("inspect", "a.json")[0] == 0
    assert "sad" in onset(*say, "--style", "angry")[0]


def test_a_bad_speed_or_a_stray_style_is_refused_before_a_model_is_needed(onset):
    say = ["say", "--model", "no/such-model", "--text", "Hi.", "--out", "a.wav"]
    for speed in ("0", "nan", "3"):
        assert onset(*say, "--speed", speed)[0].endswith(f"from 0.5 to 2, not {speed}.")
    assert "Invalid value for '--speed'" in onset(*say, "--speed", "fast")[1].err
    assert "--style needs a saved --voice" in onset(*say, "--style", "sad")[0]
