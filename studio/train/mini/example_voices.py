"""This module renders the bundled example voices with Piper's default settings."""

from __future__ import annotations

import numpy as np
import soxr
from piper import PiperVoice

from studio.audio import SAMPLE_RATE, samples_in
from studio.audio.encoding import encode_audio
from studio.resolve.examples import EXAMPLE_VOICES
from studio.train.mini.narrator import piper_files

_NARRATORS = {"woman": "ljspeech", "man": "john"}


def write_example_voices() -> None:
    """Render the clip of each example voice that has none yet."""
    # Piper's noise cannot be seeded, so a clip that exists is left as it is.
    for example in (voice for voice in EXAMPLE_VOICES if not voice.clip.exists()):
        piper = PiperVoice.load(*piper_files(_NARRATORS[example.name]))
        (phonemes,) = piper.phonemize(example.transcript)
        spoken = np.asarray(piper.phoneme_ids_to_audio(piper.phonemes_to_ids(phonemes)))
        audio = soxr.resample(spoken, piper.config.sample_rate, SAMPLE_RATE)
        # Real recordings open and close with a pause, which the studio then shows itself trimming.
        example.clip.write_bytes(encode_audio(np.pad(audio, samples_in(300)), "WAV"))
