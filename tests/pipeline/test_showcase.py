import csv
import io
import json
from copy import deepcopy

import pytest
from starlette.applications import Starlette
from starlette.testclient import TestClient

from studio import Library
from studio.errors import NameTakenError, StudioError
from studio.evaluation.rating_results import Results
from studio.library import ratings
from studio.library.ratings import Guest, RatingError
from studio.library.showcase import Showcase, voices_on_offer
from studio.pipeline.showcase import ShowcaseReader
from studio.pipeline.stage import Stage
from studio.resolve.examples import EXAMPLE_VOICES
from studio.server.presentation import link_to_draft, link_to_saved, presentation
from studio.text.pronunciations import save_list
from tests.faults import plant, plant_words

WOMAN, MAN = (voice.clip for voice in EXAMPLE_VOICES)
LINES = ["It is $2.", "Hi, Jo."]


def draft_of(library, *names):
    offered = voices_on_offer(library.voices.all())
    return Showcase("Shop <b>", exhibits=[offered[name][0] for name in names])


def takes_of(showcase):
    return [take for _, _, take in showcase.readings]


@pytest.fixture(scope="module")
def _spoken(mini, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("spoken"))
    for voice in EXAMPLE_VOICES:
        library.voices.add(voice.name.title(), voice.clip)
    draft = draft_of(library, "woman", "man")
    ShowcaseReader(mini, library).read(draft, LINES)
    return draft, [library.takes.open(take) for take in range(1, 5)]


@pytest.fixture
def draft(_spoken, library, monkeypatch, tmp_path):
    """Two voices have read two lines, in a library that the commands use too."""
    monkeypatch.setenv("ONSET_HOME", str(tmp_path))
    library.takes.add(*_spoken[1])
    return deepcopy(_spoken[0])


@pytest.fixture
def saved(library, draft):
    return library.showcases.save(draft)


@pytest.fixture
def speaker(mini, library):
    return ShowcaseReader(mini, library)


def test_a_saved_showcase_outlives_its_voices_and_keeps_its_takes(library, draft, saved, tmp_path):
    before = Stage.of(draft, library.takes).as_file()
    library.voices.delete("Woman")
    library.voices.delete("Man")
    library.voices.add("Man", WOMAN)
    save_list("Jo = Joanna", "")
    with pytest.raises(StudioError, match="Take 2 is in the showcase 'Shop <b>'"):
        library.takes.delete(2)
    again = Library(tmp_path / "library")
    assert Stage.of(again.showcases.get("shop <B>").showcase, again.takes).as_file() == before
    library.showcases.delete(saved.id)
    library.takes.delete(2)
    with pytest.raises(StudioError, match="no reading for line 2 of Woman"):
        library.showcases.save(draft)
    with pytest.raises(StudioError, match="Take 2 has been deleted"):
        Stage.of(draft, library.takes).as_file()


def test_no_showcase_is_overwritten_unless_that_is_asked_for(library, draft, saved):
    showcases = library.showcases
    assert showcases.save(draft).id == saved.id  # Nothing is lost by that.
    draft.exhibits.pop()
    with pytest.raises(NameTakenError):
        showcases.save(draft)
    draft.name = "Other"
    other = showcases.save(draft)
    with pytest.raises(NameTakenError):
        showcases.rename(other.id, "SHOP <b>")
    for name in (" ", "a\nb", "x" * 81):
        with pytest.raises(StudioError, match="The showcase's name"):
            showcases.rename(other.id, name)
    assert len(showcases.with_id(saved.id).showcase.exhibits) == 2
    draft.name = saved.name
    assert showcases.save(draft, replace=True).id == saved.id
    assert [len(one.showcase.exhibits) for one in showcases.all()] == [1, 1]


