import numpy as np
import pytest

from studio import Clone, Request
from studio.audio import samples_in
from studio.audio.blip import speech_start_ms
from studio.audio.files import read_audio
from studio.audio.levels import onset_ms
from studio.audio.speech import find_speech
from studio.resolve.examples import EXAMPLE_VOICES
from tests.conftest import reference_material


def sounds(*stretches):
    """Each stretch is its length in ms and its peak."""
    tones = [peak * np.sin(np.arange(samples_in(ms)) / 10) for ms, peak in stretches]
    return np.concatenate(tones).astype(np.float32)


@pytest.mark.parametrize(
    ("opening", "start_ms"),
    [
        ([(15, 0.03), (735, 0)], 750),
        ([(15, 0.03), (200, 0), (10, 0.04), (275, 0)], 500),
        ([(300, 0)], 300),
        ([(15, 0.03), (90, 0)], 0),  # a stop's closure is no silence
        ([(60, 0.3), (400, 0)], 0),  # a short word is not faint
        ([(200, 0.03), (400, 0)], 0),  # a soft word is not short
    ],
)
def test_only_a_short_faint_sound_before_silence_is_a_blip(opening, start_ms):
    assert speech_start_ms(sounds(*opening, (500, 0.5))) == start_ms


def test_silence_has_no_start():
    assert speech_start_ms(sounds((500, 0.01))) is None
    assert speech_start_ms(np.zeros(0, np.float32)) is None


def assert_speech_starts_at(audio, start_ms):
    """The VAD judges, to a frame: it counts a soft attack that is under the onset's peak."""
    skipped = samples_in(onset_ms(audio) + 100) if start_ms > onset_ms(audio) else 0
    assert (skipped + find_speech(audio[skipped:]).start) / 24 == pytest.approx(start_ms, abs=80)


@pytest.mark.slow
def test_in_context_takes_start_after_their_blip(mini):
    voices = [Clone(voice.clip, voice.transcript) for voice in EXAMPLE_VOICES]
    requests = [Request("Please take a seat.", v, seed=n) for v in voices for n in range(3)]
    takes = [take.audio for take in mini.speak_all(requests)]
    assert sum(speech_start_ms(audio) > onset_ms(audio) + 400 for audio in takes) >= 2
    for audio in takes:
        assert_speech_starts_at(audio, speech_start_ms(audio))


def test_real_renders_start_where_their_speech_does():
    blips = []
    for file in sorted(reference_material("renders").glob("*.wav")):
        audio = read_audio(file, 60)
        assert_speech_starts_at(audio, speech_start_ms(audio))
        if speech_start_ms(audio) != onset_ms(audio):
            blips.append(file.stem)
    assert blips == ["ja_ono_anna_fear_steered"]
