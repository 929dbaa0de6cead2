import numpy as np
import pytest

from studio import StudioError
from studio.audio.speed import at_speed, check_speed
from studio.audio.tempo import Tempo
from tests.speech import MAN


@pytest.mark.parametrize("speed", [0.25, 0.5, 0.77, 1.01, 2, 4])
def test_the_length_is_exact_and_a_stream_has_the_same_samples(speed):
    for samples in (0, 1, 700, 5_001):
        assert len(at_speed(MAN[:samples], speed)) == round(samples / speed)
    streamed = []
    tempo = Tempo(speed, streamed.append)
    for chunk in np.array_split(MAN, 37):
        tempo.add(chunk)
    tempo.finish()
    np.testing.assert_array_equal(np.concatenate(streamed), at_speed(MAN, speed))


@pytest.mark.parametrize("speed", [0.5, 1.1, 2])
def test_a_sound_lies_at_its_time_over_the_speed(speed):
    audio = np.zeros(24_000 * 20, np.float32)
    audio[-14_400:-12_000] = np.hanning(2_400) * np.sin(np.arange(2_400) / 20)
    power = at_speed(audio, speed) ** 2
    middle = np.average(np.arange(len(power)), weights=power)
    assert middle == pytest.approx((len(audio) - 13_200) / speed, abs=24 * 25)


@pytest.mark.parametrize("speed", [0, -1, 0.49, 3, float("nan"), float("inf"), "fast", None])
def test_a_bad_speed_is_named(speed):
    with pytest.raises(StudioError, match=f"from 0.5 to 2, not '?{speed}"):
        check_speed(speed)