def test_only_what_has_changed_is_spoken_again(speaker, library, draft, saved, asked):
    assert "up to date" in speaker.read(draft, LINES)
    assert not asked
    save_list("Jo = Joanna", "")
    assert "2 of them again because a pronunciation" in speaker.read(draft, LINES)
    assert {request.text for request in asked} == {"Hi, Joanna."}
    before = takes_of(draft)
    assert before[::2] == takes_of(saved.showcase)[::2]
    speaker.redo(draft, "Man", LINES[0])
    kept = [old == new for old, new in zip(before, takes_of(draft), strict=True)]
    assert kept == [True, True, False, True]
    assert library.showcases.get(saved.name) == saved


def test_a_redo_keeps_the_voice_that_was_shown_and_a_new_one_is_announced(speaker, library, draft):
    def clip_of(line):
        return library.takes.request_of(draft.exhibits[0].takes[line]).voice.clip

    del draft.exhibits[1]
    old = library.voices.delete("Woman")
    speaker.read(draft, ["Yes."])
    assert clip_of("Yes.") == old.clip
    new = library.voices.add("Woman", MAN)
    speaker.redo(draft, "Woman", "Yes.")
    assert clip_of("Yes.") == old.clip
    assert "Woman is another voice now" in speaker.read(draft, ["Yes."])
    assert clip_of("Yes.") == new.clip


def test_a_style_and_a_blend_stand_beside_a_voice_and_outlive_it(speaker, library):
    voices = library.voices
    voices.add_style("Woman", "Low", MAN)
    voices.add_blend("Both", voices.blend("Woman", "Man", 0.5))
    draft = draft_of(library, "woman (low)", "both")
    speaker.read(draft, ["Yes."])
    before = [library.takes.request_of(take).voice for take in takes_of(draft)]
    assert [voice.name for voice in before] == ["Woman (Low)", "Both"]
    for name in ("Woman", "Both"):
        voices.delete(name)
    speaker.read(draft, ["No."])
    assert [library.takes.request_of(take).voice for take in takes_of(draft)] == before


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        (["Hi.", "Wait. [pause 1s] Go."], "Line 2, “Wait.* pause mark"),
        (["Hi.", "Hi.", "..."], "Line 3, .* no letters"),
        (["word " * 30], "Line 1, .* at most 110"),
        ([f"Line {n}." for n in range(51)], "up to 100 readings.* 102"),
    ],
)
def test_a_bad_line_is_named_and_costs_no_reading(speaker, draft, lines, complaint):
    before = deepcopy(draft)
    with pytest.raises(StudioError, match=complaint):
        speaker.read(draft, lines)
    assert draft == before


def test_a_suspect_reading_is_named_and_stays_once_it_is_approved(speaker, library, monkeypatch):
    seeds = plant(monkeypatch, "window", max_frames=4)
    draft, lines = draft_of(library, "man"), ["Please close the window."]
    for _ in range(2):
        speaker.read(draft, lines)
    assert len(seeds) == 6
    assert Stage.of(draft, library.takes).suspects == ["line 1 of Man"]
    library.showcases.save(draft)
    assert "up to date" in speaker.read(draft, lines)


def test_a_later_word_check_leaves_approved_takes_as_they_are(mini, library, draft, monkeypatch):
    plant_words(monkeypatch)
    library.showcases.save(Showcase("One", draft.lines, exhibits=draft.exhibits[:1]))
    ShowcaseReader(mini, library, check=True).read(draft, LINES)
    checked = [library.takes.open(take).words is not None for take in takes_of(draft)]
    assert checked == [False, False, True, True]


def test_the_pages_show_typed_lines_and_the_presentation_names_no_model(library, draft, saved):
    client = TestClient(Starlette(routes=[presentation(library)]))
    page = client.get(link_to_saved(saved.id)[1:]).text
    assert client.get(link_to_draft(draft)[1:]).text == page
    exported = Stage.of(draft, library.takes).as_file().decode()
    assert "dollars" in library.takes.open(takes_of(draft)[0]).request.text
    for text in (page, exported):
        assert text.count("“It is $2.”") == 2
        assert "Shop &lt;b&gt;" in text
    assert "not Qwen3" in exported
    assert "<script" not in exported
    assert "Qwen3" not in page
    for query in ("", "showcase=x", "showcase=9", "voice=A&id=&takes=99", "takes=1"):
        assert "cannot be presented" in client.get(f"/present?{query}").text


