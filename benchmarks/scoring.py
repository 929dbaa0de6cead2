"""Word errors, as Whisper hears them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jiwer
import soxr
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, logging

from studio.audio import SAMPLE_RATE, Samples
from studio.model.device import best_precision

SENTENCES = Path(__file__).with_name("everyday_sentences.txt").read_text("utf-8").splitlines()
_WHISPER = "openai/whisper-base"
_WHISPER_RATE = 16_000
_BATCH = 10


@cache
def _whisper() -> tuple[Any, Any]:
    logging.set_verbosity_error()  # it warns of its own defaults on every call
    dtype = getattr(torch, best_precision(torch.device("cpu")))
    model = WhisperForConditionalGeneration.from_pretrained(_WHISPER, dtype=dtype)
    return WhisperProcessor.from_pretrained(_WHISPER), model


def transcribe(clips: Sequence[Samples]) -> list[str]:
    processor, model = _whisper()
    heard = []
    for start in range(0, len(clips), _BATCH):
        batch = [
            soxr.resample(c, SAMPLE_RATE, _WHISPER_RATE) for c in clips[start : start + _BATCH]
        ]
        features = processor(batch, sampling_rate=_WHISPER_RATE, return_tensors="pt").input_features
        ids = model.generate(features.to(model.dtype), language="en", max_new_tokens=60)
        heard += processor.batch_decode(ids, skip_special_tokens=True)
    return heard


def normalised(text: str) -> str:
    """By Whisper's own English normaliser."""
    return _whisper()[0].tokenizer.normalize(text)


def word_error_rate(texts: Sequence[str], heard: Sequence[str]) -> float:
    return jiwer.wer([normalised(text) for text in texts], [normalised(text) for text in heard])
