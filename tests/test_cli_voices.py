"""Styles and blends, from the command line."""

import json

import numpy as np
import pytest
import soundfile

from benchmarks.blends import measure
from studio import Library, Reader, Script, retake
from studio.library.showcase import Showcase, voices_on_offer
from studio.pipeline.showcase import ShowcaseReader
from studio.resolve.examples import EXAMPLE_VOICES
from tests.evaluation.sweep.conftest import table
from tests.pipeline.test_retake import assert_keeps

WOMAN, MAN = (voice.clip for voice in EXAMPLE_VOICES)


@pytest.fixture
def voices(monkeypatch, tmp_path):
    """The command finds these, and keeps the data folder that has its caches."""
    monkeypatch.setattr("studio.library.library.data_folder", lambda: tmp_path)
    Library().voices.add("Ann", WOMAN)
    return Library().voices


def test_styles_and_blends_are_saved_listed_and_deleted(onset, voices):
    code, printed = onset("reference", MAN, "--save", "ann", "--style", "gruff", "--json")
    assert (code, json.loads(printed.out)["style"]["sounds_like_another"]) == (0, True)
    assert "Saved as Ann (gruff).\nWarning: Its similarity" in printed.err
    printed = onset("voices", "add", "Ann", WOMAN, "--stretch", "0.3-3", "--style", "calm")[1]
    assert "Warning: Its" not in printed.err
    assert onset("voices", "blend", "Mix", "Ann", "Ann (gruff)", "--weight", 0.25)[0] == 0

    rows = [line.split("\t") for line in onset("voices")[1].out.splitlines()]
    assert [row[0] for row in rows] == ["Ann", "Ann (calm)", "Ann (gruff)", "Mix"]
    assert ["someone else" in row[-1] for row in rows[1:3]] == [False, True]
    assert rows[3][2:] == ["blend", "75% Ann + 25% Ann (gruff)"]

    assert "needs --save" in onset("reference", MAN, "--style", "sad")[0]
    assert "choose from calm, gruff" in onset("voices", "delete", "Ann", "--style", "sad")[0]
    assert onset("voices", "delete", "Ann", "--style", "GRUFF")[0] == 0
    assert "with its styles calm." in onset("voices", "delete", "Ann")[1].err
    assert [voice.name for voice in voices.all()] == ["Mix"]


@pytest.mark.slow
def test_a_blend_is_said_retaken_and_swept(onset, voices, mini, monkeypatch, tmp_path):
    monkeypatch.setattr("studio.core.Studio", lambda *_, **__: mini)  # it is loaded already
    voices.add_style("Ann", "gruff", MAN)
    voices.add_blend("Mix", voices.blend("Ann", "Ann (gruff)", 0.2))
    text = "Please close the window before you leave."
    assert onset("say", "--voice", "mix", "--text", text, "--out", "a.wav", "--seed", 1)[0] == 0
    parent = Library().takes.open(1)
    child = retake(mini, parent, 4, seed=2)
    assert_keeps(child, parent)
    assert child.request.voice.label == "Mix, 80% Ann + 20% Ann (gruff)"

    (tmp_path / "p.txt").write_text("Please sit down.")
    options = ["--prompts", "p.txt", "--asr", "none", "--seeds", 1, "--trimming", "prepared,raw"]
    chosen = ["--voice", "Mix", "--voice", "Ann (gruff)"]
    assert onset("sweep", *options, *chosen, "--mask-frames", 2, "--out", "out")[0] == 0
    rows = table(tmp_path / "out")
    assert [row["trimming"] for row in rows if row["reference"] == "Mix"] == ["prepared", "raw"]
    assert all(row["similarity"] for row in rows)
    refusal = onset("sweep", *options, *chosen, "--voice-mode", "in-context", "--out", "no")[0]
    assert "Mix is a blend" in refusal


@pytest.mark.slow
def test_a_blends_voice_moves_from_one_to_the_other_and_keeps_its_words(mini, tmp_path):
    # mini knows nothing between its man and its woman, so both voices are the man.
    # It reaches his highest pitch at about weight 0.5, so the middle arm lies below that.
    audio, rate = soundfile.read(MAN)
    soundfile.write(raised := tmp_path / "raised.wav", audio, round(rate * 2 ** (4 / 12)))
    rows = [measure(mini, MAN, raised, weight, sentences=4) for weight in (0, 0.25, 1)]
    assert (np.diff([row.pitch_hz for row in rows]) > 0).all()
    assert (np.diff([row.like_second - row.like_first for row in rows]) > 0).all()
    assert max(row.word_errors for row in rows) < 0.3


@pytest.mark.slow
def test_a_blend_reads_in_a_script_and_in_a_showcase_that_outlives_it(voices, mini):
    library = Library()
    voices.add_style("Ann", "gruff", MAN)
    mix = voices.add_blend("Mix", voices.blend("Ann", "Ann (gruff)", 0.2)).clone()
    reading = Reader(mini, library).read(Script.parse("Mix: Hello.", voices))
    assert library.takes.request_of(reading.parts[0].outcome.take).voice.label == mix.label

    showcase = Showcase("Shop", exhibits=[voices_on_offer(voices.all())["mix"][0]])
    ShowcaseReader(mini, library).read(showcase, ["Hello."])
    voices.delete("Mix")
    ShowcaseReader(mini, library).read(showcase, ["Hello.", "Come in."])
    labels = [library.takes.request_of(take).voice.label for _, _, take in showcase.readings]
    assert labels == [mix.label] * 2
