"""Files that are damaged or odd, as recorders and downloads leave them."""

import io
import struct
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from scipy.signal import correlate

from studio import Clone, StudioError
from studio.audio.encoding import (
    ENCODINGS,
    encode_audio,
    encode_exactly,
    open_encoder,
    write_blocks,
)
from studio.audio.files import decode_audio
from studio.audio.reference import load_reference
from tests.speech import MAN, WOMAN

SECONDS = len(MAN) / 24_000
LYRICS = b"LYRICSBEGININD0000210LYR00300" + b"la " * 100 + b"000329LYRICS200TAG" + bytes(125)


def read(content):
    """Gives the audio, and what was said of any loss."""
    losses = []
    return decode_audio(io.BytesIO(content), "clip", 60, losses.append), " ".join(losses)


def best_match(audio):
    """How alike its best-aligned stretch is to the opening of the clip, from 0 to 1."""
    opening = MAN[:36_000]
    shift = np.correlate(audio[:40_000], opening).argmax()
    return np.corrcoef(audio[shift : shift + 36_000], opening)[0, 1]


@pytest.mark.parametrize("tail", [bytes(4_096), LYRICS], ids=["zeros", "Lyrics3"])
def test_what_follows_an_mp3_changes_nothing(tail):
    clean, (audio, loss) = read(encode_audio(MAN, "MP3"))[0], read(encode_audio(MAN, "MP3") + tail)
    np.testing.assert_array_equal(audio[: len(MAN) - 2_400], clean[: len(MAN) - 2_400])
    assert (len(audio), loss) == (pytest.approx(len(clean), abs=2_400), "")


def test_an_mp3_starts_and_ends_with_its_wav():
    audio = soundfile.read(io.BytesIO(encode_audio(MAN, "MP3")))[0]
    assert len(audio) == len(MAN)
    assert correlate(audio, MAN).argmax() == len(MAN) - 1


def test_two_mp3s_joined_are_read_whole():
    audio, loss = read(encode_audio(MAN, "MP3") + encode_audio(WOMAN, "MP3"))
    assert (len(audio), loss) == (pytest.approx(len(MAN) + len(WOMAN), abs=4_800), "")


@pytest.mark.parametrize("kind", ["MP3", "AAC", "FLAC"])
def test_a_bad_packet_is_passed_over_with_a_note(kind):
    content = bytearray(encode_audio(MAN, kind))
    middle = len(content) * 2 // 3
    content[middle : middle + 400] = np.random.default_rng(0).bytes(400)
    audio, loss = read(content)
    assert len(audio) / 24_000 == pytest.approx(SECONDS, abs=0.45)
    assert (best_match(audio) > 0.98, "clip is damaged" in loss) == (True, True)


@pytest.mark.parametrize("kind", ["MP3", "AAC", "FLAC", "WAV"])
def test_a_truncated_file_is_read_as_far_as_it_goes_with_a_note(kind):
    content = encode_audio(MAN, kind)
    audio, loss = read(content[: len(content) * 2 // 3])
    assert len(audio) / len(MAN) == pytest.approx(2 / 3, abs=0.1)
    assert (best_match(audio) > 0.98, loss.startswith("clip is")) == (True, True)
    if kind in ("FLAC", "WAV"):
        np.testing.assert_array_equal(audio, MAN[: len(audio)])


def test_a_loss_is_among_a_references_warnings(tmp_path):
    (tmp_path / "a.flac").write_bytes(encode_audio(MAN, "FLAC")[:-12_000])
    assert "a.flac is damaged or cut off" in load_reference(Clone(tmp_path / "a.flac")).warnings[0]


@pytest.mark.parametrize("stated", [0, 48_000, 0xFFFFFFFF])
def test_a_wav_whose_header_has_the_wrong_length_is_read_whole(stated):
    content = bytearray(encode_audio(MAN, "WAV"))
    struct.pack_into("<I", content, content.index(b"data") + 4, stated)
    audio, loss = read(content)
    np.testing.assert_array_equal(audio, MAN)
    assert loss == ""


@pytest.mark.parametrize("tag", [b"LIST\x0c\0\0\0INFOICMT\0\0\0\0", b"TAG" + b"x" * 125])
def test_a_tag_after_a_wavs_sound_is_not_taken_for_sound(tag):
    np.testing.assert_array_equal(read(encode_audio(MAN, "WAV") + tag)[0], MAN)


def test_the_default_track_is_the_one_that_is_used():
    with av.open(content := io.BytesIO(), "w", "matroska") as container:
        tracks = [container.add_stream("flac", 24_000, layout="mono") for _ in range(2)]
        tracks[1].disposition = av.stream.Disposition.default
        for track, audio in zip(tracks, (WOMAN, MAN), strict=True):
            frame = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
            frame.sample_rate, frame.pts = 24_000, 0
            container.mux([*track.encode(frame), *track.encode()])
    np.testing.assert_array_equal(read(content.getvalue())[0], MAN)


@pytest.mark.parametrize(("right", "level"), [(-1, 1), (-0.9, 0.95), (0.5, 0.75)])
def test_an_inverted_channel_does_not_cancel_the_voice(right, level):
    stereo = np.column_stack([MAN, right * MAN])
    soundfile.write(content := io.BytesIO(), stereo, 24_000, "FLOAT", format="WAV")
    np.testing.assert_allclose(read(content.getvalue())[0], level * MAN, atol=1e-6)


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_soundfile_reads_and_writes_it_with_the_samples_of_a_stream(kind, monkeypatch):
    loud, stream = MAN * np.float32(3.3), bytearray()
    with open_encoder(stream.extend, ENCODINGS["PCM"]) as encoder:
        encoder.add(loud)
    with monkeypatch.context() as patch:
        patch.setattr(av, "open", lambda *_, **__: pytest.fail("FFmpeg was asked"))
        content = encode_audio(loud, kind)
        np.testing.assert_array_equal(read(content)[0] * 2**15, np.frombuffer(stream, "<i2"))
        np.testing.assert_array_equal(read(encode_exactly(loud, synthetic=False))[0], loud)
    assert av.open(io.BytesIO(content)).metadata["comment"].startswith("Synthetic speech")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_a_full_disk_is_named(tmp_path, name, capfd):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(StudioError, match="No space left"):
        write_blocks(tmp_path / name, [MAN])
    assert capfd.readouterr().err == ""
