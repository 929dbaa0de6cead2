"""A real Ray cluster on this machine."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest

from tests.conftest import ROOT, needs
from tests.evaluation.sweep.conftest import MAN, table


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_takes_of_one_process(sweep, tmp_path):
    needs(find_spec("ray"), "ray")
    options = ["--reference", MAN, "--seeds", 8, "--mask-frames", "0,1,2,3", "--model", "mini"]
    assert sweep(*options)[0] == 0
    files = ["--prompts", tmp_path / "p.txt", "--out", tmp_path / "spread", "--asr", "none"]
    command = [sys.executable, "-m", "app", "sweep", *options, *files, "--ray", "--workers", 2]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with psutil.Popen([*map(str, command)], env=environment, stderr=subprocess.PIPE) as driver:
        while not ((tmp_path / "spread" / "rows").exists() and (busy := working(driver))):
            assert driver.poll() is None, driver.stderr.read()
            time.sleep(0.05)
        sockets, commands = [], ""
        for process in (driver, *driver.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                sockets += process.net_connections("tcp")
                commands += " ".join(process.cmdline())
        busy.kill()
        assert driver.wait(300) == 0, driver.stderr.read()
    assert {s.laddr.ip.removeprefix("::ffff:") for s in sockets} <= {"127.0.0.1", "::1"}
    assert "raylet" in commands
    assert "dashboard.py" not in commands  # which would ask cloud metadata addresses

    # Not their later frames: another count of threads rounds differently.
    columns = ("take", "arm", "text", "seed", "first_id")
    alone, spread = (
        [[row[c] for c in columns] for row in table(tmp_path / n)] for n in ("out", "spread")
    )
    assert (len(spread), spread) == (64, alone)


def working(driver):
    for child in driver.children(recursive=True):
        with suppress(psutil.Error):
            if "RemoteWorker.run" in " ".join(child.cmdline()):
                return child
    return None
