"""This module loads a Whisper checkpoint, and turns audio and text into its inputs."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import soxr
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer

from studio.audio import SAMPLE_RATE, Samples
from studio.errors import CheckpointError, StudioError
from studio.model.device import best_precision
from studio.model.speaker_encoder import mel_filters
from studio.model.weights import check_shapes
from studio.model.whisper_network import WhisperConfig, WhisperNetwork

WHISPER_BYTES = 1.5e9  # an estimate for whisper-small, with room to run
WINDOW_SECONDS = 30
STEP_MS = 20  # the encoder's resolution
_RATE = 16_000
_FFT_SIZE = 400
_HOP = 160
_RANGE_BELS = 8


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
        self.network = self._mapped(folder / "model.safetensors")

    def _mapped(self, file: Path) -> WhisperNetwork:
        """Weights that need no conversion stay mapped from their file, which takes no time."""
        with torch.device("meta"):
            network = WhisperNetwork(self.config)
        try:
            stored = load_file(file)
        except (SafetensorError, OSError) as error:
            raise CheckpointError(f"{file} is not a readable weights file ({error}).") from None
        stored.pop("proj_out.weight", None)  # some files hold this copy of the token table
        check_shapes(network, {name: tuple(value.shape) for name, value in stored.items()}, file)
        weights = {
            n.removeprefix("model."): v.to(self.device, self._dtype) for n, v in stored.items()
        }
        network.load_state_dict(weights, assign=True)
        return network.eval().requires_grad_(False)

    def _read_settings(self, settings: dict[str, Any]) -> None:
        self.end: int = settings["eos_token_id"]  # the ids after this one are not text
        self.start: int = settings["decoder_start_token_id"]
        self._no_timestamps = settings["no_timestamps_token_id"]
        self._earlier = settings.get("prev_sot_token_id")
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

    def prompt(self, language: str, earlier: str = "") -> list[int]:
        """Return the tokens that ask for a transcript, in the style of any `earlier` text."""
        if not self.languages:  # it knows only English
            return [self.start, self._no_timestamps]
        if language not in self.languages:
            raise StudioError(f"Whisper has no language with the code {language!r}.")
        context = [self._earlier, *self.tokens(earlier)] if earlier and self._earlier else []
        task = [self.languages[language], self._transcribe, self._no_timestamps]
        return [*context, self.start, *task]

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

    def log_mel(self, audio: Samples) -> torch.Tensor:
        """Return the encoder's input for at most 30 s, on the device."""
        samples = torch.from_numpy(soxr.resample(audio, SAMPLE_RATE, _RATE))
        padded = torch.nn.functional.pad(samples, (0, WINDOW_SECONDS * _RATE - len(samples)))
        taper = torch.hann_window(_FFT_SIZE)
        spectrum = padded.stft(_FFT_SIZE, _HOP, window=taper, return_complex=True)[:, :-1]
        filters = mel_filters(self.config.num_mel_bins, _RATE, _FFT_SIZE)
        bels = (filters @ (spectrum.real**2 + spectrum.imag**2)).clamp(min=1e-10).log10()
        return ((bels.clamp(min=bels.max() - _RANGE_BELS) + 4) / 4).to(self.device, self._dtype)
