"""The faults that Qwen3-TTS users meet, through the command line.

tests/components/test_field_reports.py has them through the page.
"""

import json

import numpy as np
import pytest
import soundfile

from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Clone, Library, Request, Studio
from studio.audio.files import read_audio
from studio.audio.levels import window_levels_dbfs
from studio.audio.pitch import median_pitch_hz
from studio.paths import data_folder
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES
from tests.faults import plant, room_tone_after, sounding
from tests.speech import CONTAINERS, MAN, encoded, meeting, noise

CLIP, TRANSCRIPT = EXAMPLE_VOICES[1].clip, EXAMPLE_VOICES[1].transcript


@pytest.fixture(autouse=True)
def _own_library(mini, monkeypatch, tmp_path):
    (tmp_path / "cache").symlink_to(data_folder() / "cache")
    monkeypatch.setenv("ONSET_HOME", str(tmp_path))


@pytest.fixture
def say(onset, mini, monkeypatch, tmp_path):
    """Gives the exit status or message, what was told, the audio, and each take's trace."""
    monkeypatch.setattr("studio.core.Studio", lambda *_, **__: mini)  # it is loaded already

    def run(text, *options):
        files = ["--out", "out.wav", "--trace", "out.json"]
        code, printed = onset("say", "--text", text, "--seed", 1, *files, *options)
        if isinstance(code, str):
            return code, printed.err, None, []
        traces = [json.loads(line) for line in (tmp_path / "out.json").read_bytes().splitlines()]
        return code, printed.err, read_audio(tmp_path / "out.wav", 999), traces

    return run


def test_room_tone_after_a_sentence_is_stopped_and_the_speech_kept(say, monkeypatch):
    text = "Could you close the window before you leave?"
    speech = say(text)[2]
    room_tone_after(monkeypatch, len(speech))
    _, told, audio, (trace,) = say(text)
    assert trace["guard"] == "dead_air"
    assert len(trace["codes"]) * 1920 < len(speech) + 6 * 24_000
    assert len(audio) == pytest.approx(len(speech), abs=12_000)
    assert "s: dead air." in told


@pytest.mark.parametrize("text", ["Go.", "7。"])
def test_babble_after_a_word_is_stopped_and_never_clean(say, checkpoints, monkeypatch, text):
    monkeypatch.setattr("studio.core.Studio", Studio)
    plant(monkeypatch, "", hold_stop_ms=60_000)
    *_, (trace,) = say(text, "--model", checkpoints / "small-base")
    assert (trace["guard"], len(trace["codes"]) * 0.08 < 8) == ("ceiling", True)
    assert trace["verdict"]["rule"] != "clean" or trace["verdict"]["suspect"]


def test_a_slow_read_is_not_cut(say):
    options = ["--describe", "A woman, speaking slowly."]
    *_, audio, (trace,) = say("Breathe in... hold... and let go.", *options)
    assert (trace["verdict"]["rule"], len(audio)) == ("clean", len(trace["codes"]) * 1920)


def test_a_loud_ending_is_faded_with_a_note_and_no_verdict(say, monkeypatch):
    sounding(monkeypatch, lambda audio, _: audio + 0.1)
    _, told, audio, (trace,) = say("I will call you again tomorrow.")
    assert "still sounding" in told
    assert (trace["verdict"]["rule"], trace["verdict"]["suspect"]) == ("clean", False)
    assert abs(audio[-1]) < 0.001 < 0.05 < abs(audio[-130:-120].mean())


def test_a_chunk_that_runs_away_is_retried_and_the_job_is_no_success(say, monkeypatch):
    tries = plant(monkeypatch, "second", hold_stop_ms=60_000, max_frames=12)
    code, told, _, traces = say("This is the first. [pause 1s] And this is the second.")
    assert (code, len(set(tries)), len(traces)) == (3, 3, 2)
    assert "Part 2 at 0:0" in told
    assert "1 flagged: 2." in told


