import hashlib
import os
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest
import torch

from app import main
from benchmarks.random_checkpoints import write_all
from studio import Studio
from studio.engine.engine import Engine
from studio.errors import DownloadError
from studio.model.catalog import fetch_codec, fetch_model, fetch_whisper
from studio.paths import data_folder, write_atomically
from studio.progress import ignore_progress

ROOT = Path(__file__).parents[1]
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is first imported
os.environ["ONSET_WHISPER"] = "openai/whisper-base"
os.environ["ONSET_CHECK"] = "off"  # most tests are not about words; see the fixture `checking`
pytest.register_assert_rewrite("tests.parity.comparing")


def pytest_addoption(parser):
    parser.addoption("--record-official", action="store_true", help="rewrite parity's answers")
    parser.addoption("--install", action="store_true", help="also install it, as a user would")
    parser.addoption("--full-size", action="store_true", help="also run 0.6B and 1.7B shapes")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames and not item.get_closest_marker("smoke"):
            item.add_marker("slow")


def needs(present, what):
    """Skip without it, except in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("ONSET_REQUIRE_ALL") else pytest.skip)(f"needs {what}")


def reference_material(*parts):
    """Real configs, traces and recordings, which are not ours to ship."""
    default = ROOT.parent / "shared" / "qwen3-tts"
    path = Path(os.environ.get("ONSET_REFERENCE_DATA", default)).joinpath(*parts)
    if not path.exists():
        pytest.skip("needs the Qwen3-TTS reference data, at ONSET_REFERENCE_DATA")
    return path


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """Silence ids take half a minute to find, so they are kept until the code for that changes."""
    sources = [ROOT / "studio" / "engine" / "silence.py", *(ROOT / "studio" / "model").glob("*.py")]
    version = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(sources))).hexdigest()
    kept, home = ROOT / ".pytest_cache" / f"probes-{version[:12]}", tmp_path_factory.mktemp("home")
    kept.mkdir(parents=True, exist_ok=True)
    shutil.copytree(kept, home / "cache", ignore=shutil.ignore_patterns(".*"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ONSET_HOME", str(home))
        yield
    for file in (home / "cache").glob("probes-*.json"):
        write_atomically(kept / file.name, file.read_bytes())


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    return write_all(tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(scope="session")
def studio():
    return Studio(precision="float32")


@pytest.fixture(scope="session")
def engine_for(checkpoints):
    @cache
    def load(kind):
        files = fetch_model(str(checkpoints / kind))
        return Engine(files, torch.device("cpu"), "float32", data_folder() / "cache")

    return load


@pytest.fixture(scope="session")
def mini():
    """A studio with `mini` loaded, at the default precision."""
    loaded = Studio("mini")
    try:
        loaded.load()
    except DownloadError as error:
        needs(False, f"mini's codec: {error}")
    return loaded


@pytest.fixture(scope="session")
def cache_with_mimi(mini, tmp_path_factory):
    """A hub cache that holds mini's codec and Whisper, and none of the released checkpoints."""
    cache = tmp_path_factory.mktemp("hub")
    for folder in (fetch_codec("kyutai/mimi"), fetch_whisper(mini.whisper, ignore_progress)):
        (cache / folder.parents[1].name).symlink_to(folder.parents[1])
    return cache


@pytest.fixture
def checking(monkeypatch):
    """The word check is on by default, as it is for a user. Subprocesses inherit that."""
    monkeypatch.delenv("ONSET_CHECK")


@pytest.fixture
def onset(monkeypatch, capsys, tmp_path):
    """Runs the command in this process. Gives its exit message or code, and what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["onset", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code or 0, capsys.readouterr()

    return run
