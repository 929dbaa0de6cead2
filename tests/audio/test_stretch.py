import numpy as np
import pytest
import soundfile

from studio import Clone, StudioError
from studio.audio.levels import window_levels_dbfs
from studio.audio.reference import load_reference
from studio.audio.source import open_source
from studio.audio.stretch import best_stretch
from tests.conftest import reference_material
from tests.speech import MAN, meeting, noise


def test_the_clean_speech_of_a_long_clip_is_proposed_and_ends_in_a_pause(tmp_path):
    clean_from, clean_to = meeting(tmp_path / "a.wav")
    reference = load_reference(Clone(tmp_path / "a.wav"))
    start, end = reference.stretch
    assert clean_from - 0.2 <= start < end <= clean_to + 0.2
    assert 10 <= end - start <= 15
    assert np.abs(open_source(tmp_path / "a.wav").read(end - 0.1, end)).max() < 0.01
    assert reference.notes[0].startswith(f"Used {start:.2f} to {end:.2f} s")


def test_a_stretch_of_human_speech_does_not_end_in_a_word(tmp_path):
    clips = sorted(reference_material("references").glob("libritts*.wav"))
    speech = [open_source(clip).read(0, 60) for clip in clips]
    soundfile.write(tmp_path / "a.wav", np.concatenate(speech * 4), 24_000)
    start, end = load_reference(Clone(tmp_path / "a.wav")).stretch
    levels = window_levels_dbfs(open_source(tmp_path / "a.wav").read(start, end), 2_400)
    assert 10 <= end - start <= 15
    assert levels[-1] < levels.max() - 20


@pytest.mark.parametrize("seconds", [21, 40])
def test_a_clip_with_no_pause_still_gets_a_stretch(tmp_path, seconds):
    soundfile.write(tmp_path / "a.wav", noise(seconds, 0.1), 24_000)
    start, end = best_stretch(open_source(tmp_path / "a.wav"))
    assert 10 <= round(end - start, 1) <= 15


def test_a_transcript_keeps_a_clip_whole_and_a_chosen_stretch_is_followed(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile(MAN, 7), 24_000, "FLOAT")
    assert load_reference(Clone(tmp_path / "a.wav", "Words.")).seconds > 28
    chosen = load_reference(Clone(tmp_path / "a.wav", raw=True, stretch=(1, 2.5)))
    np.testing.assert_array_equal(chosen.audio, MAN[24_000:60_000])


def test_a_file_that_is_saved_again_is_read_again(tmp_path):
    for copies in (1, 2):
        soundfile.write(tmp_path / "a.wav", np.tile(MAN, copies), 24_000)
        assert open_source(tmp_path / "a.wav").seconds == copies * len(MAN) / 24_000


def test_over_two_hours_is_refused(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.zeros(7_400 * 100, np.int16), 100)
    with pytest.raises(StudioError, match="over the limit of 2 hours"):
        load_reference(Clone(tmp_path / "a.flac"))
