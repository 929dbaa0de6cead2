"""What users stored with the released code opens whole, and carries on."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from studio import Clone, Design, Library, Preset, Reader, Request, Script, Studio, retake
from studio.library import store
from studio.library.take_files import load_take, trace_json
from studio.pipeline.plan import make_plan
from studio.pipeline.resuming import reading_for
from studio.postprocess.config import RuleConfig
from studio.resolve.examples import EXAMPLE_VOICES
from tests.faults import plant, plant_words
from tests.pipeline.test_reader import takes_of
from tests.pipeline.test_retake import assert_keeps


@pytest.fixture
def library(released):
    return Library(released / "library")


def test_takes_voices_and_votes_open_whole(library, released):
    assert [(e.id, e.starred) for e in library.takes.find()[0]] == [(2, False), (1, True)]
    for number in range(1, 9):
        file = released / "library" / "takes" / f"{number}.json"
        stored = json.loads(file.read_bytes())
        opened = json.loads(json.dumps(trace_json(load_take(file, file.with_suffix(".wav")))))
        assert opened.items() >= stored.items()
        assert len(library.takes.open(number).audio) == 1920 * len(stored["codes"])
    assert [voice.name for voice in library.voices.all()] == ["Tom", "Zoë"]
    assert library.votes.get(1).due.number == 3
    assert [trial.vote for trial in library.votes.vote(1, 3, "A").voted] == ["A", "B", "A"]
    imported = Library(released / "other").voices.import_file(released / "zoe.onset-voice")
    assert (imported.card, imported.clip.name) == (
        library.voices.get("Zoë").card,
        library.voices.get("Zoë").clip.name,
    )


@pytest.mark.usefixtures("mini")
@pytest.mark.parametrize(("seeds", "check"), [((None, None), True), ((7, 8), False)])
def test_half_read_scripts_carry_on_with_nothing_spoken_again(
    library, expected, monkeypatch, seeds, check
):
    # Even a fault that is only found now has no stored part spoken again.
    plant_words(monkeypatch, lambda word, _: "wrong" if word in old_words else "spoken")
    before = [library.readings.open(number) for number in (1, 2)]
    scripts = [
        Script.parse(before[0].source, library.voices),
        Script.of(Request(before[1].source, Design("A man with a low voice, speaking fast."))),
    ]
    old_words = {reading.parts[0].text.split()[-1] for reading in before}
    spoken = plant(monkeypatch, "")
    reader = Reader(Studio("mini", device="cpu"), library)
    for old, script, seed in zip(before, scripts, seeds, strict=True):
        new = reader.read(replace(script, seed=seed, check=check))
        assert (1 in new.flags and "gets wrong" in new.flags[1]) == check
        assert (new.id, new.finished) == (old.id, True)
        assert takes_of(new)[: old.spoken] == takes_of(old)[: old.spoken]
    assert spoken == [seed for _, seed in expected["still_to_speak"]]


@pytest.mark.usefixtures("mini")
def test_a_reading_with_a_constant_of_its_own_is_still_found(library, released):
    for file in (released / "library" / "takes").glob("*.json"):
        trace = json.loads(file.read_bytes())
        file.write_text(json.dumps(trace | {"rules": trace["rules"] | {"seam_ms": 640}}))
    script = Script.parse(library.readings.open(1).source, library.voices)
    for rules, found in [(RuleConfig(seam_ms=640), 1), (RuleConfig(), 0)]:
        plan = make_plan(Studio("mini", rules=rules, device="cpu"), script)
        assert reading_for(plan, library, None).id == found


def test_deleting_an_old_reading_takes_its_rejected_try_too(library):
    library.readings.delete(1)
    assert sorted(entry.id for entry in library.takes.find("mini")[0]) == [1, 2, 7, 8]


def test_a_migrated_index_is_the_same_as_a_new_one(library, released):
    def schema(folder):
        Library(folder).voices.all()
        with closing(sqlite3.connect(folder / "library.sqlite")) as db:
            names = db.execute("SELECT name FROM sqlite_schema ORDER BY name").fetchall()
            return [(n, db.execute(f"PRAGMA table_info({n})").fetchall()) for (n,) in names]

    assert schema(released / "library") == schema(released / "new")


def test_a_migration_that_fails_changes_nothing(library, released, monkeypatch):
    def failing(db, folder):
        migrate(db, folder)
        raise KeyboardInterrupt

    index = released / "library" / "library.sqlite"
    migrate, content = store.MIGRATIONS[1], index.read_bytes()
    monkeypatch.setitem(store.MIGRATIONS, 1, failing)
    with pytest.raises(KeyboardInterrupt):
        library.voices.all()
    assert index.read_bytes() == content


def test_a_damaged_trace_does_not_keep_the_rest_from_opening(library, released):
    (released / "library" / "takes" / "5.json").write_text("{")
    assert all(part.key for part in library.readings.open(1).parts[:3])


@pytest.mark.usefixtures("mini")
def test_the_same_seed_gives_the_same_codes(expected):
    man, exact = EXAMPLE_VOICES[1], Studio("mini", "float32", device="cpu")
    voices = [
        Clone(man.clip),
        Clone(man.clip, man.transcript),
        Preset("warm"),
        Design("A low voice."),
    ]
    for voice, codes in zip(voices, expected["codes"].values(), strict=True):
        take = exact.speak(Request("Dr. Lee paid $5.", voice, seed=3, max_frames=8))
        assert [list(frame.codes) for frame in take.frames] == codes


@pytest.mark.slow
def test_an_old_take_is_heard_and_then_retaken(mini, library):
    parent = library.takes.open(7)
    take = retake(mini, parent, 4, parent_id=7, seed=1)
    assert_keeps(take, parent)
    library.takes.add(take)
    assert [entry.parent for entry in library.takes.find()[0]] == [7, None, None]
