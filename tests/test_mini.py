"""These tests transcribe and measure the speech of the bundled checkpoint."""

import numpy as np
import pytest
import soundfile
import torch

from benchmarks.mini import LATE_ONSET_MS, onsets_ms, pitch_hz, read_aloud
from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Clone, Design, Preset, Request, StudioError
from studio.audio import FRAME_MS, FRAME_SAMPLES, SAMPLE_RATE
from studio.audio.files import read_audio
from studio.audio.levels import window_levels_dbfs
from studio.audio.pitch import median_pitch_hz
from studio.engine.engine import Engine
from studio.library.take_files import load_take
from studio.model.streaming import StreamState
from studio.model.talker import ABSENT
from studio.paths import ASSETS
from studio.postprocess.config import RuleConfig
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from studio.take import SILENT_DBFS
from tests.conftest import reference_material

WOMAN, MAN = EXAMPLE_VOICES
FEW = SENTENCES[:8]
SEEDS = (0, 1, 2)


def word_errors(takes):
    """Eight takes to a clip, since Whisper takes as long over three seconds as over thirty."""
    groups = [takes[first : first + 8] for first in range(0, len(takes), 8)]
    clips = [np.concatenate([np.pad(take.heard(), (0, 6_000)) for take in g]) for g in groups]
    return word_error_rate([" ".join(t.request.text for t in g) for g in groups], transcribe(clips))


def test_it_is_at_most_30_mb():
    assert sum(file.stat().st_size for file in (ASSETS / "mini").iterdir()) <= 30_000_000


# mini clones men sharp (114 Hz as 131 Hz), so the test after this one measures pitch as a change.
@pytest.mark.parametrize(
    ("name", "tolerance"), [("arctic_a0009.wav", 0.15), ("libritts_8455.wav", 0.2)]
)
@pytest.mark.slow
def test_it_is_understood_and_near_the_pitch_of_a_human_reference(mini, name, tolerance):
    clip = reference_material("references", name)
    takes = read_aloud(mini, Clone(clip))
    assert len(takes) == 50
    assert word_errors(takes) <= 0.10
    assert pitch_hz(takes) == pytest.approx(median_pitch_hz(read_audio(clip, 60)), rel=tolerance)


@pytest.mark.parametrize(
    ("clip", "lowest"),
    [(MAN.clip, -3), (WOMAN.clip, -4), ("libritts_8455.wav", -3)],
    ids=["bundled man", "bundled woman", "human man"],
)
@pytest.mark.slow
def test_a_clone_rises_in_pitch_with_its_reference_at_every_seed(mini, tmp_path, clip, lowest):
    """One recording is cloned at two pitches, six semitones apart and within mini's range."""
    audio = read_audio(reference_material("references", clip) if isinstance(clip, str) else clip, 9)
    pitches = []
    for semitones in (lowest, lowest + 6):
        shifted = tmp_path / f"{semitones}.wav"
        soundfile.write(shifted, audio, round(SAMPLE_RATE * 2 ** (semitones / 12)))
        takes = mini.speak_all(
            [Request(text, Clone(shifted), seed=seed) for seed in SEEDS for text in FEW[:2]]
        )
        pitches.append([median_pitch_hz(take.audio) for take in takes])
    low, high = 12 * np.log2(pitches).reshape(2, len(SEEDS), -1).mean(axis=-1)
    assert min(high - low) > 1  # in semitones; a clone that ignored its x-vector would give 0
    assert np.mean(high - low) > 2


@pytest.mark.slow
def test_it_opens_with_silence_unless_masked(mini):
    def late_share(frames):
        takes = read_aloud(mini, Clone(MAN.clip), mask_frames=frames, max_frames=5)
        return np.mean(onsets_ms(takes) > LATE_ONSET_MS)

    assert late_share(0) > 0.6
    assert late_share(1) > late_share(2)
    assert late_share(2) <= 0.1


