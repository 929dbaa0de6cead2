"""The bundled checkpoint, heard by Whisper and measured."""

import numpy as np
import pytest

from benchmarks.mini import LATE_ONSET_MS, onsets_ms, pitch_hz, read_aloud
from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Clone, Design, Preset, Request, StudioError
from studio.audio.files import read_audio
from studio.audio.pitch import median_pitch_hz
from studio.library.take_files import load_take
from studio.paths import ASSETS
from studio.postprocess.config import RuleConfig
from studio.resolve.examples import EXAMPLE_VOICES, STORED_TAKES
from tests.conftest import reference_material

WOMAN, MAN = EXAMPLE_VOICES
FEW = SENTENCES[:8]


def word_errors(takes):
    """Eight takes to a clip, since Whisper takes as long over three seconds as over thirty."""
    groups = [takes[first : first + 8] for first in range(0, len(takes), 8)]
    clips = [np.concatenate([np.pad(take.heard(), (0, 6_000)) for take in g]) for g in groups]
    return word_error_rate([" ".join(t.request.text for t in g) for g in groups], transcribe(clips))


def test_it_is_at_most_30_mb():
    assert sum(file.stat().st_size for file in (ASSETS / "mini").iterdir()) <= 30_000_000


@pytest.mark.parametrize("name", ["arctic_a0009.wav", "libritts_8455.wav"])
def test_it_is_understood_and_follows_the_pitch_of_a_human_reference(mini, name):
    clip = reference_material("references", name)
    takes = read_aloud(mini, Clone(clip))
    assert len(takes) == 50
    assert word_errors(takes) <= 0.10
    assert pitch_hz(takes) == pytest.approx(median_pitch_hz(read_audio(clip, 60)), rel=0.2)


def test_it_opens_with_silence_unless_masked(mini):
    def late_share(frames):
        takes = read_aloud(mini, Clone(MAN.clip), mask_frames=frames, max_frames=5)
        return np.mean(onsets_ms(takes) > LATE_ONSET_MS)

    assert late_share(0) > 0.6
    assert late_share(1) > late_share(2)
    assert late_share(2) <= 0.1


def test_an_in_context_clone_says_its_text_and_not_the_transcript(mini):
    assert word_errors(read_aloud(mini, Clone(WOMAN.clip, WOMAN.transcript), FEW)) <= 0.25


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
