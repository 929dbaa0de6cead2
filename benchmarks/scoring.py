"""The benchmarks transcribe takes with Whisper here, and score them by the studio's own WER."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import torch

from studio.audio import Samples
from studio.model import whisper_decoding
from studio.model.catalog import fetch_whisper
from studio.model.whisper import Whisper
from studio.progress import ignore_progress
from studio.text.wer import word_error_rate

__all__ = ["SENTENCES", "transcribe", "word_error_rate"]

SENTENCES = Path(__file__).with_name("everyday_sentences.txt").read_text("utf-8").splitlines()
_WHISPER = "openai/whisper-base"


@cache
def _whisper() -> Whisper:
    return Whisper(fetch_whisper(_WHISPER, ignore_progress), torch.device("cpu"))


def transcribe(clips: Sequence[Samples]) -> list[str]:
    """Return what `whisper-base` hears in each English clip."""
    return whisper_decoding.transcribe(_whisper(), clips, "en", ignore_progress)