@pytest.mark.slow
def test_a_transcript_of_part_of_the_clip_is_caught_with_the_heard_one_offered(say):
    partial = ["--reference", CLIP, "--transcript", "I left the keys on the table."]
    message = say("Hello there.", *partial)[0]
    assert "the clip adds “next to the letter from your brother”" in message
    assert "Whisper hears “I left the keys" in message
    *_, (trace,) = say("Hello there.", *partial, "--transcribe")
    assert word_error_rate([TRANSCRIPT], [trace["request"]["voice"]["transcript"]]) == 0
    *_, (trace,) = say("Hello there.", *partial, "--trust-transcript")
    assert trace["request"]["voice"]["transcript"] == partial[-1]


def test_a_reference_that_ends_mid_word_is_padded(say, tmp_path):
    loudest = window_levels_dbfs(MAN[48_000:], 320).argmax()
    soundfile.write(tmp_path / "cut.wav", MAN[: 48_000 + 320 * loudest], 24_000)
    assert "closing pause from 0 to 150 ms" in say("Hello.", "--reference", "cut.wav")[1]


def test_any_format_gives_the_same_voice_and_needs_no_whisper(say, mini, tmp_path, monkeypatch):
    monkeypatch.setattr(Studio, "transcribe", lambda *_, **__: pytest.fail("Whisper was asked"))

    def x_vector(clip):  # a short take's own pitch varies too much from draw to draw
        (job,) = mini.resolve_all([Request("Hello.", Clone(clip))])
        return mini.run(
            lambda models, report: models.load(job.model.files, None, report).prepare_voice(job),
            ignore_progress,
        ).x_vector

    clean = x_vector(CLIP)
    to_the_woman = (x_vector(EXAMPLE_VOICES[0].clip) - clean).norm()
    for name in CONTAINERS:
        code, _, _, (trace,) = say(
            "Please close the window.", "--reference", encoded(tmp_path, name)
        )
        assert (code, trace["verdict"]["suspect"]) == (0, False)
        assert (x_vector(tmp_path / name) - clean).norm() < 0.1 * to_the_woman, name


def test_a_useless_reference_is_named_and_a_clipped_or_long_one_is_used(say, onset, tmp_path):
    for name, audio in [
        ("silent", noise(3, 1e-5)),
        ("short", MAN[12_000:24_000]),
        ("clipped", MAN * 40),
    ]:
        soundfile.write(tmp_path / f"{name}.wav", audio.clip(-1, 1), 24_000)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("Minutes of the meeting")
    causes = {"silent": "silent", "short": "too short", "empty": "an empty", "text": "not audio"}
    for name, cause in causes.items():
        assert f"{name}.wav is {cause}" in say("Hello.", "--reference", f"{name}.wav")[0]
    assert "The reference is clipped" in say("Hello.", "--reference", "clipped.wav")[1]

    clean_from, clean_to = meeting(tmp_path / "hour.wav", minutes_before=60)
    _, told, _, (trace,) = say("Hello.", "--reference", "hour.wav")
    start, end = trace["request"]["voice"]["stretch"]
    assert clean_from - 0.2 < start < end < clean_to + 0.2
    assert f"Used {start:.2f} to {end:.2f} s" in told
    shown = onset("reference", "hour.wav", "--stretch", "1:00:01-1:00:12.5", "--save", "Cut")[1].out
    assert "Stretch: 3601.00 to 3612.50 s" in shown
    assert Library().voices.get("Cut").seconds == 11.5


@pytest.mark.slow
def test_300_words_end_as_written_at_the_same_pace_and_pitch(say):
    text = " ".join([*SENTENCES[:40], "She left with the purple umbrella."])
    code, _, audio, traces = say(text, "--reference", EXAMPLE_VOICES[0].clip)
    assert (code, len(text.split()) >= 300) == (0, True)
    assert "purple umbrella" in transcribe([audio[-5 * 24_000 :]])[0].lower()
    first, last = np.array_split(audio, 3)[::2]
    assert median_pitch_hz(last) == pytest.approx(median_pitch_hz(first), rel=0.05)
    paces = [trace["silent"].count(False) / len(trace["text"]) for trace in traces]
    assert np.mean(paces[-5:]) == pytest.approx(np.mean(paces[:5]), rel=0.1)


