"""From the command to the audio, with torch reporting the machines that people have."""

import json
import re
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import soundfile
import torch
import torchgen
import yaml
from torch.utils._python_dispatch import TorchDispatchMode

from studio import Request, Studio, StudioError
from studio.engine import engine
from studio.engine.placement import Placement
from studio.model.config import read_config
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES
from tests.conftest import ROOT, reference_material
from tests.local_hub import local_hub, use_in_this_process
from tests.simulated_gpu import simulated_gpu

pytestmark = pytest.mark.skipif(
    torch.cuda.is_available() or torch.backends.mps.is_available(), reason="has a real GPU"
)
MAN = EXAMPLE_VOICES[1]
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture
def report(monkeypatch):
    with ExitStack() as stack:
        yield lambda *kind, **facts: stack.enter_context(simulated_gpu(monkeypatch, *kind, **facts))


@pytest.fixture
def say(onset, checkpoints, tmp_path):
    """Gives the device and the precision that spoke, or else the refusal."""

    def run(*options, model=checkpoints / "small-base"):
        usual = ["--text", "Hello.", "--max-frames", 4, "--postprocess", "off", "--no-keep"]
        files = ["--out", "a.wav", "--trace", "a.json"]
        code, _ = onset("say", "--model", model, *usual, *files, *options)
        if code:
            return code
        assert soundfile.read(tmp_path / "a.wav")[0].std() > 1e-3
        trace = json.loads((tmp_path / "a.json").read_bytes())
        return trace["device"], trace["request"]["precision"]

    return run


def test_a_mac_whose_gpu_fails_the_probe_speaks_in_int8(say, monkeypatch, caplog):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert say() == ("cpu", "int8")
    assert re.search(r"cannot use the GPU \(.{9,99}MPS.{0,20}\), so the CPU runs", caplog.text)
    assert "The device mps cannot be used" in say("--device", "mps")


def test_a_mac_speaks_on_its_gpu_with_operations_that_mps_has(say, report):
    used = set()

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, args=(), kwargs=None):
            used.add(op._schema.name.removeprefix("aten::") + f".{op._schema.overload_name}")
            return op(*args, **kwargs or {})

    report("mps").watch = Watch
    in_context = ["--reference", MAN.clip, "--transcript", MAN.transcript]
    assert say(*in_context) == ("mps", "bfloat16")
    assert {"topk.", "scatter_.src"} < used
    assert {name.rstrip(".") for name in used} & _lacking_on_mps() == set()


def _lacking_on_mps():
    """By torch's own table of its operators."""
    table = Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml"
    entries = {e["func"].partition("(")[0]: e for e in yaml.load(table.read_bytes(), yaml.CLoader)}

    def backends(entry):
        delegate = entries.get(entry.get("structured_delegate"), {})
        return " ".join([*entry.get("dispatch", ()), *delegate.get("dispatch", ())])

    listed = {name: backends(entry).replace(",", " ").split() for name, entry in entries.items()}
    served = {"MPS", "CompositeImplicitAutograd", "CompositeExplicitAutograd"}
    served.add("CompositeExplicitAutogradNonFunctional")
    lacking = {name for name, keys in listed.items() if keys and not served & set(keys)}
    assert len(lacking) > 100
    return lacking


def test_a_mac_with_little_available_memory_loads_a_model_that_fits(say, monkeypatch):
    memory = SimpleNamespace(available=10_000, total=16 * 10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=0))
    assert "not enough memory to load" in say()
    monkeypatch.setattr("studio.model.memory.sys", SimpleNamespace(platform="darwin"))
    assert say() == ("cpu", "int8")


def test_a_named_gpu_with_no_triton_speaks_by_fused_attention(say, report, monkeypatch, caplog):
    gpu, attend, calls = report("cuda", bfloat16=False), torch.nn.functional, []
    real = attend.scaled_dot_product_attention

    def watched(q, k, v, *rest, **options):
        calls.append((q.shape[1] == k.shape[1], options.get("enable_gqa", False)))
        return real(q, k, v, *rest, **options)

    monkeypatch.setattr(attend, "scaled_dot_product_attention", watched)
    assert say("--device", "CUDA:1") == ("cuda", "float32")
    assert gpu.used == gpu.current == {"cuda:1"}
    assert set(calls) == {(True, False)}  # what CUDA's memory-efficient kernel asks for
    assert "without fused kernels" in caplog.text
    assert "CUDA graphs" not in caplog.text
    assert "the last GPU is cuda:1" in say("--device", "cuda:2")


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"fault": NO_KERNEL}, "no kernel image"),
        ({"fault": "CUDA error: out of memory"}, "out of memory"),
        ({"gigabytes": 0.5}, "the GPU has room for 0.5 GB"),
    ],
    ids=["old", "full", "small"],
)
def test_auto_leaves_a_gpu_that_cannot_serve_and_a_named_one_is_refused_before_any_download(
    say, report, checkpoints, tmp_path, monkeypatch, caplog, facts, reason
):
    report("cuda", **facts)
    with local_hub({"Qwen/Qwen3-TTS-12Hz-0.6B-Base": checkpoints / "small-base"}, tmp_path) as hub:
        use_in_this_process(hub, monkeypatch)
        assert reason in say("--device", "cuda", model="0.6B-Base")
        assert all(name.endswith("config.json") for name, _ in hub.downloads)
        assert bool(hub.requests) == ("fault" not in facts)
        assert say(model="0.6B-Base") == ("cpu", "int8")
    assert caplog.text.count(reason) == 1


