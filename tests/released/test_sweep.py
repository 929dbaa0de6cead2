"""A sweep that the release at 84f9a39 left half run keeps its id, and carries on."""

import json
import shutil
from dataclasses import replace

import pytest

from components.markup import render
from studio.errors import StudioError
from studio.evaluation.sweep.folder import SweepFolder
from studio.evaluation.sweep.planning import Sweep
from studio.evaluation.sweep.prompts import Prompt
from studio.evaluation.sweep.running import carry_on, run_sweep
from studio.evaluation.sweep.work import ItemWorker
from studio.library.library import Library
from studio.paths import data_folder
from studio.progress import ignore_progress

OLD_ID = "3083af506661"


@pytest.fixture
def home(released, monkeypatch):
    (released / "cache").symlink_to(data_folder() / "cache")
    monkeypatch.setenv("ONSET_HOME", str(released))
    return released.resolve()


def stored_sweep(home, elsewhere=False):
    """Mark the sweep as the release did, in the data folder or where --out would have put it."""
    path = home / "sweeps" / OLD_ID
    if elsewhere:
        path = path.rename(home.with_name("out"))
    (home / "sweeps" / f"{OLD_ID}.path").write_bytes(bytes(path))
    return path


def same_sweep():
    voice = Library().voices.get("Zoë").clone()
    return Sweep([Prompt("Go.")], [voice], 9, {"mask": ["2", "3"]}, asr="none")


@pytest.mark.parametrize("elsewhere", [False, True])
def test_it_is_listed_and_opens_by_its_old_id(home, elsewhere):
    path = stored_sweep(home, elsewhere)
    (folder,) = SweepFolder.known()
    assert (folder.path, folder.id, folder.takes_done()) == (path, OLD_ID, 2)
    assert f'data-sweep="{OLD_ID}"' in render("lab.sweeps", sweeps=[(folder, "mini", 2, "")])
    assert SweepFolder.named(OLD_ID).take(17).request.mask_frames == 3


@pytest.mark.parametrize("way", ["opened", "asked again", "named", "named elsewhere"])
def test_it_carries_on_and_speaks_nothing_again(home, mini, monkeypatch, way):
    path = stored_sweep(home, elsewhere=way == "named elsewhere")
    finished = {file: file.read_bytes() for file in path.rglob("*.*")}
    items = []
    run = ItemWorker.run

    def noting(worker, item, progress):
        items.append(item)
        return run(worker, item, progress)

    monkeypatch.setattr(ItemWorker, "run", noting)
    if way == "opened":
        summary = carry_on(mini, SweepFolder.named(OLD_ID), ignore_progress)
    else:
        summary = run_sweep(mini, same_sweep(), None if way == "asked again" else path)

    seeds = json.loads((home / "expected.json").read_bytes())["sweep_seeds"]
    assert (items, [row.seed for row in summary.rows]) == ([0], [*seeds, *[2176395088] * 2])
    assert {file: file.read_bytes() for file in finished} == finished
    folder = SweepFolder(path)
    assert folder.take(0).rules == folder.take(17).rules != mini.rules
    assert [(folder.path, folder.id) for folder in SweepFolder.known()] == [(path, OLD_ID)]
    assert f"?sweep={OLD_ID}&" in (path / "report.html").read_text("utf-8")


def test_its_old_id_does_not_open_another_sweep_that_takes_its_place(home):
    path = stored_sweep(home, elsewhere=True)
    other = replace(SweepFolder(path).plan, seeds=1)
    with pytest.raises(StudioError, match="holds another sweep"):
        SweepFolder.start(path, other, {})
    shutil.rmtree(path)
    assert SweepFolder.start(path, other, {}).id == other.id
    assert SweepFolder.named(other.id).plan == other
    with pytest.raises(StudioError, match="not on this machine"):
        SweepFolder.named(OLD_ID)