def test_the_text_as_spoken_is_said_and_shown(say):
    _, told, audio, (trace,) = say("Dr. Lee paid $1,204.50 on 3 May.")
    assert f"Spoken as “{trace['text']}”" in told
    assert trace["written"] == "Dr. Lee paid $1,204.50 on 3 May."
    assert "204" in transcribe([audio])[0]


def test_spoken_prints_a_chinese_amount(onset, checkpoints):
    printed = onset("spoken", "--text", "共4750元", "--model", checkpoints / "small-base")[1]
    assert printed.out == "共四千七百五十元\n"


def test_a_pronunciation_list_is_followed(say, tmp_path):
    (tmp_path / "list.txt").write_bytes("SQL = sequel\r\n".encode("utf-8-sig"))
    assert say("I like SQL.", "--pronunciations", "list.txt")[3][0]["text"] == "I like sequel."


def test_a_pause_mark_is_a_pause_of_that_length(say):
    loud = np.flatnonzero(window_levels_dbfs(say("Wait. [pause 1.5s] Now go.")[2], 240) >= -45)
    assert 10 * np.diff(loud).max() == pytest.approx(1_500, abs=40)


@pytest.mark.parametrize("text", ["Hello there.", "Hello. [pause 1s] There you are."])
def test_the_same_seed_gives_the_same_take(say, text):
    first, again, other = (say(text, "--no-keep", "--seed", seed)[2] for seed in (5, 5, 6))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_a_designed_voice_is_kept_and_then_stays_the_same(say, onset):
    line = "Welcome back. Let me tell you what we found."
    designed = say(line, "--describe", "A man with a low voice.")[2]
    keep = ["out.wav", "--transcript", line, "--trust-transcript", "--save", "Kept"]
    assert onset("reference", *keep)[0] == 0
    pitches = [median_pitch_hz(say(text, "--voice", "Kept")[2]) for text in SENTENCES[:3]]
    assert pitches == pytest.approx([median_pitch_hz(designed)] * 3, rel=0.2)


def test_an_ignored_style_is_said(onset, checkpoints):
    options = ["--model", checkpoints / "small-presets", "--speaker", "ryan", "--describe", "Sad."]
    told = onset("say", "--text", "Hi.", "--out", "a.wav", "--max-frames", 2, *options)[1].err
    assert "ignores style instructions" in told


def test_a_nan_is_an_error_and_writes_no_file(say, monkeypatch, tmp_path):
    sounding(monkeypatch, lambda audio, _: audio * np.nan)
    assert "NaN" in say("Hello.")[0]
    assert not (tmp_path / "out.wav").exists()


def test_a_script_is_read_in_saved_voices_and_one_line_redone(onset, say, tmp_path):
    voices = Library().voices
    for voice in EXAMPLE_VOICES:
        voices.add(f"Scripted {voice.name}", voice.clip)
    (tmp_path / "play.txt").write_text(
        "Ann: Good morning to you.\nScripted man: Is it that late?\n"
    )
    read = ["script", "play.txt", "--out", "a.wav", "--captions", "a.srt", "--seed", 3]
    assert "'Ann' on line 1 has no voice" in onset(*read)[0]
    assert "not 'Anne'" in onset(*read, "--cast", "Anne=Scripted woman")[0]
    heard = []
    for redo in ([], ["--redo", 2]):
        assert onset(*read, "--cast", "ann=scripted woman", *redo)[0] == 0
        heard.append(read_audio(tmp_path / "a.wav", 60))
    assert median_pitch_hz(heard[0][:24_000]) > 1.3 * median_pitch_hz(heard[0][-24_000:])
    np.testing.assert_array_equal(heard[0][:24_000], heard[1][:24_000])
    assert not np.array_equal(heard[0], heard[1])
    assert "Ann: Good morning to you." in (tmp_path / "a.srt").read_text()
