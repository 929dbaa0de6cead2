import tracemalloc

import numpy as np
import pytest

from studio.audio import SAMPLE_RATE
from studio.audio.spectrogram import BAND_HZ, MOST_COLUMNS, RANGE_DB, spectrogram

pytestmark = pytest.mark.slow  # librosa compiles pYIN's decoder on its first use


def glide():
    """Half a second of silence, then a voice that rises from 100 to 200 Hz in one second."""
    phase = 2 * np.pi * np.cumsum(np.linspace(100, 200, SAMPLE_RATE)) / SAMPLE_RATE
    voice = sum(np.sin(n * phase) / n for n in range(1, 8)) / 5
    return np.pad(voice, SAMPLE_RATE // 2).astype(np.float32)


def test_the_pitch_follows_a_glide_and_silence_has_none():
    seen = spectrogram(glide())
    voiced = (seen.seconds > 0.55) & (seen.seconds < 1.45)
    assert seen.pitch_hz[voiced] == pytest.approx(50 + 100 * seen.seconds[voiced], rel=0.02)
    assert np.isnan(seen.pitch_hz[(seen.seconds < 0.45) | (seen.seconds > 1.55)]).all()


def test_a_tone_lies_in_its_band_and_silence_is_dark():
    tone = np.sin(2 * np.pi * 3000 * np.arange(4800) / SAMPLE_RATE).astype(np.float32)
    assert BAND_HZ[spectrogram(tone).levels_db[:, 10].argmax()] == pytest.approx(3000, rel=0.03)
    assert (spectrogram(np.zeros(100, np.float32)).levels_db == -RANGE_DB).all()


def test_half_an_hour_costs_what_a_few_seconds_do_and_a_stretch_of_it_has_full_detail():
    audio = np.tile(glide(), 900)
    close = spectrogram(audio, 1000, 1002)
    assert close.seconds[0] == 1000
    np.testing.assert_allclose(close.levels_db, spectrogram(glide()).levels_db, atol=1e-3)
    tracemalloc.start()
    whole = spectrogram(audio)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert whole.levels_db.shape[1] == MOST_COLUMNS
    assert whole.seconds[-1] > 1798
    assert peak < audio.nbytes / 2
