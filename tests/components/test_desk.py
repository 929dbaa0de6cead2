"""Desks, their uploads and the events' transport, with no browser."""

import os
import stat
import time
from dataclasses import dataclass, field

import gradio as gr
import httpx
import pytest

from benchmarks.load import free_port
from components.launch import launched
from components.state.desk import Action, Desks, Kept, Unsaved, acting, visitor_id
from components.state.page import Page
from components.state.uploads import DESK_DAYS, Uploads
from studio.errors import StudioError
from studio.server.access import Access

ANN, TOM = "a" * 32, "t" * 32


@dataclass
class Notes:
    lines: list[str] = field(default_factory=list)
    cache: Unsaved[object] = None


notes = Kept("notes", Notes)


def visiting(desks, secret, number=1):
    return acting(Action(desks.named(secret), number))


def age(path, days):
    os.utime(path, (time.time() - days * 86_400,) * 2)


def test_a_record_outlives_a_restart_without_its_caches_or_its_secret(tmp_path):
    with visiting(desks := Desks(tmp_path), ANN):
        notes.get().lines.append("mine")
        notes.get().cache = object()
        assert ANN not in visitor_id()
    desks.named(ANN).save()
    (file,) = tmp_path.iterdir()
    assert ANN not in file.name + file.read_text()
    with visiting(Desks(tmp_path), ANN):
        assert notes.get() == Notes(["mine"])
    with visiting(Desks(tmp_path), TOM):
        assert notes.get() == Notes()

    for damaged in ('{"notes": {"lines": 5}}', '{"notes": {"li', "[]"):
        file.write_text(damaged)
        with visiting(Desks(tmp_path), ANN):
            assert notes.get() == Notes()


def test_a_view_belongs_to_the_latest_action_and_a_reload_is_none():
    desks = Desks(None)
    with visiting(desks, ANN, 2):
        notes.replace(Notes(["later"]), {"view": ""})
    with visiting(desks, ANN, 1):
        notes.replace(Notes(["earlier"]), {"view": ""})
        assert notes.get().lines == ["later"]
    with visiting(desks, ANN, 4):
        notes.redraw(lambda record: notes.replace(record, {"view": ""}))
    assert [Action(desks.named(ANN), n).is_overtaken("view") for n in (1, 3)] == [True, False]


def test_an_upload_stays_only_while_a_desk_in_use_holds_it(tmp_path):
    uploads = Uploads(tmp_path / "page")
    with uploads.tidied():
        desks, files = Desks(uploads.desks), {}
        for name in ("held", "unused", "new", "abandoned"):
            files[name] = uploads.folder / name / "clip.wav"
            files[name].parent.mkdir()
            files[name].touch()
            age(files[name], 0 if name == "new" else 1)
        for secret, name in ((ANN, "held"), (TOM, "abandoned")):
            with visiting(desks, secret):
                assert uploads.hold([str(files[name]), __file__]) == [__file__]
            desks.named(secret).save()
        age(uploads.desks / f"{desks.named(TOM).name}.json", DESK_DAYS + 1)
    assert {name for name, file in files.items() if file.exists()} == {"held", "new"}
    assert stat.S_IMODE((tmp_path / "page").stat().st_mode) == 0o700


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StudioError, match="ONSET_HOME"), Uploads(tmp_path / "file/page").tidied():
        pass


@pytest.fixture(scope="module")
def send():
    def note(line):
        notes.get().lines.append(line)
        return " ".join(notes.get().lines)

    with Page() as page:
        box = gr.Textbox()
        listener = box.submit(note, box, box)
    with launched(page, Access(port=free_port())) as (url,):

        def send(line, desk, event, run=""):
            headers = {"X-Onset-Desk": desk, "X-Onset-Event": event, "X-Onset-Run": run}
            body = {"data": [line], "fn_index": listener["id"], "session_hash": desk}
            return httpx.post(f"{url}gradio_api/run/predict", json=body, headers=headers)

        yield send


def test_an_event_that_is_sent_again_runs_once_and_only_on_its_own_desk(send):
    events = [("a", ANN, "1"), ("a", ANN, "1"), ("t", TOM, "1"), ("b", ANN, "2")]
    assert [send(*event).json()["data"] for event in events] == [["a"], ["a"], ["t"], ["a b"]]


def test_an_event_needs_a_desk_and_a_page_from_this_run(send):
    assert send("a", "short", "1").status_code == 400
    assert send("a", ANN, "3", run="an earlier one").status_code == 409
