"""Downloads from a local hub that fails as the real one does, over Xet and over plain HTTP."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download, scan_cache_dir

from benchmarks.load import free_port
from studio.errors import CancelledError, DownloadError
from studio.model import transfer
from studio.model.catalog import fetch_codec
from studio.progress import ignore_progress
from tests.conftest import ROOT
from tests.local_hub import local_hub, use_in_this_process

NAME, WEIGHTS = "someone/codec", "model.safetensors"
CONTENT = np.random.default_rng(0).bytes(3_000_000)
BOTH_WAYS = pytest.mark.parametrize("xet", [False, True], ids=["http", "xet"])


@pytest.fixture
def xet():
    return False


@pytest.fixture
def hub(tmp_path, monkeypatch, xet):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / WEIGHTS).write_bytes(CONTENT)
    with local_hub({NAME: tmp_path}, tmp_path / "cache", xet) as served:
        use_in_this_process(served, monkeypatch)
        yield served


def assert_fetched(hub, progress=ignore_progress):
    assert (fetch_codec(NAME, progress) / WEIGHTS).read_bytes() == CONTENT
    assert partial_files(hub) == []


def partial_files(hub):
    return list(hub.cache.rglob("*.incomplete"))


def plain_starts(hub):
    return [start for name, start in hub.downloads if name.endswith(WEIGHTS)]


def stop_halfway(hub):
    """Gives how much had arrived. The hub has stalled by then, so no new bytes bring the Stop."""
    shares = []

    def progress(step, share):
        shares.append(share if WEIGHTS in step else None)
        if shares[-1] and shares[-3:] == [share] * 3:
            raise CancelledError

    hub.flowing.clear()
    with pytest.raises(CancelledError):
        fetch_codec(NAME, progress)
    hub.flowing.set()
    return partial_files(hub)[0].stat().st_size


@BOTH_WAYS
def test_progress_is_steady_and_the_hubs_own_library_finds_the_files(hub, xet):
    shares = []
    assert_fetched(hub, lambda step, share: WEIGHTS in step and share and shares.append(share))
    assert (shares == sorted(shares), shares[-1], len(set(shares)) > 2) == (True, 1, True)
    assert (bool(hub.xet_starts), bool(plain_starts(hub))) == (xet, not xet)
    assert hf_hub_download(NAME, WEIGHTS, local_files_only=True).endswith(f"{'a' * 40}/{WEIGHTS}")
    assert scan_cache_dir(hub.cache).size_on_disk == len(CONTENT) + 2


@pytest.mark.parametrize("fault", [429, 500, 503, "hang"])
@pytest.mark.parametrize("method", ["HEAD", "GET"])
def test_what_is_transient_is_tried_again(hub, monkeypatch, method, fault):
    faults = iter([fault, fault])
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.3)
    hub.fault = lambda *asked: next(faults, None) if asked == (method, WEIGHTS) else None
    assert_fetched(hub)
    assert hub.requests.count((method, WEIGHTS)) >= 3


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (503, 4)])
def test_a_refusal_is_final_and_retries_end(hub, status, tries):
    hub.fault = lambda *_: status
    with pytest.raises(DownloadError, match=f"the hub answered HTTP {status}"):
        fetch_codec(NAME)
    assert len(hub.requests) == tries


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_connection_carries_on_where_it_broke(hub, takes_ranges):
    breaks = iter(["break"] * (10 if takes_ranges else 2))  # more than there are retries
    hub.takes_ranges = takes_ranges
    hub.fault = lambda *asked: next(breaks, None) if asked == ("GET", WEIGHTS) else None
    assert_fetched(hub)
    assert plain_starts(hub)[1] == (len(CONTENT) // 2 if takes_ranges else 0)


@BOTH_WAYS
def test_stop_stops_a_stalled_download_and_the_next_carries_it_on(hub, xet):
    arrived = stop_halfway(hub)
    assert_fetched(hub)
    assert 0 < arrived == (hub.xet_starts if xet else plain_starts(hub))[-1]


@BOTH_WAYS
def test_a_killed_download_is_carried_on_and_other_programs_leavings_are_removed(hub, xet):
    hub.flowing.clear()
    script = f"from studio.model.catalog import fetch_codec; fetch_codec({NAME!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT, env=hub.environment) as process:
        while not [file for file in hub.cache.rglob("*.incomplete") if _size(file) > 100_000]:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    (partial,) = partial_files(hub)
    arrived = partial.stat().st_size
    partial.with_suffix(".0a1b2c3d.incomplete").write_bytes(b"from hf_hub_download")
    hub.flowing.set()
    assert_fetched(hub)
    assert (hub.xet_starts if xet else plain_starts(hub))[-1] == arrived


def _size(file):
    try:
        return file.stat().st_size
    except FileNotFoundError:  # a small file, which has just been moved into place
        return 0


def test_a_part_that_was_damaged_on_the_disk_is_fetched_again(hub):
    arrived = stop_halfway(hub)
    partial_files(hub)[0].write_bytes(bytes(arrived))
    assert_fetched(hub)


@pytest.mark.parametrize("xet", [True])
@pytest.mark.parametrize("trouble", ["blocked", "stalled"])
def test_plain_http_takes_over_from_xet(hub, monkeypatch, trouble):
    def flow_once_xet_is_given_up(method, file):
        if (method, file) == ("GET", WEIGHTS):
            hub.flowing.set()

    monkeypatch.setattr(transfer, "XET_STALL_SECONDS", 2)
    hub.fault = flow_once_xet_is_given_up
    hub.flowing.clear()
    if trouble == "blocked":
        hub.xet_host = f"http://127.0.0.1:{free_port()}"
    assert_fetched(hub)
    assert [start > 0 for start in plain_starts(hub)] == [trouble == "stalled"]


@pytest.mark.parametrize("xet", [True])
@pytest.mark.parametrize("arrived", [0, 1_000])
def test_plain_http_takes_over_when_xet_ends_early_with_no_error(hub, monkeypatch, arrived):
    group = SimpleNamespace(download_stream=lambda *_, start: [CONTENT[start:arrived]])
    session = SimpleNamespace(
        new_download_stream_group=lambda **_: nullcontext(group), sigint_abort=lambda: None
    )
    monkeypatch.setattr("hf_xet.XetSession", lambda config: session)
    assert_fetched(hub)
    assert plain_starts(hub) == [arrived]


def test_two_callers_share_one_download(hub):
    hub.fault = lambda method, file: setattr(hub, "commit", "a" * 40)
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(lambda _: fetch_codec(NAME), range(2)))) == 1
    assert plain_starts(hub) == [0]
