"""What this machine has, and the usual reasons why the studio is slow or fails on it."""

from __future__ import annotations

import platform
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import psutil

_LOWEST_DRIVERS = {11: 450, 12: 525, 13: 580}  # by CUDA release, from NVIDIA's compatibility guide
_CPU_BYTES, _GPU_BYTES = 3.5e9, 4e9  # for 0.6B and its codec, with room to generate
_REINSTALL = "as https://pytorch.org/get-started shows, with --force-reinstall"


@dataclass(frozen=True)
class Machine:
    torch: str
    cuda: str | None  # the release that torch was built for
    device: str
    gpu: str | None  # by the driver, whether or not torch can use it
    driver: str | None
    free_bytes: int
    free_gpu_bytes: int
    gpu_fault: str = ""  # what torch said, if it could not use one

    def troubles(self) -> Iterator[str]:
        if self.gpu and self.device != "cuda":
            yield f"{self.gpu} is not used. {self._why_no_gpu()}"
        elif self.gpu_fault and self.device == "cuda":
            yield (
                f"torch {self.torch} cannot run on this GPU ({self.gpu_fault}). "
                f"Install a build for its generation, {_REINSTALL}."
            )
        elif self.device == "cuda" and self.free_gpu_bytes < _GPU_BYTES:
            yield (
                f"Only {self.free_gpu_bytes / 1e9:.1f} GB of GPU memory is free, and 0.6B needs "
                f"about {_GPU_BYTES / 1e9:g}. Close other programs that use the GPU, or set "
                "CUDA_VISIBLE_DEVICES=-1 to run on the CPU."
            )
        if self.device != "cuda" and self.free_bytes < _CPU_BYTES:
            yield (
                f"Only {self.free_bytes / 1e9:.1f} GB of memory is free, and 0.6B needs about "
                f"{_CPU_BYTES / 1e9:g}. Close other programs, or try the studio with --model mini."
            )

    def _why_no_gpu(self) -> str:
        if self.cuda is None:
            return f"torch {self.torch} is a CPU build. Install a CUDA build, {_REINSTALL}."
        needed = _LOWEST_DRIVERS.get(int(self.cuda.partition(".")[0]), 0)
        if self.driver and int(self.driver.partition(".")[0]) < needed:
            return (
                f"Its driver, {self.driver}, is too old for torch's CUDA {self.cuda}, which needs "
                f"{needed} or newer. Update it, or install torch for an older CUDA, {_REINSTALL}."
            )
        cause = f"torch says: {self.gpu_fault}. " * bool(self.gpu_fault)
        return f"{cause}Check CUDA_VISIBLE_DEVICES, and that any container was given the GPU."


def system() -> str:
    cores = psutil.cpu_count(logical=False)
    return f"{platform.platform(terse=True)}, {platform.machine()}, {cores} cores"


def examine() -> Machine:
    import torch

    from studio.model.device import best_device, free_gpu_bytes

    free, fault = 0, ""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        device = best_device()
        try:
            torch.ones(1, device=device).add(1).item()
            free = free_gpu_bytes(device)
        except RuntimeError as error:
            fault = str(error)
    if device.type != "cuda" and warned:
        fault = str(warned[0].message)
    return Machine(
        torch.__version__,
        torch.version.cuda,
        device.type,
        *_nvidia_gpu(),
        psutil.virtual_memory().available,
        free,
        fault.strip().partition("\n")[0].rstrip("."),
    )


def _nvidia_gpu() -> tuple[str | None, str | None]:
    if program := shutil.which("nvidia-smi"):
        query = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
        with suppress(OSError, subprocess.SubprocessError, IndexError):
            listing = subprocess.check_output(query, text=True, timeout=20)
            name, _, driver = listing.splitlines()[0].rpartition(",")
            return name.strip(), driver.strip()
        return "An NVIDIA GPU whose driver does not answer", None
    return None, None
