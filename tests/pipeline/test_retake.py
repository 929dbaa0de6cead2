"""Retakes by `mini`. Most parents are given word times, so that few tests wait for Whisper."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from studio import Clone, Design, Library, Preset, Request, Studio, StudioError, retake
from studio.errors import CancelledError
from studio.paths import data_folder
from studio.pipeline.retake import NewText, plan_retake, speak_again
from studio.postprocess.words import Word
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES
from studio.take import Parent, identical
from studio.text.words import split_words
from tests.engine.test_generation import codes
from tests.faults import plant
from tests.pipeline.test_reader import SOURCE, script, takes_of

TEXT = "The shop sells 2 loaves."
WOMAN = EXAMPLE_VOICES[0]


def even_words(text, samples):
    words = split_words(text)
    step = samples // 24 // len(words)
    return tuple(Word(word, n * step, (n + 1) * step) for n, word in enumerate(words))


def timed(take):
    return replace(take, words=even_words(take.request.text, len(take.audio)))


@pytest.fixture
def even_hearing(monkeypatch):
    """Whisper is replaced by even word times. Gives the texts that it was asked about."""
    heard = []

    def hear(_, clips, texts, *rest):
        heard.extend(texts)
        return [even_words(text, len(clip)) for clip, text in zip(clips, texts, strict=True)]

    monkeypatch.setattr(Studio, "hear", hear)
    return heard


@pytest.fixture(scope="module")
def parent(mini):
    return timed(mini.speak(Request(TEXT, Clone(WOMAN.clip), seed=1)))


def assert_keeps(take, parent):
    count = take.origin.parent.frames
    assert 0 < count < len(parent.frames)
    assert (take.frames[:count], take.draws[:count]) == (
        parent.frames[:count],
        parent.draws[:count],
    )
    np.testing.assert_array_equal(take.audio[: count * 1920], parent.audio[: count * 1920])


@pytest.mark.slow
@pytest.mark.usefixtures("mini")
@pytest.mark.parametrize(
    "voice",
    [
        Clone(WOMAN.clip, WOMAN.transcript, check_transcript=False),
        Clone(WOMAN.clip),
        Preset("deep"),
        Design("A man with a low voice."),
    ],
    ids=["in context", "x-vector", "preset", "design"],
)
def test_a_stored_take_with_its_own_seed_comes_out_the_same(studio, tmp_path, voice):
    takes = Library(tmp_path).takes
    takes.add(timed(studio.speak(Request("See you soon.", voice, model="mini", seed=3))))
    parent = takes.open(1)
    take = retake(studio, parent, 2, seed=3)
    assert_keeps(take, parent)
    assert codes(take) == codes(parent)
    assert "own seed and text" in take.origin.notes[1]


def test_a_retake_of_a_retake_outlives_its_parents(mini, parent, tmp_path):
    takes = Library(tmp_path).takes
    takes.add(parent)
    first = retake(mini, takes.open(1), 4, parent_id=1, seed=2)
    assert_keeps(first, parent)
    assert codes(first) != codes(parent)
    assert (first.request.text, first.origin.written) == ("The shop sells two loaves.", TEXT)
    takes.add(timed(first))
    takes.delete(1)
    second = retake(mini, takes.open(2), 3, parent_id=2, text="the shop, has 3 doors.", seed=2)
    assert_keeps(second, first)
    assert second.request.text == "the shop, has three doors."
    takes.add(second)
    takes.delete(2)
    assert [(entry.id, entry.parent) for entry in takes.find()[0]] == [(3, 2)]
    stored = takes.open(3)
    assert stored.origin.parent == Parent(2, 3, second.origin.parent.frames)
    assert len(list(tmp_path.glob("clips/*"))) == 1
    assert identical(speak_again(mini, stored), second)


@pytest.mark.parametrize(
    ("word", "text", "complaint"),
    [
        (0, None, "no word 0; the take's words are 1 to 5"),
        (6, None, "no word 6"),
        (7, "The shop sells two loaves a day.", "no word 7"),
        (4, "The store sells two loaves.", "Word 2 of the take is “shop”.*has “store”"),
        (4, "loaves.", "Word 1 .* Give the whole text"),
        (4, "The shop", "has ended"),
        (5, NewText(TEXT, preprocess=False), "Word 4 of the take is “two”"),
        (4, "The shop sells [pause 1s] bread.", "A pause mark"),
        (4, "The shop sells " + "bread " * 30, "reads at most"),
    ],
)
def test_a_word_or_a_text_that_does_not_fit_is_refused(mini, parent, asked, word, text, complaint):
    with pytest.raises(StudioError, match=complaint):
        retake(mini, parent, word, text=text)
    assert not asked


def test_other_weights_and_a_changed_reference_are_refused(mini, parent, tmp_path):
    other = replace(parent, origin=replace(parent.origin, revision="local-0"))
    with pytest.raises(StudioError, match="revision local-0 of mini"):
        retake(mini, other, 2)
    moved = replace(parent.request, model=str(tmp_path / "gone"))
    with pytest.raises(StudioError, match=r"needs its model, mini\. There is no model or folder"):
        retake(mini, replace(parent, origin=replace(parent.origin, request=moved)), 2)
    takes = Library(tmp_path).takes
    takes.add(parent)
    (clip,) = tmp_path.glob("clips/*")
    for spoil in (lambda: shutil.copy(EXAMPLE_VOICES[1].clip, clip), clip.unlink):
        spoil()
        with pytest.raises(StudioError, match=r"woman\.wav, is missing or has changed"):
            retake(mini, takes.open(1), 2)


def test_an_unchecked_parent_is_heard_first_unless_nothing_is_kept(mini, parent, monkeypatch):
    def no_whisper(*_):
        raise StudioError("Whisper is away.")

    monkeypatch.setattr(Studio, "hear", no_whisper)
    unchecked = replace(parent, words=None)
    with pytest.raises(StudioError, match=r"its parent's words\. Whisper is away"):
        retake(mini, unchecked, 2)
    take = retake(mini, unchecked, 1, seed=1, check=True)
    assert (take.origin.parent, take.judgement.rule) == (Parent(None, 1, 0), "not_checked")
    assert identical(take, parent)


def test_a_suspect_retake_is_retried_unless_it_is_live_or_keeps_the_fault(mini, parent, asked):
    asked.spoil = lambda _: {"max_frames": len(parent.frames) * 3 // 5 + 3}
    take = retake(mini, parent, 4, seed=5)
    assert (take.verdict.suspect, len({request.seed for request in asked})) == (True, 3)
    updates = []
    live = retake(mini, parent, 4, seed=5, on_update=updates.append)
    np.testing.assert_array_equal(np.concatenate([update.audio for update in updates]), live.audio)
    words = (replace(parent.words[0], status="wrong"), *parent.words[1:])
    faulty = retake(mini, replace(parent, words=words), 4, seed=5)
    assert "gets wrong “The” (word 1)" in faulty.origin.notes[1]
    assert len(asked) == 5


@pytest.mark.parametrize(
    ("settings", "greedy"),
    [({}, False), ({"seed": 9}, False), ({"seed": 1}, True), ({"text": "The shop sells."}, True)],
)
def test_a_greedy_parent_is_sampled_where_it_would_only_repeat(mini, parent, settings, greedy):
    origin = replace(parent.origin, request=replace(parent.request, greedy=True))
    plan = plan_retake(
        mini,
        replace(parent, origin=origin),
        3,
        None,
        settings.get("text"),
        settings.get("seed"),
        ignore_progress,
    )
    assert plan.request.request.greedy == greedy
    assert any("is sampled" in note for note in plan.request.notes) != greedy


@pytest.mark.usefixtures("even_hearing")
def test_a_line_s_retake_replaces_its_take_and_survives_resuming(reader, library, asked):
    reading = reader.read(script(library))
    before = takes_of(reading)
    parent = library.takes.open(before[1])

    def stop(step, _):
        if asked[3:]:
            raise CancelledError

    with pytest.raises(CancelledError):
        reader.retake(reading, 2, 2, progress=stop)
    assert takes_of(library.readings.open(reading.id)) == before

    asked.spoil = lambda _: {"max_frames": len(parent.frames) // 4 + 3}
    retaken, number = reader.retake(reading, 2, 2)
    after = takes_of(retaken)
    assert (retaken.id, number, after[::2], list(retaken.flags)) == (1, 2, before[::2], [2])
    take = library.takes.open(after[1])
    assert_keeps(take, parent)
    assert take.origin.parent.take == before[1]
    asked.clear()
    assert takes_of(reader.read(script(library, check=True))) == after
    assert not asked
    library.readings.delete(reading.id)
    assert library.takes.find("window")[1] == 0


@pytest.mark.slow
@pytest.mark.usefixtures("even_hearing")
def test_an_edited_line_is_retaken_in_its_new_words_but_never_in_a_new_voice(
    reader, library, asked
):
    source = SOURCE.partition("\n")[2]
    reading = reader.read(script(library, source))
    edited = script(library, "Man: Come in.\n" + source.replace("station", "bank"))
    edited = replace(edited, seed=None)
    recast = replace(edited, options=replace(edited.options, mask_frames=5))
    asked.clear()
    with pytest.raises(StudioError, match="settings of part 2 have changed"):
        reader.retake(reading, 2, 5, recast)
    with pytest.raises(StudioError, match="Part 2 is no longer in the text"):
        reader.retake(reading, 2, 1, script(library, source.partition("\n")[0]))
    assert (asked, len(library.readings.newest(9))) == ([], 1)

    revised, number = reader.retake(reading, 2, 5, edited)
    assert (revised.finished, number, takes_of(revised)[1]) == (True, 3, takes_of(reading)[0])
    take = library.takes.open(takes_of(revised)[2])
    assert take.request.text == "See you at the bank."
    assert_keeps(take, library.takes.open(takes_of(reading)[1]))
    assert library.readings.open(reading.id) == reading


@pytest.fixture
def home(parent, tmp_path, monkeypatch):
    """A data folder whose library holds the parent as take 1."""
    shutil.copytree(data_folder() / "cache", tmp_path / "home" / "cache")
    monkeypatch.setenv("ONSET_HOME", str(tmp_path / "home"))
    Library().takes.add(parent)


@pytest.mark.usefixtures("home")
def test_the_command_writes_a_retake_and_lists_it(onset, parent, tmp_path):
    retaking = ["retake", 1, "--from-word", 4, "--seed", 2]
    code, printed = onset(*retaking, "--out", "a.wav", "--trace", "a.json")
    assert code == 0
    assert "Kept in the library as take 2" in printed.err
    lineage = json.loads((tmp_path / "a.json").read_text())["parent"]
    assert (lineage["take"], lineage["word"]) == (1, 4)
    kept = lineage["frames"] * 1920
    np.testing.assert_allclose(soundfile.read("a.wav")[0][:kept], parent.audio[:kept], atol=1e-4)
    assert onset("takes")[1].out.splitlines()[0].endswith("two loaves.\tretake of 1")
    assert onset("takes", 1)[1].out.splitlines()[3].startswith("4\ttwo\t")
    unchecked = json.loads(onset("takes", 2, "--json")[1].out)
    assert [unchecked[4][key] for key in ("number", "text", "status")] == [5, "loaves.", None]

    assert onset("retake", 9, "--from-word", 1, "--out", "b.wav")[0].startswith("There is no take")
    assert "named twice" in onset(*retaking, "--out", Library().takes.files(1)[1])[0]
    assert "reach the limit of 2" in onset(*retaking, "--out", "b.wav", "--max-frames", 2)[0]


@pytest.mark.slow
@pytest.mark.usefixtures("home")
def test_the_command_has_the_usual_outputs_and_exit_status(onset, parent, tmp_path, monkeypatch):
    retaking = ["retake", 1, "--from-word", 4, "--seed", 2, "--out", "a.flac", "--no-keep"]
    text = "The shop sells 3 cakes."
    assert onset(*retaking, "--text", text, "--captions", "a.srt", "--loudness", -16)[0] == 0
    assert text in (tmp_path / "a.srt").read_text()
    assert Library().takes.find()[1] == 1
    seeds = plant(monkeypatch, "", max_frames=len(parent.frames) * 3 // 5 + 3)
    assert (onset(*retaking)[0], len(seeds)) == (3, 3)


@pytest.mark.slow
def test_whisper_hears_the_new_words_after_the_old(mini):
    old = mini.speak(
        Request("Please close the window before you leave.", Clone(WOMAN.clip), seed=1)
    )
    take = retake(mini, old, 4, text="Please close the door in the morning.", seed=1, check=True)
    assert_keeps(take, old)
    assert (take.verdict.checked, take.verdict.suspect) == (True, False)
    (transcript,) = mini.transcribe([take.heard()], "en")
    assert transcript.strip().lower() == "please close the door in the morning."