@pytest.mark.slow
def test_an_in_context_clone_says_its_text_and_not_the_transcript(mini):
    assert word_errors(read_aloud(mini, Clone(WOMAN.clip, WOMAN.transcript), FEW)) <= 0.25


@pytest.mark.parametrize("voice", EXAMPLE_VOICES, ids=lambda voice: voice.name)
def test_the_reference_codes_in_the_prompt_end_in_the_closing_pause(mini, monkeypatch, voice):
    """The prompt is checked because mini, unlike Qwen3-TTS, does not carry the pause on."""
    lay_out, silent = Engine.prompt, []

    def spy(engine, *arguments):
        prompt = lay_out(engine, *arguments)
        reference = prompt.codes[prompt.codes[:, 1] != ABSENT]  # control ids use codebook 0 alone
        audio = engine.codec.decode(torch.from_numpy(reference), StreamState()).float().numpy()
        silent[:] = window_levels_dbfs(audio, FRAME_SAMPLES) < SILENT_DBFS
        return prompt

    def count_frames(pause_ms, seed):
        clone = Clone(voice.clip, voice.transcript, closing_pause_ms=pause_ms)
        mini.speak(Request("Hello.", clone, seed=seed, max_frames=1))
        # The last frame is partial, and Mimi's padding of it decodes as a faint click.
        return len(silent), silent[-2::-1].index(False)

    monkeypatch.setattr(Engine, "prompt", spy)
    speech, pause = count_frames(0, 0)
    assert pause == 0
    for seed, frames in zip(SEEDS, (2, 5, 10), strict=True):
        # The pause starts inside the last frame of speech, so it fills one frame fewer.
        assert count_frames(frames * FRAME_MS, seed) == (speech + frames, frames - 1)


@pytest.mark.slow
def test_pitch_and_pace_follow_the_description(mini):
    voices = [
        f"A {who} with a {pitch} voice." for who in ("man", "woman") for pitch in ("low", "high")
    ]
    pitches = [pitch_hz(read_aloud(mini, Design(voice), FEW)) for voice in voices]
    assert pitches == sorted(pitches)
    slow, fast = (
        sum(len(take.frames) for take in read_aloud(mini, Design(f"A man, speaking {pace}."), FEW))
        for pace in ("slowly", "fast")
    )
    assert slow > 1.2 * fast


@pytest.mark.slow
def test_the_presets_rise_in_pitch(mini):
    speakers = ["deep", "mellow", "warm", "bright"]
    pitches = [pitch_hz(read_aloud(mini, Preset(speaker), FEW)) for speaker in speakers]
    assert pitches == sorted(pitches)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"text": "word " * 30}, "mini reads at most 110"),
        ({"text": "你好。"}, "cannot read any of this text"),
        ({"language": "German"}, "choose from auto, english"),
        ({"text_layout": "fed"}, "takes its text whole"),
    ],
)
def test_its_limits_come_from_its_config(mini, options, complaint):
    with pytest.raises(StudioError, match=complaint):
        mini.speak(Request(**{"text": "Hello."} | options))


def test_capitals_and_typographic_marks_read_as_plain_ones_and_skipped_ones_get_a_note(mini):
    texts = ("it's late.", "IT’S LATE.", "Room 42.")
    plain, typed, digits = (mini.speak(Request(text, seed=0, preprocess=False)) for text in texts)
    assert plain.frames == typed.frames
    assert any("skips them: “2 4”." in note for note in digits.origin.notes)


def test_the_stored_takes_show_what_their_titles_say():
    masked, unmasked, failed = (load_take(stored.trace, stored.audio) for stored in STORED_TAKES)
    assert masked.onset_ms <= LATE_ONSET_MS < unmasked.onset_ms
    assert (failed.request.hold_stop_ms, failed.origin.rules) == (0, RuleConfig())
    assert failed.verdict.keep_frames < len(failed.frames)
