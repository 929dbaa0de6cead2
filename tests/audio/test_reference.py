import numpy as np
import pytest
import soundfile
import soxr

from studio import Clone, StudioError
from studio.audio import samples_in
from studio.audio.encoding import encode_exactly
from studio.audio.files import MAX_FILE_BYTES, read_audio
from studio.audio.levels import onset_ms, rms_onset_ms
from studio.audio.reference import load_reference
from tests.speech import CONTAINERS, encoded
from tests.speech import WOMAN as SPEECH

TONE = (0.3 * np.sin(np.arange(24_000) * 2 * np.pi * 225 / 24_000)).astype(np.float32)


@pytest.fixture
def prepare(tmp_path):
    def run(audio, synthetic=True, **options):
        """A take of the studio's own need not be speech, so a tone can mark exact edges."""
        soundfile.write(tmp_path / "clip.wav", audio, 24_000, "FLOAT")
        return load_reference(Clone(tmp_path / "clip.wav", synthetic=synthetic, **options), 6)

    return run


def padded(before_ms, after_ms):
    return np.pad(TONE, (samples_in(before_ms), samples_in(after_ms)))


def test_onset_is_the_first_5_ms_window_that_reaches_the_peak():
    audio = np.full(2_400, 0.0199, np.float32)
    assert (onset_ms(audio), onset_ms(audio[:0]), rms_onset_ms(audio)) == (None, None, 0)
    audio[359] = -0.021
    assert onset_ms(audio) == 10
    assert (onset_ms(padded(400, 0)), rms_onset_ms(padded(400, 0))) == (400, 400)


@pytest.mark.parametrize(("windows", "dropped"), [(0, 0), (2, 0), (3, 3), (75, 75)])
def test_opening_silence_goes_when_it_is_three_windows_or_more(prepare, windows, dropped):
    audio = np.pad(TONE, (windows * 320, 0))
    prepared = prepare(audio, closing_pause_ms=0).audio
    np.testing.assert_array_equal(prepared[:-120], audio[dropped * 320 : -120])


@pytest.mark.parametrize("found_ms", [40, 80, 900])
def test_the_closing_pause_is_trimmed_or_padded_to_its_length(prepare, found_ms):
    np.testing.assert_array_equal(prepare(padded(0, found_ms)).audio, padded(0, 150))


def test_a_clip_that_ends_mid_word_is_faded_into_its_pause(prepare):
    prepared = prepare(TONE[:-27])
    spoken, pause = np.split(prepared.audio, [len(TONE) - 27])
    assert abs(TONE[-28]) > 0.25 > 0.02 > np.abs(spoken[-5:]).max()
    assert not pause.any()
    assert len(pause) >= samples_in(135)


def test_raw_skips_all_preparation(prepare):
    np.testing.assert_array_equal(prepare(padded(500, 500), raw=True).audio, padded(500, 500))


def test_a_quiet_recording_keeps_its_words_and_its_level(prepare):
    loud, quiet = (prepare(clip, synthetic=False).audio for clip in (SPEECH, SPEECH / 30))
    assert len(quiet) > len(loud) - samples_in(250)
    assert quiet.max() == pytest.approx(loud.max() / 30)


def test_a_long_stretch_is_used_and_said(prepare):
    long = prepare(np.tile(TONE, 70), stretch=(0, 70))
    assert (len(long.audio), long.notes) == (60 * 24_000, ("Used the reference's first 60 s.",))


@pytest.mark.parametrize(
    ("audio", "options", "complaint"),
    [
        (TONE * 0, {}, "is silent"),
        (TONE * 1e-3, {"raw": True}, "is silent"),
        (np.pad(TONE[:12_000], 24_000), {}, "too short: it has 0.5"),
        (SPEECH[:18_000], {"synthetic": False}, "too short"),
        (TONE, {"synthetic": False}, "has no speech"),
        (TONE[:100], {}, "too short"),
        (TONE[:0], {}, "holds no audio"),
        (TONE * np.nan, {}, "not numbers"),
        (np.tile(TONE, 7), {"transcript": "Ah."}, "too long for in-context"),
    ],
)
def test_an_unusable_clip_is_refused_with_its_cause(prepare, audio, options, complaint):
    with pytest.raises(StudioError, match=complaint):
        prepare(audio, **options)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 96_000, 2, "PCM_24"),
        ("a.wav", 44_100, 6, "FLOAT"),
        ("http: ü #1.flac", 48_000, 2, "PCM_16"),
    ],
)
def test_rate_depth_and_channels_do_not_change_the_clip(tmp_path, name, rate, channels, subtype):
    resampled = soxr.resample(SPEECH, 24_000, rate)
    soundfile.write(tmp_path / name, np.tile(resampled[:, None], channels), rate, subtype)
    np.testing.assert_allclose(read_audio(tmp_path / name, 60)[:90_000], SPEECH[:90_000], atol=2e-3)


@pytest.mark.parametrize("name", CONTAINERS)
def test_compressed_clips_and_videos_keep_their_speed_and_level(tmp_path, name):
    audio = read_audio(encoded(tmp_path, name, SPEECH), 60)
    assert len(audio) == pytest.approx(len(SPEECH), rel=0.02)
    assert audio.std() == pytest.approx(SPEECH.std(), rel=0.08)


@pytest.mark.parametrize(
    ("name", "playlist"),
    [
        ("list.wav", "ffconcat version 1.0\nfile private.mp3\n"),
        (
            "list.m3u8",
            "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:4,\nprivate.mp3\n#EXT-X-ENDLIST\n",
        ),
    ],
)
def test_a_playlist_cannot_pull_in_another_file(tmp_path, monkeypatch, name, playlist):
    monkeypatch.chdir(tmp_path)
    soundfile.write("private.mp3", SPEECH, 24_000)
    (tmp_path / name).write_text(playlist)
    with pytest.raises(StudioError, match="not audio"):
        load_reference(Clone(tmp_path / name))


@pytest.mark.parametrize(("size", "complaint"), [(0, "empty file"), (MAX_FILE_BYTES + 1, "200 MB")])
def test_an_empty_or_huge_file_is_refused(tmp_path, size, complaint):
    with (tmp_path / "a.wav").open("wb") as file:
        file.truncate(size)
    with pytest.raises(StudioError, match=complaint):
        read_audio(tmp_path / "a.wav", 60)


def test_a_tag_that_is_not_in_utf_8_does_no_harm(tmp_path):
    tagged = encode_exactly(SPEECH, synthetic=True).replace(
        b"Synthetic", "Synthétiq".encode("cp1252")
    )
    (tmp_path / "a.wav").write_bytes(tagged)
    assert b"\xe9tiq" in tagged
    np.testing.assert_array_equal(read_audio(tmp_path / "a.wav", 60), SPEECH)
