"""Whisper, run through transformers, transcribes references and checks takes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import soxr
import torch
from tokenizers import Tokenizer

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.speech import find_speech
from studio.errors import CheckpointError
from studio.model.device import best_precision
from studio.model.memory import is_lack_of_memory
from studio.progress import TRANSCRIBING, Progress
from studio.text.chinese import in_script_of

WHISPER_BYTES = 1.5e9  # an estimate for whisper-small, with room to run
_RATE = 16_000
_WINDOW_SECONDS = 30
_BATCH = 8
_MOST_TOKENS = 440  # its context, less its prompt
_TOKENS_A_SECOND = 14  # more than any speech takes, so that only a loop is cut short


def quiet_transformers() -> Any:
    """Import and return transformers, with its warnings and progress bars turned off."""
    import transformers  # takes seconds, and most takes never need it

    transformers.logging.set_verbosity_error()  # it warns of its own defaults on every call
    transformers.logging.disable_progress_bar()
    return transformers


class Whisper:
    """This loaded Whisper checkpoint halves its batches if they run out of memory."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        transformers = quiet_transformers()
        self.folder = folder
        dtype = getattr(torch, best_precision(device))
        try:
            self._feature_extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self._model = transformers.WhisperForConditionalGeneration.from_pretrained(
                folder, dtype=dtype, use_safetensors=True
            ).to(device)
        except (OSError, ValueError) as error:
            raise CheckpointError(f"{folder} is not a Whisper checkpoint ({error})") from None

    def transcribe(
        self, clips: Sequence[Samples], language: str | None, progress: Progress
    ) -> list[str]:
        """Transcribe clips. One with no speech gets "", since Whisper would make words up."""
        spoken = [index for index, clip in enumerate(clips) if find_speech(clip)]
        transcripts = self._in_batches([clips[index] for index in spoken], language, progress)
        if language != "ja":
            transcripts = [in_script_of(text) for text in transcripts]
        texts = dict(zip(spoken, transcripts, strict=True))
        return [texts.get(index, "") for index in range(len(clips))]

    def _in_batches(
        self, clips: Sequence[Samples], language: str | None, progress: Progress
    ) -> list[str]:
        transcripts = list[str]()
        size = _BATCH
        while waiting := clips[len(transcripts) : len(transcripts) + size]:
            progress(TRANSCRIBING, len(transcripts) / len(clips) if clips[size:] else None)
            try:
                transcripts += self._transcribe(waiting, language)
            except (MemoryError, RuntimeError) as error:
                if len(waiting) == 1 or not is_lack_of_memory(error):
                    raise
                size = len(waiting) // 2
        return transcripts

    @torch.inference_mode()
    def _transcribe(self, clips: Sequence[Samples], language: str | None) -> list[str]:
        model = self._model
        seconds = max(map(len, clips)) / SAMPLE_RATE
        long = seconds > _WINDOW_SECONDS  # then it is read in windows, by its own timestamps
        inputs = self._feature_extractor(
            [soxr.resample(clip, SAMPLE_RATE, _RATE) for clip in clips],
            sampling_rate=_RATE,
            padding="longest" if long else "max_length",
            truncation=not long,
            return_attention_mask=True,
            return_tensors="pt",
        ).to(model.device, dtype=model.dtype)
        multilingual = getattr(model.generation_config, "is_multilingual", False)
        ids = model.generate(
            **inputs,
            **({"language": language, "task": "transcribe"} if multilingual else {}),
            return_timestamps=long,
            max_new_tokens=min(20 + int(_TOKENS_A_SECOND * seconds), _MOST_TOKENS),
        )
        end = model.generation_config.eos_token_id  # the ids from here on are not text
        return [self._tokenizer.decode(row[row < end].tolist()).strip() for row in ids]
