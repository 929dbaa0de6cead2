"""A codec turns audio into codes and back. Mimi and Qwen's codec share this interface."""

from __future__ import annotations

import hashlib
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from studio.model.config import ModelConfig, json_file
from studio.model.device import exact_convolutions
from studio.model.graphs import Graphs, Tensors, codec_stream
from studio.model.mimi import Mimi
from studio.model.qwen_codec import QwenCodec
from studio.model.streaming import MAX_CHUNK_STEPS, StreamState
from studio.model.weights import load_weights
from studio.progress import Progress, ignore_progress

_FRAMES_PER_CALL = MAX_CHUNK_STEPS // 2  # Mimi's transformer takes two steps a frame
GRAPHED_CHUNKS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class Codec:
    """A codec is a loaded network with its device, its dtype and any CUDA graphs."""

    network: Mimi | QwenCodec
    fingerprint: str
    device: torch.device
    dtype: torch.dtype
    graphs: Graphs | None = None

    def fits(self, model: ModelConfig) -> bool:
        """Return whether it can decode every codebook and id that the model samples."""
        codebooks, size = self.network.quantizer.shape
        return model.codebooks <= codebooks and model.codebook_size <= size

    @torch.inference_mode()
    @exact_convolutions()
    def encode(self, audio: Tensor, codebooks: int) -> Tensor:
        """Encode [sample] audio as [frame, codebook] codes."""
        return self.network.encode(audio[None].to(self.device), codebooks)[0]

    @torch.inference_mode()
    def decode(self, codes: Tensor, state: StreamState) -> Tensor:
        """Decode [frame, codebook] codes to [sample] audio on the CPU, and advance `state`."""
        sizes = _graphed_sizes(len(codes)) if self.graphs else _FRAMES_PER_CALL
        run = partial(self.graphs.run, self._run) if self.graphs else self._run
        stream = codec_stream(self.device)
        memory = state.memory
        pieces = []
        # Even for no stream, torch.cuda.stream asks for the current device, which MPS lacks.
        with torch.cuda.stream(stream) if stream else nullcontext():
            for piece in codes[None].cpu().split(sizes, dim=1):
                memory = run({"codes": piece, **memory})
                pieces.append(memory.pop("audio"))
            audio = torch.cat(pieces).cpu()
        state.memory = memory  # only now, so that a call which ran out of memory can be repeated
        return audio

    @torch.inference_mode()
    def warm(self, codes: Tensor, state: StreamState) -> None:
        """Advance `state` as `decode` would, for [frame, codebook] codes whose audio is known.

        The transformer sees every frame. The convolutions after it, which cost the most, see only
        the last few, since they remember no more. A GPU replays its graphs over them all instead.
        """
        early = len(codes) - self.network.frames_remembered
        if early > 0 and self.device.type == "cpu":
            for piece in codes[None, :early].split(_FRAMES_PER_CALL, dim=1):
                self.network.latents(piece, state)
            codes = codes[early:]
        self.decode(codes, state)

    @exact_convolutions()
    def _run(self, inputs: Tensors) -> Tensors:
        codes = inputs.pop("codes").to(self.device)
        state = StreamState(inputs)
        audio = self.network.decode(codes, state)[0]
        return {"audio": audio.float().clamp(-1, 1), **state.memory}


def _graphed_sizes(frames: int) -> list[int]:
    """Split `frames` into powers of two, so that a few graphs serve every length."""
    *small, largest = GRAPHED_CHUNKS
    return [size for size in small if frames & size] + [largest] * (frames // largest)


def build_codec(folder: Path) -> Mimi | QwenCodec:
    """Build the network that a codec folder's config describes, with no weights yet."""
    with json_file(folder / "config.json") as config, torch.device("meta"):
        return Mimi(config) if config["model_type"] == "mimi" else QwenCodec(config)


def codec_fingerprint(folder: Path) -> str:
    """Hash the files' paths, sizes and times, which is quicker than reading 682 MB."""
    files = [file.resolve() for file in sorted(folder.glob("*.*")) if file.exists()]
    facts = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def load_codec(
    folder: Path,
    device: torch.device,
    dtype: torch.dtype,
    progress: Progress = ignore_progress,
    network: Mimi | QwenCodec | None = None,
) -> Codec:
    """Load a codec that synthesises in `dtype`. An integer one needs its own empty `network`."""
    if network is None:
        network = build_codec(folder)
        # The encoder and the quantisers stay in float32, where less would pick other codes.
        for layer in network.synthesis_layers():
            layer.to(dtype)
    file = folder / "model.safetensors"
    load_weights(network, file, device, lambda share: progress("Loading the codec", share))
    return Codec(network, codec_fingerprint(folder), device, dtype)
