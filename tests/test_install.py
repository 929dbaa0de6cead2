"""As a user installs it: into a new environment, with only what pyproject.toml asks for."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import version
from pathlib import Path

import httpx
import pytest
from websockets.sync.client import connect

from benchmarks.load import free_port
from benchmarks.scoring import transcribe, word_error_rate
from studio.audio.files import read_audio
from tests.components.browser import home_with_cache
from tests.conftest import ROOT

LINE = "Please close the window before you leave."


def run(*command, **options):
    subprocess.run(list(map(str, command)), check=True, **options)


@pytest.fixture(scope="module")
def source(request, tmp_path_factory):
    """A repository of the working tree, less what git ignores."""
    if not request.config.getoption("--install"):
        pytest.skip("needs --install, git, a package index and some minutes")
    folder = tmp_path_factory.mktemp("source") / "onset-studio"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv*", ".*_cache"))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "All"]):
        run("git", *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def scripts(source):
    venv.create(folder := source.with_name("environment"), with_pip=True)
    return Path(sysconfig.get_path("scripts", "venv", {"base": folder}))


@pytest.fixture(params=["wheel", "git"])
def installed(request, source, scripts, tmp_path):
    wanted = f"git+{source.as_uri()}"
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, source)
        (wanted,) = tmp_path.glob("*.whl")
    # The newest of all that the ranges admit, but for torch, which would be gigabytes.
    torch = f"torch=={version('torch').partition('+')[0]}"
    run(scripts / "pip", "install", "-q", "--no-compile", torch, wanted)
    yield scripts / "onset"
    run(scripts / "pip", "uninstall", "-qy", "onset-studio")


def test_it_speaks_and_serves_outside_the_checkout(installed, mini, tmp_path, tmp_path_factory):
    (tmp_path / "app.py").write_text("raise SystemExit('the user has an app.py too')")
    environment = os.environ | {"ONSET_HOME": str(home_with_cache(tmp_path_factory))}
    place = {"cwd": tmp_path, "env": environment | {"PYTHONPATH": ""}}
    run(installed, "say", "--model", "mini", "--seed", 1, "--text", LINE, "--out", "a.mp3", **place)
    assert word_error_rate([LINE], transcribe([read_audio(tmp_path / "a.mp3", 60)])) < 0.3
    command = [installed, "--model", "mini", "--port", str(free_port())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **place) as process:
        try:
            url = process.stdout.readline().split()[-1]
            assert "onsetListen" in httpx.get(url).text
            body = {"input": "It costs $5.", "speed": 2}
            assert httpx.post(f"{url}v1/audio/speech", json=body, timeout=300).is_success
            with connect(f"{url.replace('http', 'ws')}v1/audio/speech") as peer:
                peer.send('{"input": "Hello.", "end": true}')
                assert isinstance(peer.recv(300), bytes)
        finally:
            process.terminate()
