"""This module loads a Whisper checkpoint, and scores tokens against a window of audio."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch
from tokenizers import Tokenizer

from studio.audio import SAMPLE_RATE, Samples
from studio.audio.pieces import pieces
from studio.audio.speech import find_speech
from studio.errors import CheckpointError, StudioError
from studio.model.device import CPU, best_precision
from studio.model.draft import Draft
from studio.model.speaker_encoder import mel_filters
from studio.model.weights import load_weights
from studio.model.whisper_network import DecoderState, Encoded, WhisperConfig, WhisperNetwork
from studio.progress import TRANSCRIBING, Progress
from studio.text.chinese import in_script_of

WHISPER_BYTES = 1.5e9  # an estimate for whisper-small, with room to run
WINDOW_SECONDS = 30
STEP_MS = 20  # the encoder's resolution
_RATE = 16_000
_FFT_SIZE = 400
_HOP = 160
_RANGE_BELS = 8
_TOKENS_A_SECOND = 14  # more than any speech takes, so that only a loop is cut short
_SPARE_TOKENS = 20
_SHORT_REACH = 12
# A draft's token is dropped if another leads it by this much log-probability.
_WORD_LEAD = 3
_PUNCTUATION_LEAD = 6


class Whisper:
    """This is a loaded Whisper checkpoint, with its tokenizer."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.folder = folder
        self.device = device
        try:
            sizes = json.loads((folder / "config.json").read_bytes())
            self.config = WhisperConfig(**{f.name: sizes[f.name] for f in fields(WhisperConfig)})
            self._read_settings(json.loads((folder / "generation_config.json").read_bytes()))
            self._tokenizer = Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
        except (OSError, ValueError, KeyError, TypeError) as error:
            cause = f"it does not state {error}" if isinstance(error, KeyError) else error
            raise CheckpointError(f"{folder} is not a Whisper checkpoint ({cause}).") from None
        self._dtype = getattr(torch, best_precision(device))
        with torch.device("meta"):
            network = WhisperNetwork(self.config).to(self._dtype)
        self.network = load_weights(network, folder / "model.safetensors", device)

    def _read_settings(self, settings: dict[str, Any]) -> None:
        self.end: int = settings["eos_token_id"]  # the ids after this one are not text
        self.start: int = settings["decoder_start_token_id"]
        self._no_timestamps = settings["no_timestamps_token_id"]
        self._transcribe = settings.get("task_to_id", {}).get("transcribe")
        names = settings.get("lang_to_id", {}) if settings.get("is_multilingual") else {}
        self.languages: dict[str, int] = {name.strip("<|>"): id_ for name, id_ in names.items()}
        self.non_speech = [id_ for id_ in settings.get("suppress_tokens") or () if id_ < self.end]
        layers = self.config.decoder_layers
        self.alignment_heads = settings.get("alignment_heads") or [
            (layer, head)
            for layer in range(layers // 2, layers)
            for head in range(self.config.decoder_attention_heads)
        ]

    def prompt(self, language: str) -> list[int]:
        """Return the tokens that ask for a transcript in a language, without timestamps."""
        if not self.languages:  # it knows only English
            return [self.start, self._no_timestamps]
        if language not in self.languages:
            raise StudioError(f"Whisper has no language with the code {language!r}.")
        return [self.start, self.languages[language], self._transcribe, self._no_timestamps]

    def tokens(self, text: str) -> list[int]:
        """Tokenize a text. The name of a special token is read as plain characters."""
        pieces = self._tokenizer.pre_tokenizer.pre_tokenize_str(text)
        return [token.id for piece, _ in pieces for token in self._tokenizer.model.tokenize(piece)]

    def text(self, tokens: Sequence[int]) -> str:
        """Return the text of tokens. Part of a character gives U+FFFD."""
        return self._tokenizer.decode(list(tokens))

    def spelling(self, token: int) -> str:
        """Return a token's letters and digits in lower case. Part of a character is its id."""
        text = self.text([token])
        return f"<{token}>" if "\ufffd" in text else "".join(filter(str.isalnum, text)).casefold()

    def transcribe(
        self, clips: Sequence[Samples], language: str | None, progress: Progress
    ) -> list[str]:
        """Transcribe clips. One with no speech gets "", since Whisper would make words up."""
        transcripts = []
        for done, clip in enumerate(clips):
            pause = partial(progress, TRANSCRIBING, done / len(clips) if clips[1:] else None)
            tokens = []
            for piece in pieces(clip, WINDOW_SECONDS):
                if find_speech(clip[piece]):
                    tokens += self.encode(clip[piece], language, pause).transcribe()
            text = self.text(tokens).strip()
            transcripts.append(text if language == "ja" else in_script_of(text))
        return transcripts

    @torch.inference_mode()
    def encode(self, audio: Samples, language: str | None, pause: Callable[[], None]) -> Window:
        """Encode at most 30 s. `pause` is called often, here and whenever the window is read."""
        samples = torch.from_numpy(soxr.resample(audio, SAMPLE_RATE, _RATE))
        frames = -(-len(samples) // (2 * _HOP))
        mel = self._log_mel(samples).to(self.device, self._dtype)
        return Window(self, self.network.encoder(mel, frames, pause), frames, language, pause)

    def _log_mel(self, samples: torch.Tensor) -> torch.Tensor:
        padded = torch.nn.functional.pad(samples, (0, WINDOW_SECONDS * _RATE - len(samples)))
        taper = torch.hann_window(_FFT_SIZE)
        spectrum = padded.stft(_FFT_SIZE, _HOP, window=taper, return_complex=True)[:, :-1]
        filters = mel_filters(self.config.num_mel_bins, _RATE, _FFT_SIZE)
        bels = (filters @ (spectrum.real**2 + spectrum.imag**2)).clamp(min=1e-10).log10()
        return (bels.clamp(min=bels.max() - _RANGE_BELS) + 4) / 4


@dataclass(frozen=True)
class Prediction:
    """This is what Whisper made of the place of one token."""

    log_probability: float  # of the token that was forced there
    best: int
    best_log_probability: float
    scores: np.ndarray  # the alignment heads' cross-attention, as [head, step], before the softmax


class Window:
    """A window of audio is encoded once, and then read with any number of texts.

    A text that starts as the last one did is computed only from where they differ.
    """

    def __init__(
        self,
        whisper: Whisper,
        encoded: Encoded,
        steps: int,
        language: str | None,
        pause: Callable[[], None],
    ) -> None:
        self.whisper = whisper
        self.steps = steps
        self._encoded = encoded
        self._pause = pause
        self._state: DecoderState | None = None
        self._read = list[int]()
        self._predictions = list[Prediction]()  # of each token of `_read` but the first
        self.language = language or self._detect_language()

    @property
    def most_tokens(self) -> int:
        """This is the length of the longest text that fits beside a prompt."""
        return self.whisper.config.max_target_positions - 4

    def _detect_language(self) -> str:
        languages = self.whisper.languages
        if not languages:
            return "en"
        logits = self._decode([self.whisper.start], 0)[0][0].cpu()
        return list(languages)[int(logits[list(languages.values())].argmax())]

    @torch.inference_mode()
    def force(self, tokens: Sequence[int], describe_sounds: bool = False) -> list[Prediction]:
        """Return the prediction for each token, and then for the end of the text.

        With `describe_sounds`, the best token may be a bracket, as in "(laughs)".
        """
        whisper = self.whisper
        prompt = whisper.prompt(self.language)
        ids = [*prompt, *tokens, whisper.end]
        pairs = enumerate(zip(ids, self._read, strict=False))
        same = next((n for n, (new, old) in pairs if new != old), min(len(ids), len(self._read)))
        if same < len(ids):
            start = max(same - 1, 0)
            self._read = self._read[:start]  # the rest of the cache is about to be overwritten
            logits, scores = self._decode(ids[start:-1], start)
            logits = logits[:, : whisper.end + 1].log_softmax(dim=1)
            targets = torch.tensor(ids[start + 1 :], device=logits.device).clamp(max=whisper.end)
            forced = logits.gather(1, targets[:, None])[:, 0].tolist()
            if not describe_sounds:
                logits[:, whisper.non_speech] = -torch.inf
            best = logits.max(dim=1)
            audible = scores[..., : self.steps].cpu().numpy()
            self._predictions[start:] = map(
                Prediction, forced, best.indices.tolist(), best.values.tolist(), audible
            )
            self._read = ids
        return self._predictions[len(prompt) - 1 : len(ids) - 1]

    def transcribe(self, draft: Draft | None = None, describe_sounds: bool = False) -> list[int]:
        """Decode greedily, and return the tokens.

        One pass verifies many tokens of a draft. They are kept unless Whisper clearly prefers
        others, so the transcript takes the draft's spelling wherever the audio allows it.
        """
        most = min(
            _SPARE_TOKENS + _TOKENS_A_SECOND * self.steps * STEP_MS // 1000, self.most_tokens
        )
        tokens = list[int]()
        reach = most
        while len(tokens) < most:
            proposed = draft.after(tokens, min(reach, most - len(tokens) - 1)) if draft else []
            predictions = self.force(tokens + proposed, describe_sounds)[len(tokens) :]
            agreed = map(self._is_plausible, proposed, predictions)
            accepted = len(list(takewhile(bool, agreed)))
            tokens += proposed[:accepted]
            if draft:
                draft.advance(proposed[:accepted])
            if predictions[accepted].best == self.whisper.end:
                break
            tokens.append(predictions[accepted].best)
            reach = _SHORT_REACH + 4 * accepted  # a pass costs more the further it looks
        return tokens

    def _is_plausible(self, token: int, prediction: Prediction) -> bool:
        lead = _WORD_LEAD if self.whisper.spelling(token) else _PUNCTUATION_LEAD
        return prediction.best_log_probability - prediction.log_probability < lead

    def put_aside(self) -> None:
        """Free the KV caches and the device's memory. The window can still be read."""
        self._encoded = Encoded(*(tensor.to(CPU) for tensor in self._encoded))
        self._state = None
        self._read = []
        self._predictions = []

    @torch.inference_mode()
    def _decode(self, ids: list[int], start: int) -> tuple[torch.Tensor, torch.Tensor]:
        whisper = self.whisper
        self._pause()
        if self._state is None:
            self._state = whisper.network.decoder.start(self._encoded)
        tokens = torch.tensor(ids, device=whisper.device)
        return whisper.network.decoder(tokens, start, self._state, whisper.alignment_heads)
