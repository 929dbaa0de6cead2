"""Word errors, as Whisper hears them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jiwer
import torch
from transformers import WhisperTokenizer

from studio.audio import Samples
from studio.model.catalog import fetch_whisper
from studio.model.whisper import Whisper
from studio.progress import ignore_progress

SENTENCES = Path(__file__).with_name("everyday_sentences.txt").read_text("utf-8").splitlines()
_WHISPER = "openai/whisper-base"


@cache
def _whisper() -> Whisper:
    return Whisper(fetch_whisper(_WHISPER, ignore_progress), torch.device("cpu"))


@cache
def _tokenizer() -> Any:
    return WhisperTokenizer.from_pretrained(_WHISPER)


def transcribe(clips: Sequence[Samples]) -> list[str]:
    return _whisper().transcribe(clips, "en", ignore_progress)


def normalised(text: str) -> str:
    """By Whisper's own English normaliser."""
    return _tokenizer().normalize(text)


def word_error_rate(texts: Sequence[str], heard: Sequence[str]) -> float:
    return jiwer.wer([normalised(text) for text in texts], [normalised(text) for text in heard])
