import os
import sys
from dataclasses import replace

import pytest
import torch

from studio.cli.machine import Machine
from tests.faults import sounding
from tests.simulated_gpu import simulated_gpu

HEALTHY = Machine("2.13.0", "13.0", "cuda", "NVIDIA L4", "580.65.06", 16 * 10**9, 20 * 10**9)


@pytest.mark.parametrize(
    ("change", "trouble"),
    [
        ({}, None),
        ({"device": "cpu", "gpu": None, "driver": None}, None),
        ({"device": "cpu", "cuda": None}, "is a CPU build"),
        ({"device": "cpu", "driver": "552.22"}, "too old for torch's CUDA 13.0, which needs 580"),
        ({"device": "cpu", "driver": "552.22", "cuda": "12.8"}, "CUDA_VISIBLE_DEVICES"),
        ({"device": "cpu", "cpu_by_choice": True}, None),
        ({"device": "cpu", "probe_fault": "no kernel image"}, "a build for its generation"),
        ({"device": "cpu", "probe_fault": "out of memory"}, "Close other programs"),
        ({"device": "cpu", "gpu": None, "cuda": None, "probe_fault": "65536"}, "macOS 15.1"),
        ({"free_gpu_bytes": 2 * 10**9}, "2.0 GB of GPU memory"),
        ({"device": "cpu", "gpu": None, "free_bytes": 2 * 10**9}, "--model mini"),
    ],
)
def test_the_usual_trouble_is_explained(change, trouble):
    found = list(replace(HEALTHY, **change).troubles())
    assert [trouble in words for words in found] == [True] * bool(trouble)


@pytest.mark.skipif(sys.platform == "win32" or torch.cuda.is_available(), reason="fakes a driver")
def test_it_asks_the_driver_and_says_why_its_gpu_is_idle(onset, tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA GeForce RTX 3060, 470.256.02'")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    code, printed = onset("doctor", "--no-speak")
    assert (code, "Heard" in printed.out) == (1, False)
    assert "Trouble: NVIDIA GeForce RTX 3060 is not used." in printed.out
    assert ("too old" if torch.version.cuda else "CPU build") in printed.out


@pytest.mark.skipif(torch.cuda.is_available(), reason="has a real GPU")
def test_it_says_what_triton_needs(onset, monkeypatch):
    with simulated_gpu(monkeypatch, "cuda"):
        code, printed = onset("doctor", "--no-speak")
        assert (code, "which need the package triton." in printed.out) == (1, True)
        monkeypatch.setattr("studio.cli.machine.find_spec", lambda _: True)
        monkeypatch.setenv("PATH", "")
        monkeypatch.delenv("CC", raising=False)
        assert "which need a C compiler" in onset("doctor", "--no-speak")[1].out


@pytest.mark.usefixtures("mini")
@pytest.mark.slow
def test_it_passes_a_model_that_says_its_line_and_fails_one_that_does_not(onset, monkeypatch):
    code, printed = onset("doctor", "--model", "mini")
    facts = {line[:14].strip(): line[14:] for line in printed.out.splitlines()}
    assert (code, "fresh bread" in facts["Heard"]) == (0, True)
    assert "mini's codec, openai/whisper-base" in facts["Cached models"]
    assert {"Device", "Precision", "Free memory"} < set(facts)
    sounding(monkeypatch, lambda audio, numbers: audio * (numbers < 24_000))
    code, printed = onset("doctor", "--model", "mini")
    assert (code, "mini did not say its line" in printed.out) == (1, True)
