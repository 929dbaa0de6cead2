import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from studio import Library, StudioError
from studio.library.take_files import trace_json
from studio.resolve.examples import EXAMPLE_VOICES


def test_a_take_comes_back_whole_and_speaks_again_after_its_clip_is_gone(
    library, speak, studio, tmp_path
):
    clip = Path(shutil.copy(EXAMPLE_VOICES[1].clip, tmp_path / "Mé 1.wav"))
    take = speak(clip=clip, seed=2**70, extra_mask_ids=(3,), postprocess="off")
    (take_id,) = library.takes.add(take)
    clip.unlink()
    shutil.move(tmp_path / "library", tmp_path / "moved")
    kept = Library(tmp_path / "moved").takes.open(take_id)
    assert trace_json(kept) == trace_json(take)
    assert trace_json(kept)["revision"].startswith("local-")
    assert trace_json(kept)["rules_fingerprint"] == studio.rules.fingerprint
    np.testing.assert_array_equal(kept.audio, take.audio)
    np.testing.assert_array_equal(studio.speak(kept.request).audio, take.audio)


def test_search_takes_words_as_typed(library, speak):
    texts = ["Die Straße ist 100% nass.", "Cafe\u0301 au_lait", 'it\'s "fine"; DROP TABLE takes']
    ids = library.takes.add(*map(speak, texts))
    library.takes.star(ids[1])

    def found(words, **options):
        return [ids.index(entry.id) for entry in library.takes.find(words, **options)[0]]

    assert found("") == [2, 1, 0]
    assert found("nass STRASSE") == found("%") == [0]
    assert found("CAFÉ") == found("_") == found("", starred=True) == found(f"#{ids[1]}") == [1]
    assert found("'s \"fine") == [2]
    assert found("example-woman small-base", limit=1, skip=1) == [1]
    assert found("nass café") == []


def test_deleting_frees_the_disk_and_a_clip_goes_with_its_last_user(library, speak, tmp_path):
    def on_disk():
        return sum(file.stat().st_size for file in tmp_path.rglob("*") if file.is_file())

    first, second = library.takes.add(speak("A secret."), speak("Two."))
    voice = library.voices.add("Ann", EXAMPLE_VOICES[0].clip)
    assert len(list(voice.clip.parent.iterdir())) == 1
    assert library.bytes_used() == on_disk()
    library.takes.delete(first)
    library.voices.delete("ann")
    assert library.takes.open(second).request.voice.clip.exists()
    library.takes.delete(second)
    (index,) = (file for file in tmp_path.rglob("*") if file.is_file())
    assert b"secret" not in index.read_bytes()
    assert library.takes.add(speak()) == [3]  # a number is never used twice
    with pytest.raises(StudioError, match="no take 1 "):
        library.takes.open(first)


def test_damage_is_named_and_nothing_is_written_over(library, speak, tmp_path):
    folder, take = tmp_path / "library", speak()
    library.takes.add(take, take)
    (folder / "takes" / "1.json").write_text("{")
    with pytest.raises(StudioError, match="files of take 1 are damaged"):
        library.takes.open(1)
    assert library.takes.open(2).frames == take.frames

    with closing(sqlite3.connect(folder / "library.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(StudioError, match=r"has format 99, .* upgrade"):
        library.takes.add(take)
    (folder / "library.sqlite").write_bytes(b"rubbish" * 100)
    with pytest.raises(StudioError, match="not a database"):
        library.takes.add(take)
    (folder / "library.sqlite").unlink()
    with pytest.raises(StudioError, match="missing or empty, but its audio is there"):
        library.takes.add(take)
    assert (folder / "takes" / "1.json").read_text() == "{"


def test_a_library_and_a_voice_file_of_format_1_open_whole(tmp_path):
    """Written by the first release that had a library. Never make this file again."""
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    library = Library(tmp_path / "library")
    entries, _ = library.takes.find()
    assert [(e.id, e.text, e.starred) for e in entries] == [(2, "Hi.", False), (1, "Hi.", True)]
    take = library.takes.open(1)
    assert (len(take.audio), take.request.voice.label) == (len(take.frames) * 1920, "Zoë, x-vector")
    assert take.request.voice.clip == library.voices.get("Zoë").clip
    assert [trial.vote for trial in library.votes.get(1).voted] == ["A", "B"]
    imported = Library(tmp_path / "other").voices.import_file(tmp_path / "zoe.onset-voice")
    assert imported.card == library.voices.get("Zoë").card
