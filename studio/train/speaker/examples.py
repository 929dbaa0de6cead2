"""This module turns recordings into the texts and codes that fine-tuning trains on."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.reference import LONGEST_STRETCH_SECONDS, load_reference
from studio.errors import StudioError
from studio.model.catalog import ModelFiles, fetch_whisper
from studio.model.codec import load_codec
from studio.model.whisper import Whisper
from studio.model.whisper_decoding import transcribe
from studio.paths import write_or_explain
from studio.progress import Progress, ignore_progress
from studio.request import Clone, Request
from studio.resolve.requests import ChosenModel, resolve_request
from studio.text.codes import CODES
from studio.text.length import expected_length
from studio.train.speaker.recordings import Recording

_LONGEST_SECONDS = 60
# A clip matches its text only if it lasts between these multiples of the text's expected length.
_FASTEST = 0.3
_SLOWEST = 3.6


@dataclass(frozen=True)
class Utterance:
    """An utterance is one recording's text and its codes, as [frame, codebook]."""

    text: str  # as generation would give it to the model
    codes: np.ndarray


def prepare_utterances(
    recordings: Sequence[Recording],
    files: ModelFiles,
    language: str,
    whisper: str,
    device: torch.device,
    cache_folder: Path,
    progress: Progress,
) -> tuple[dict[Recording, Utterance], list[str]]:
    """Return each usable recording's utterance, and a sentence on each that is left out.

    Codes and Whisper's transcripts are cached in `cache_folder`, so a resumed run reuses them.
    """
    codec = load_codec(files.codec_folder, device, torch.float32, progress)
    recogniser = cache(lambda: Whisper(fetch_whisper(whisper, progress), device))
    code = CODES.get(files.config.language_of(language))
    utterances = {}
    left_out = []

    def prepare(recording: Recording) -> Utterance:
        audio = _trimmed_speech(recording.audio)
        if (seconds := len(audio) / SAMPLE_RATE) > _LONGEST_SECONDS:
            raise StudioError(f"It is over {_LONGEST_SECONDS} s long; cut it into sentences.")
        stem = (
            cache_folder / hashlib.sha256(audio.tobytes() + codec.fingerprint.encode()).hexdigest()
        )

        def transcribed() -> bytes:
            return transcribe(recogniser(), [audio], code, ignore_progress)[0].encode()

        def encoded() -> bytes:
            np.save(
                saved := io.BytesIO(),
                codec.encode(torch.tensor(audio), files.config.codebooks).cpu(),
            )
            return saved.getvalue()

        text = recording.text
        text = _cached(stem.with_suffix(".txt"), transcribed).decode() if text is None else text
        asked = Request(text, language=language)
        text = resolve_request(asked, ChosenModel(files.source, files.config)).request.text.strip()
        if not _FASTEST <= 1000 * seconds / expected_length(text).read_ms <= _SLOWEST:
            raise StudioError(f"Its {seconds:.1f} s of speech cannot be its text.")
        return Utterance(text, np.load(io.BytesIO(_cached(stem.with_suffix(".npy"), encoded))))

    if any(recording.text is None for recording in recordings):
        recogniser()  # so that its absence is not blamed on each clip
    for done, recording in enumerate(recordings):
        progress("Preparing the clips", done / len(recordings))
        try:
            utterances[recording] = prepare(recording)
        except StudioError as error:
            left_out.append(f"Left out {recording.audio.name}: {error}")
    return utterances, left_out


def _trimmed_speech(file: Path) -> Samples:
    """Read a clip without its opening silence, which the model would learn to copy."""
    whole = Clone(file, "Any", stretch=(0, LONGEST_STRETCH_SECONDS))
    return load_reference(whole).audio


def _cached(file: Path, make: Callable[[], bytes]) -> bytes:
    if not file.exists():
        write_or_explain(file, make())
    return file.read_bytes()
