"""Makes torch report a GPU. The studio takes that GPU's paths, and the tensors stay on the CPU."""

import sys
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode

from studio.engine.device_thread import DeviceThread
from studio.model import graphs
from tests.kernels import recorded_graph


class _OnTheCpu(TorchFunctionMode):
    def __init__(self, gpu):
        super().__init__()
        self.gpu = gpu

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is torch.device:
            return function(*args, **kwargs or {})
        moved = {name: self._moved(value) for name, value in (kwargs or {}).items()}
        return function(*map(self._moved, args), **moved)

    def _moved(self, value):
        if not isinstance(value, torch.device) or value.type != self.gpu.kind:
            return value
        self.gpu.used.add(str(value))
        if self.gpu.fault:
            raise RuntimeError(self.gpu.fault)
        return torch.device("cpu")


@contextmanager
def simulated_gpu(monkeypatch, kind, gigabytes=24, bfloat16=True, fault=None):
    """It has no Triton. `fault` is raised whenever a tensor is put on it."""
    gpu = SimpleNamespace(kind=kind, fault=fault, used=set(), current=set(), emptied=0)
    gpu.free, gpu.watch = int(gigabytes * 1e9), nullcontext

    def empty_cache():
        gpu.emptied += 1

    def select(device):
        gpu.current.add(str(device))
        return nullcontext()

    reports = {
        "cuda": {
            "cuda.is_available": lambda: True,
            "cuda.device_count": lambda: 2,
            "cuda.device": select,
            "cuda.is_bf16_supported": lambda including_emulation: bfloat16 or including_emulation,
            "cuda.mem_get_info": lambda _: (gpu.free, gpu.free),
            "cuda.memory_reserved": lambda _: 0,
            "cuda.memory_allocated": lambda _: 0,
            "cuda.empty_cache": empty_cache,
        },
        "mps": {
            "cuda.is_available": lambda: False,
            "backends.mps.is_available": lambda: True,
            "backends.mps.is_macos_or_newer": lambda *_: bfloat16,
            "mps.recommended_max_memory": lambda: gpu.free,
            "mps.current_allocated_memory": lambda: 0,
            "mps.empty_cache": empty_cache,
        },
    }
    for name, report in reports[kind].items():
        monkeypatch.setattr(f"torch.{name}", report)
    for module in ("triton", "studio.kernels.fused"):
        monkeypatch.setitem(sys.modules, module, None)
    for module in ("model.codec", "engine.speedups"):
        monkeypatch.setattr(f"studio.{module}.codec_stream", lambda _: None)
    monkeypatch.setattr(graphs, "capture", recorded_graph.capture)
    submit = DeviceThread.submit

    def submit_with_the_mode(thread, call):  # a mode holds only for the thread that entered it
        def run():
            with _OnTheCpu(gpu), gpu.watch():
                call()

        submit(thread, run)

    monkeypatch.setattr(DeviceThread, "submit", submit_with_the_mode)
    with _OnTheCpu(gpu):
        yield gpu
