"""The device, and the models that are loaded on it. Only the worker changes them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from studio.audio import FRAME_SAMPLES, Samples
from studio.engine.engine import Engine, build_model
from studio.engine.silence import (
    LOUDER_LEVELS_DBFS,
    SILENT_LEVELS_DBFS,
    cached_silence_ids,
    probe_ids,
)
from studio.errors import MemoryLackError
from studio.model.catalog import ModelFiles
from studio.model.codec import Codec, load_codec
from studio.model.device import (
    best_device,
    best_precision,
    explaining_lack_of_memory,
    float_dtype,
    free_gpu_bytes,
)
from studio.model.weights import loaded_bytes
from studio.model.whisper import Whisper
from studio.paths import data_folder
from studio.progress import Progress
from studio.request import Precision

_LARGE_MODEL_GPU_BYTES = {"bfloat16": 6e9, "float32": 10e9}
_MODELS_KEPT = 2  # one that designs voices, and one that clones them
_HEADROOM_BYTES = 3e9  # what must stay free for a second model to be kept
_ENCODED_FRAMES, _CONTEXT_FRAMES = 375, 25  # 30 s at a time, since attention grows as the square


class Residence:
    def __init__(self) -> None:
        self.device = best_device()
        exact = best_precision(self.device)
        self.precision: Precision = "int8" if self.device.type == "cpu" else exact
        self._roomy = free_gpu_bytes(self.device) >= _LARGE_MODEL_GPU_BYTES[exact]
        self._engines: tuple[Engine, ...] = ()  # the one used last comes first
        self._codec: Codec | None = None
        self._whisper: Whisper | None = None

    @property
    def running(self) -> str | None:
        loaded = (
            f"{e.files.name} on {e.device.type.upper()}, {e.precision}" for e in self._engines
        )
        return "; ".join(loaded) or None

    def holds(self, files: ModelFiles) -> bool:
        return any(engine.files == files for engine in self._engines)

    def default_model(self, kind: str) -> str:
        size = "1.7B" if self._roomy else "0.6B"
        return {"clone": f"{size}-Base", "preset": f"{size}-CustomVoice"}.get(
            kind, "1.7B-VoiceDesign"
        )

    def unload_the_idle(self) -> None:
        self._engines, self._whisper = self._engines[:1], None

    def load(self, files: ModelFiles, precision: Precision | None, progress: Progress) -> Engine:
        with explaining_lack_of_memory(f"load {files.name}"):
            return self._load(files, precision or self.precision, progress)

    def encode(
        self, codec_folder: Path, precision: Precision | None, audio: Samples, progress: Progress
    ) -> tuple[list[int], frozenset[int]]:
        """Codebook 0 of whole frames of audio, and the codec's silence ids."""
        with explaining_lack_of_memory("encode this recording"):
            codec = self._codec_in(codec_folder, precision, progress)
            frames, ids = audio.reshape(-1, FRAME_SAMPLES), list[int]()
            for first in range(0, len(frames), _ENCODED_FRAMES):
                progress("Encoding the recording", first / len(frames))
                context = min(first, _CONTEXT_FRAMES)
                piece = torch.tensor(frames[first - context : first + _ENCODED_FRAMES]).flatten()
                ids += codec.encode(piece, codebooks=1)[context:, 0].tolist()
            return ids, cached_silence_ids(codec, data_folder() / "cache", progress)

    def probe_ids(self, codec_folder: Path, progress: Progress) -> dict[int, frozenset[int]]:
        """The ids that a codec gives to quiet noise, by its level."""
        codec, cache = self._codec_in(codec_folder, None, progress), data_folder() / "cache"
        silent, louder = (
            probe_ids(codec, levels, cache, progress)
            for levels in (SILENT_LEVELS_DBFS, LOUDER_LEVELS_DBFS)
        )
        return silent | louder

    def _codec_in(self, folder: Path, precision: Precision | None, progress: Progress) -> Codec:
        dtype = float_dtype(precision or self.precision, self.device)
        self._codec = load_codec(folder, self.device, dtype, progress, self._codec)
        return self._codec

    def transcribe(
        self, folder: Path, clips: Sequence[Samples], language: str | None, progress: Progress
    ) -> list[str]:
        with explaining_lack_of_memory("transcribe"):
            if self._whisper is None or self._whisper.folder != folder:
                progress("Loading Whisper", None)
                self._whisper = Whisper(folder, self.device)
            return self._whisper.transcribe(clips, language, progress)

    def _load(self, files: ModelFiles, precision: Precision, progress: Progress) -> Engine:
        engine = next(
            (e for e in self._engines if (e.files, e.precision) == (files, precision)), None
        )
        if engine is None:
            self._make_room(files, precision)
            cache = data_folder() / "cache"
            engine = Engine(files, self.device, precision, cache, progress, self._codec)
            self._codec = engine.codec
        self._engines = (engine, *(other for other in self._engines if other is not engine))
        return engine

    def _make_room(self, files: ModelFiles, precision: Precision) -> None:
        needed = loaded_bytes(build_model(files, precision))
        self._engines = self._engines[: _MODELS_KEPT - 1]
        if self._free_bytes() < needed + _HEADROOM_BYTES:
            self._engines, self._whisper = (), None
        free = self._free_bytes()
        with suppress(RuntimeError):  # Windows with its performance counters off
            free += psutil.swap_memory().free
        # Main memory is promised before it is used, so running out kills a process with no error.
        if self.device.type != "cuda" and needed > free:
            raise MemoryLackError(
                f"There is not enough memory to load {files.name}: in {precision} it needs "
                f"{needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free."
            )

    def _free_bytes(self) -> int:
        if self.device.type != "cuda":
            return psutil.virtual_memory().available
        torch.cuda.empty_cache()
        return free_gpu_bytes(self.device)
