"""Each model runs on the chosen device or, under `auto`, on the CPU if it does not fit."""

from __future__ import annotations

import logging

import torch

from studio.engine.engine import build_model
from studio.errors import DeviceError
from studio.model.config import ModelConfig
from studio.model.device import (
    CPU,
    best_precision,
    check_precision,
    choose_device,
    default_precision,
)
from studio.model.memory import capacity_bytes, free_bytes
from studio.model.weights import loaded_bytes
from studio.request import Precision

CODEC_BYTES = 0.7e9  # the released codec, in float32
_WORKING_BYTES = 0.6e9  # an estimate for one row: its KV cache, the codec's activations, graphs
_LARGE_MODEL_GPU_BYTES = {"bfloat16": 6e9, "float32": 10e9}


class Placement:
    """A placement probes the device once. It loads nothing, so any thread may use it."""

    def __init__(self, asked: str) -> None:
        self._asked = asked
        self._reasons: dict[str, str] = {}  # why something is on the CPU, by its name
        self._overflowed: set[str] = set()
        self.device, fault = choose_device(asked)
        if fault:
            self._say(
                "", f"torch {torch.__version__} cannot use the GPU ({fault}), so the CPU runs."
            )
        room = 0 if self.device == CPU else capacity_bytes(self.device)
        self._roomy = room >= _LARGE_MODEL_GPU_BYTES[best_precision(self.device)]

    @property
    def notes(self) -> list[str]:
        """These sentences say why the CPU is running in place of a GPU, if it is."""
        return list(self._reasons.values())

    def default_model(self, kind: str) -> str:
        """Name the released model for a kind of voice: the 1.7B one if the GPU has room."""
        size = "1.7B" if self._roomy else "0.6B"
        return {"clone": f"{size}-Base", "preset": f"{size}-CustomVoice"}.get(
            kind, "1.7B-VoiceDesign"
        )

    def of_model(
        self, name: str, config: ModelConfig, asked: Precision | None
    ) -> tuple[torch.device, Precision]:
        """Choose a model's device and precision from its config, before its weights are fetched."""
        device = self.for_precision(asked)
        if device != CPU:
            precision = asked or best_precision(device)
            needed = loaded_bytes(build_model(config, precision)) + CODEC_BYTES + _WORKING_BYTES
            device = self._if_it_fits(name, needed, capacity_bytes(device), f" in {precision}")
        return device, asked or default_precision(device)

    def for_precision(self, asked: Precision | None) -> torch.device:
        """Return the device that can run a precision, which for int8 is the CPU."""
        if asked == "int8" and self._asked == "auto":
            return CPU
        check_precision(asked, self.device)  # refuses int8 on a GPU that was named
        return self.device

    def beside_the_models(self, name: str, needed: float) -> torch.device:
        """Choose a device for other work, such as Whisper, without evicting a loaded model."""
        if self._asked != "auto" or self.device == CPU:
            return self.device
        return self._if_it_fits(name, needed, free_bytes(self.device))

    def move_to_cpu(self, name: str) -> bool:
        """Send a model that overflowed the GPU to the CPU, and return whether that is allowed."""
        if self._asked == "auto":
            self._overflowed.add(name)
            self._say(name, f"The GPU ran out of memory for {name}, so the CPU runs it.")
        return self._asked == "auto"

    def _if_it_fits(self, name: str, needed: float, room: int, how: str = "") -> torch.device:
        if name in self._overflowed:
            return CPU
        if needed <= room:
            self._reasons.pop(name, None)
            return self.device
        lack = (
            f"{name} needs about {needed / 1e9:.1f} GB{how}, "
            f"and the GPU has room for {room / 1e9:.1f} GB"
        )
        if self._asked != "auto":
            raise DeviceError(f"{lack}; close other programs, or try --device cpu.")
        self._say(name, f"{lack}, so the CPU runs it.")
        return CPU

    def _say(self, name: str, reason: str) -> None:
        if name not in self._reasons:
            self._reasons[name] = reason
            logging.getLogger(__name__).warning(reason)