def test_a_guest_has_one_rating_of_a_voice_which_stays_with_that_voice(library, draft, saved):
    woman, man = draft.exhibits
    ann, bob = Guest("a", "Ann"), Guest("b")
    for guest, voice, stars in ((ann, woman, 1), (ann, woman, 4), (bob, woman, 5), (bob, man, 2)):
        library.ratings.rate(saved.id, guest, voice, stars)
    library.ratings.rate(None, ann, woman, 3)
    assert [rating.stars for rating in library.ratings.of(saved.id, "a")] == [4]
    man.voice_id = "another voice of that name"
    results = Results.of(library, library.showcases.save(draft, replace=True))
    summary = [(voice.voice, voice.current, voice.mean) for voice in results.voices]
    assert summary == [("Woman", True, 4.5), ("Man", False, 2)]
    library.ratings.rate(saved.id, ann, woman, None)
    assert library.showcases.get(saved.name).guests == 1
    library.showcases.delete(saved.id)
    with pytest.raises(RatingError, match="deleted this showcase"):
        library.ratings.rate(saved.id, ann, woman, 3)
    assert [answer.stars for answer in Results.of(library, None).answers] == [3]


def test_ratings_have_limits(library, draft, monkeypatch):
    voice, kept = draft.exhibits[0], library.ratings
    monkeypatch.setattr(ratings, "MOST_GUESTS", 2)
    for guest in "aba":
        kept.comment(None, Guest(guest), voice, "x" * 1000)
    for refused, complaint in (
        (lambda: kept.comment(None, Guest("a"), voice, "x" * 1001), "limit is 1,000"),
        (lambda: kept.rate(None, Guest("a", "n" * 61), voice, 1), "limit is 60"),
        (lambda: kept.rate(None, Guest("a"), voice, 6), "from 1 to 5"),
        (lambda: kept.rate(None, Guest("c"), voice, 1), "2 guests"),
    ):
        with pytest.raises(RatingError, match=complaint):
            refused()
    assert [(r.stars, len(r.comment)) for r in kept.of(None)] == [(None, 1000)] * 2


def test_the_commands_list_export_and_give_ratings_as_text(onset, library, draft, saved, tmp_path):
    comment = '=1+1, "so" [red]warm\x1b[2J\nZoë'
    library.ratings.comment(saved.id, Guest("secret", "@Al"), draft.exhibits[0], comment)
    library.ratings.rate(saved.id, Guest("other"), draft.exhibits[0], 4)
    assert onset("showcases", "rename", "shop <b>", "Shop")[0] == 0
    assert onset("showcases")[1].out == "Shop\tWoman, Man\trated by 2\n"
    printed = onset("showcases", "ratings", "shop", "--csv", "r.csv")[1].out
    assert "[red]warm" in printed
    assert "4.0" in printed
    assert "\x1b" not in printed
    table = (tmp_path / "r.csv").read_bytes().decode("utf-8-sig")
    rows = [(r["guest_name"], r["stars"], r["comment"]) for r in csv.DictReader(io.StringIO(table))]
    assert rows == [("'@Al", "", '\'=1+1, "so" [red]warm[2J\nZoë'), ("", "4", "")]
    assert "secret" not in table
    assert json.loads(onset("showcases", "ratings", "Shop", "--json")[1].out)[1]["guest"] == 2
    onset("showcases", "export", "Shop", "--out", "shop.html")
    assert (tmp_path / "shop.html").read_text("utf-8").count("data:audio/mpeg") == 4
    assert "--with-ratings" in onset("showcases", "delete", "Shop")[0]
    assert onset("showcases", "delete", "Shop", "--with-ratings")[0] == 0
    assert "no saved showcase 'Shop'" in onset("showcases", "ratings", "Shop")[0]
