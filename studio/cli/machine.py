"""This module examines the machine, and explains why the studio may be slow or fail on it."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sysconfig
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import psutil

# NVIDIA's compatibility guide gives the lowest driver for each CUDA release.
_LOWEST_DRIVERS = {11: 450, 12: 525, 13: 580}
# 0.6B and its codec need this much memory, with room to generate.
_CPU_BYTES = 3.5e9
_GPU_BYTES = 4e9
_REINSTALL = "as https://pytorch.org/get-started shows, with --force-reinstall"


@dataclass(frozen=True)
class Machine:
    """This holds what was found about torch, the GPU, its driver and the free memory."""

    torch: str
    cuda: str | None  # torch was built for this release.
    device: str
    gpu: str | None  # The driver names it, whether or not torch can use it.
    driver: str | None
    free_bytes: int
    free_gpu_bytes: int
    precision: str = ""
    probe_fault: str = ""  # torch said this if it found a GPU and could not run on it.
    driver_fault: str = ""  # torch said this if it found no GPU.
    triton_needs: str = ""
    cpu_by_choice: bool = False

    def troubles(self) -> Iterator[str]:
        """Describe each problem that these facts show, with its remedy."""
        if self.probe_fault:
            fault = self.probe_fault
            yield f"torch {self.torch} cannot run on this GPU ({fault}). {self._remedy()}"
        elif self.gpu and self.device != "cuda" and not self.cpu_by_choice:
            yield f"{self.gpu} is not used. {self._why_no_gpu()}"
        elif self.device == "cuda" and self.free_gpu_bytes < _GPU_BYTES:
            yield (
                f"Only {self.free_gpu_bytes / 1e9:.1f} GB of GPU memory is free, and 0.6B needs "
                f"about {_GPU_BYTES / 1e9:g}. A model that does not fit runs on the CPU; "
                "close other programs that use the GPU."
            )
        if self.triton_needs:
            yield f"The GPU runs without Triton's kernels, which need {self.triton_needs}."
        if self.device == "cpu" and self.free_bytes < _CPU_BYTES:
            yield (
                f"Only {self.free_bytes / 1e9:.1f} GB of memory is free, and 0.6B needs about "
                f"{_CPU_BYTES / 1e9:g}. Close other programs, or try the studio with --model mini."
            )

    def _remedy(self) -> str:
        if "out of memory" in self.probe_fault:
            return "Close other programs that use it."
        if self.gpu is None and self.cuda is None:
            return "On a Mac, update to macOS 15.1 or newer."
        return f"Install a build for its generation, {_REINSTALL}."

    def _why_no_gpu(self) -> str:
        if self.cuda is None:
            return f"torch {self.torch} is a CPU build. Install a CUDA build, {_REINSTALL}."
        needed = _LOWEST_DRIVERS.get(int(self.cuda.partition(".")[0]), 0)
        if self.driver and int(self.driver.partition(".")[0]) < needed:
            return (
                f"Its driver, {self.driver}, is too old for torch's CUDA {self.cuda}, which needs "
                f"{needed} or newer. Update it, or install torch for an older CUDA, {_REINSTALL}."
            )
        cause = f"torch says: {self.driver_fault}. " if self.driver_fault else ""
        return f"{cause}Check CUDA_VISIBLE_DEVICES, and that any container was given the GPU."


def system() -> str:
    """Describe the operating system and the processor in one line."""
    cores = psutil.cpu_count(logical=False)
    return f"{platform.platform(terse=True)}, {platform.machine()}, {cores} cores"


def examine(asked: str) -> Machine:
    """Probe the device that was asked for, and gather the facts about it."""
    import torch

    from studio.model.device import CPU, choose_device, default_precision
    from studio.model.memory import free_bytes

    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        device, fault = choose_device(asked)
    warning = str(warned[0].message) if warned else ""
    return Machine(
        torch.__version__,
        torch.version.cuda,
        device.type,
        *_nvidia_gpu(),
        free_bytes(CPU),
        0 if device == CPU else free_bytes(device),
        default_precision(device),
        probe_fault=fault or "",
        driver_fault=warning.strip().partition("\n")[0].rstrip("."),
        triton_needs=_triton_needs() if device.type == "cuda" else "",
        cpu_by_choice=asked == "cpu",
    )


def _triton_needs() -> str:
    """Name what Triton lacks. It builds a small C extension the first time that it runs."""
    on_windows = platform.system() == "Windows"
    if find_spec("triton") is None:
        return f"the package {'triton-windows' if on_windows else 'triton'}"
    if on_windows:  # That package finds its own compiler.
        return ""
    missing = []
    if not any(map(shutil.which, filter(None, [os.environ.get("CC"), "gcc", "clang"]))):
        missing.append("a C compiler (gcc or clang, or the one in CC)")
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        missing.append("Python's headers (python3-dev)")
    return " and ".join(missing)


def _nvidia_gpu() -> tuple[str | None, str | None]:
    if program := shutil.which("nvidia-smi"):
        query = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
        with suppress(OSError, subprocess.SubprocessError, IndexError):
            listing = subprocess.check_output(query, text=True, timeout=20)
            name, _, driver = listing.splitlines()[0].rpartition(",")
            return name.strip(), driver.strip()
        return "An NVIDIA GPU whose driver does not answer", None
    return None, None