def test_a_model_that_overflows_as_it_loads_moves_only_under_auto(say, report, monkeypatch, caplog):
    gpu, load = report("cuda"), engine.load_weights

    def failing_on_the_gpu(model, file, device, *rest, **named):
        if device.type == "cuda":
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate")
        return load(model, file, device, *rest, **named)

    monkeypatch.setattr(engine, "load_weights", failing_on_the_gpu)
    assert "not enough memory to load" in say("--device", "cuda")
    assert say() == ("cpu", "int8")
    assert ("ran out of memory for small-base" in caplog.text, gpu.emptied > 0) == (True, True)


def test_int8_means_the_cpu_unless_a_gpu_was_named(say, report):
    gpu = report("cuda")
    assert (say("--device", "cpu"), gpu.used) == (("cpu", "int8"), set())
    assert say("--precision", "int8") == ("cpu", "int8")
    assert "int8 runs on a CPU only" in say("--precision", "int8", "--device", "cuda")
    assert "There is no device 'gpu'" in say("--device", "gpu")


@pytest.mark.parametrize(
    ("gigabytes", "bfloat16", "default", "on_the_gpu"),
    [
        (3.5, True, "0.6B-Base", {"0.6B-Base"}),  # a 4 GB laptop card
        (3.5, False, "0.6B-Base", set()),  # GTX 1650
        (7.5, False, "0.6B-Base", {"0.6B-Base"}),  # RTX 2070
        (7.5, True, "1.7B-Base", {"0.6B-Base", "1.7B-VoiceDesign"}),  # RTX 3070
    ],
)
def test_released_models_go_where_they_fit(report, gigabytes, bfloat16, default, on_the_gpu):
    report("cuda", gigabytes=gigabytes, bfloat16=bfloat16)
    placement = Placement("auto")
    assert placement.default_model("clone") == default
    for name in ("0.6B-Base", "1.7B-VoiceDesign"):
        config = read_config(reference_material("checkpoints", name))
        device, precision = placement.of_model(name, config, None)
        assert (device.type == "cuda", precision != "int8") == (name in on_the_gpu,) * 2
    assert len(placement.notes) == 2 - len(on_the_gpu)


def test_every_burst_of_every_studio_runs_on_one_thread():
    threads = set()
    for studio in (Studio(), Studio()) * 3:
        threads.add(studio.run(lambda *_: threading.current_thread(), ignore_progress))
        while not studio._worker.is_idle:
            pass
    assert len(threads) == 1


def test_python_names_a_device_too(checkpoints):
    speak = partial(Studio(str(checkpoints / "small-base"), device="cuda").speak, Request("Hi."))
    with pytest.raises(StudioError, match="torch finds no CUDA GPU"):
        speak()


@pytest.mark.parametrize(
    ("version", "macos", "machine", "complaint"),
    [
        ((3, 10), "", "x86_64", "Python 3.11 to 3.14, not 3.10"),
        ((3, 15), "", "x86_64", "Python 3.11 to 3.14, not 3.15"),
        ((3, 12), "15.1", "x86_64", "Apple silicon"),
        ((3, 12), "13.6", "arm64", "macOS 14 or newer"),
    ],
)
def test_run_refuses_in_a_sentence_before_it_installs(tmp_path, version, macos, machine, complaint):
    (tmp_path / "run").write_bytes((ROOT / "run").read_bytes())
    (tmp_path / "sitecustomize.py").write_text(
        f"import platform, sys; sys.version_info = {version}\n"
        f"platform.mac_ver = lambda: [{macos!r}]; platform.machine = lambda: {machine!r}"
    )
    environment = {"PYTHON": sys.executable, "PYTHONPATH": tmp_path, "PATH": "/usr/bin:/bin"}
    result = subprocess.run(["bash", tmp_path / "run"], env=environment, capture_output=True)
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert complaint in result.stderr.decode()
    assert not (tmp_path / ".venv").exists()
