"""Recordings as people bring them, made from the bundled clips."""

import av
import numpy as np
import soundfile
import soxr

from studio.resolve.examples import EXAMPLE_VOICES

WOMAN, MAN = (soundfile.read(voice.clip, dtype="float32")[0] for voice in EXAMPLE_VOICES)
CONTAINERS = {
    "a.m4a": ("aac", 44_100),
    "a.mp3": ("libmp3lame", 32_000),
    "a.webm": ("libopus", 48_000),
    "a.ogg": ("libopus", 48_000),
    "a.flac": ("flac", 96_000),
    "a.wav": ("pcm_s24le", 8_000),
    "video.mp4": ("aac", 48_000),
}


def encoded(folder, name, audio=MAN):
    """In stereo, and for a video, as the second of its streams."""
    codec, rate = CONTAINERS[name]
    with av.open(folder / name, "w") as container:
        video = container.add_stream("mpeg4", 5) if name.startswith("video") else None
        stream = container.add_stream(codec, rate, layout="stereo")
        if video:
            video.cctx.width = video.cctx.height = 32
            picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            container.mux([*video.encode(picture), *video.encode()])
        both = np.tile(soxr.resample(audio, 24_000, rate), (2, 1))
        frame = av.AudioFrame.from_ndarray(both, "fltp", "stereo")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode()])
    return folder / name


def noise(seconds, level=0.001):
    return np.random.default_rng(0).normal(0, level, int(24_000 * seconds)).astype(np.float32)


def meeting(file, minutes_before=1):
    """Room tone, noisy and clipped speech, and only then, at the time given back, clean speech."""
    talk = np.tile(MAN, 4)
    poor = [talk + noise(len(talk) / 24_000 + 1, 0.02)[: len(talk)], (talk * 40).clip(-1, 1)]
    minute = noise(60)
    with soundfile.SoundFile(file, "w", 8_000, 1, "PCM_16") as written:
        for piece in (*[minute] * minutes_before, *poor, noise(6), talk, noise(5)):
            written.write(soxr.resample(piece, 24_000, 8_000).clip(-1, 1))
    start = 60 * minutes_before + 2 * len(talk) / 24_000 + 6
    return start, start + len(talk) / 24_000
