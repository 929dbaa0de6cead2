import csv
import json
from dataclasses import fields, replace

import numpy as np
import pytest
import soundfile

from components.figures.take_figure import take_figure
from studio import StudioError
from studio.audio.files import read_audio
from studio.audio.levels import window_levels_dbfs
from studio.engine import model_cache as residence
from studio.evaluation import inspection
from studio.evaluation.inspection import inspect_recording, inspect_trace
from studio.library.take_files import load_take
from studio.postprocess.config import RuleConfig
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from tests.conftest import reference_material

WOMAN = EXAMPLE_VOICES[0]


def with_a_stray_word(audio):
    """A pause of 0.8 s, and then the recording's own loudest 0.28 s."""
    power = np.convolve(np.square(audio[::24]), np.ones(280), "valid")
    word = audio[24 * power.argmax() :][:6720] * np.hanning(6720) ** 0.3
    return np.concatenate([audio, np.zeros(19_200), word, np.zeros(2_400)])


@pytest.mark.slow
def test_real_renders_lose_no_speech_and_a_stray_word_after_them_is_caught(mini, tmp_path):
    folder, cut = reference_material("renders"), 0
    with (folder / "manifest.tsv").open(encoding="utf-8") as manifest:
        renders = list(csv.DictReader(manifest, delimiter="\t"))
    assert len(renders) == 20
    for render in renders:
        good = inspect_recording(mini, folder / render["file"], render["text"])
        soundfile.write(tmp_path / "bad.wav", with_a_stray_word(good.audio), 24_000)
        bad = inspect_recording(mini, tmp_path / "bad.wav", render["text"])
        for text in (render["text"], ""):
            kept, spoiled = (seen.judged_by(mini.rules, text) for seen in (good, bad))
            assert not kept.judgement.suspect
            for seen in (kept, spoiled):  # by level, and not by the rules' own idea of silence
                removed = good.audio[len(seen.heard("trim")) :]
                assert (window_levels_dbfs(removed, 1920) < -45).all(), render["file"]
            gone = len(spoiled.heard("trim")) < len(good.audio) + 19_200
            assert gone or spoiled.judgement.suspect, render["file"]
            assert text or not gone
            cut += gone
    assert cut >= 18  # the others could be their texts' own last phrases, and are flagged


def test_a_long_recording_is_encoded_in_pieces_to_nearly_the_same_ids(mini, monkeypatch, tmp_path):
    soundfile.write(tmp_path / "long.wav", np.tile(read_audio(WOMAN.clip, 9), 3), 24_000)
    whole = inspect_recording(mini, tmp_path / "long.wav").trace
    monkeypatch.setattr(residence, "_ENCODED_FRAMES", 50)
    pieces = inspect_recording(mini, tmp_path / "long.wav").trace
    assert len(whole.ids) > 100
    assert np.mean(np.equal(whole.ids, pieces.ids)) > 0.8
    assert np.mean(np.equal(whole.silent, pieces.silent)) > 0.98


def test_a_recording_past_the_limit_is_refused_and_not_cut_short(mini, monkeypatch):
    monkeypatch.setattr(inspection, "MAX_RECORDING_MINUTES", 0.03)
    with pytest.raises(StudioError, match="over the limit"):
        inspect_recording(mini, WOMAN.clip)


def test_a_trace_of_ours_comes_back_whole_and_a_damaged_column_is_left_out():
    stored = STORED_TAKES[2]
    take, line = load_take(stored.trace, stored.audio), stored.trace.read_text()
    seen = inspect_trace("t", line, take.rules, stored.audio)
    assert (seen.draws, seen.judgement) == (take.draws, take.judgement)
    damaged = json.dumps(json.loads(line) | {"masked": ["yes"], "level_dbfs": None})
    bare = inspect_trace("t", damaged, take.rules)
    assert (bare.draws, bare.judgement) == ((), take.judgement)
    assert bare.judged_by(
        replace(bare.rules, dropout_max_ms=1e6, dropout_reads=99)
    ).judgement.suspect


def test_audio_that_ends_before_its_trace_is_said_to(tmp_path):
    stored = STORED_TAKES[0]
    soundfile.write(tmp_path / "cut.wav", read_audio(stored.audio, 1)[:24_000], 24_000)
    line = stored.trace.read_text()
    (said,) = inspect_trace("t", line, RuleConfig(), tmp_path / "cut.wav").losses
    assert said.startswith("cut.wav ends at 1.00 s, and the trace goes on to")
    assert inspect_trace("t", line, RuleConfig(), stored.audio).losses == ()


def test_a_foreign_trace_is_told_all_its_faults_and_a_format_that_works():
    with pytest.raises(StudioError) as refusal:
        inspect_trace("t", '{"tokens": [1, 2], "frame_ms": "80", "terminal": 5}', RuleConfig())
    said = str(refusal.value)
    assert said.startswith('It lacks "codes", "silent" and "ended". Its "frame_ms" must be')
    assert 'Its "terminal" must be' in said
    assert len(inspect_trace("t", said[said.index("{") : -1], RuleConfig()).frames) == 2


def test_audio_that_its_trace_does_not_cover_is_refused():
    with pytest.raises(StudioError, match="not the same take"):
        inspect_trace("t", STORED_TAKES[0].trace.read_text(), RuleConfig(), STORED_TAKES[2].audio)


@pytest.mark.parametrize("value", [0, 0.5, 10**9])
def test_any_allowed_constant_gives_a_verdict_and_a_figure(value):
    stored = STORED_TAKES[2]
    seen = inspect_trace("t", stored.trace.read_text(), RuleConfig(), stored.audio)
    for constant in fields(RuleConfig):
        for text in (seen.trace.text, ""):
            judged = seen.judged_by(RuleConfig(**{constant.name: value}), text)
            assert len(judged.heard()) <= len(seen.audio)
            assert "Waveform" in take_figure(judged, "trim").plot
