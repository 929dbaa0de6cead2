"""Every caller gets the same plan, the same tries and the same audio, whatever its sink."""

import json
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
import soundfile

from components.tabs.guest import GuestPage
from studio import Clone, Request, Sampling, Script, StudioError
from studio.audio.reference import read_clip
from studio.evaluation.arms import arms_along, speak_arms
from studio.library.showcase import Exhibit, Showcase
from studio.pipeline import batches
from studio.pipeline.listening import Listener, say_streamed, say_whole
from studio.pipeline.plan import make_plan
from studio.pipeline.showcase import ShowcaseReader
from studio.pipeline.speaking import speak_one, speak_takes
from studio.progress import ignore_progress as quietly
from studio.request import Options
from studio.resolve import requests as resolving
from studio.resolve.examples import EXAMPLE_VOICES
from tests.faults import plant

LINE = "Please close the window."
TWO_PARTS = f"{LINE} [pause 1s] Thank you."
WOMAN, MAN = (voice.clip for voice in EXAMPLE_VOICES)
NO_ONE = Listener(lambda _: None)


def planned(mini, text=LINE, **options):
    return make_plan(mini, Script.of(Request(text, seed=1, **options)))


SINKS = {
    "one take": (lambda m, lib, r: speak_one(m, planned(m), quietly), 3),
    "a reading": (lambda m, lib, r: r.read(Script.of(Request(TWO_PARTS))), 3),
    "candidates": (lambda m, lib, r: speak_takes(m, [Request(LINE)]), 3),
    "a whole answer": (lambda m, lib, r: say_whole(m, planned(m), NO_ONE, quietly), 3),
    "a showcase": (
        lambda m, lib, r: ShowcaseReader(m, lib).read(
            Showcase(exhibits=[Exhibit("Man", "", "")]), [LINE]
        ),
        3,
    ),
    "a guest's long line": (
        lambda m, lib, r: GuestPage(m, lib, ["Man"], [])._say("Man", TWO_PARTS, quietly),
        3,
    ),
    "a live take": (lambda m, lib, r: speak_one(m, planned(m), quietly, lambda _: None), 1),
    "a stream": (lambda m, lib, r: say_streamed(m, planned(m), NO_ONE, quietly), 1),
    "mode off": (lambda m, lib, r: speak_one(m, planned(m, postprocess="off"), quietly), 1),
}


@pytest.mark.parametrize(("sink", "tries"), SINKS.values(), ids=SINKS)
def test_a_suspect_take_gets_three_tries_unless_it_was_heard(
    mini, library, reader, monkeypatch, sink, tries
):
    seeds = plant(monkeypatch, "window", max_frames=4)
    sink(mini, library, reader)
    assert len(seeds) == len(set(seeds)) == tries


def test_arms_are_never_retried_since_they_must_share_their_seed(mini, monkeypatch):
    seeds = plant(monkeypatch, "window", max_frames=4)
    speak_arms(mini, [Request(LINE, seed=1)], arms_along("mask", "02"))
    assert seeds == [1, 1]


def test_say_tries_the_same_seeds_and_exits_with_3_with_or_without_captions(
    onset, mini, monkeypatch, tmp_path
):
    monkeypatch.setattr("studio.core.Studio", lambda *_, **__: mini)
    seeds = plant(monkeypatch, "")
    say = ["say", "--text", LINE, "--seed", 5, "--max-frames", 10, "--no-keep", "--out", "a.wav"]
    for captions in ([], ["--captions", "a.srt"]):
        assert onset(*say, "--trace", "a.json", *captions)[0] == 3
        assert json.loads((tmp_path / "a.json").read_bytes())["request"]["seed"] == 5
    assert (len(set(seeds)), seeds[:3]) == (3, seeds[3:])


def test_a_retry_that_stands_says_which_seed_it_replaced(mini, asked):
    asked.spoil = lambda request: {"max_frames": 4} if request.seed == 1 else {}
    take = speak_one(mini, planned(mini), quietly)
    assert not take.verdict.suspect
    assert (
        f"seed 1 was suspect, so this is try 2, sampled from seed {asked[1].seed}."
        in take.origin.notes[-1]
    )


def test_a_whole_answer_is_the_saved_reading_even_if_a_part_comes_late(
    mini, reader, asked, tmp_path
):
    script = Script.of(Request(TWO_PARTS, seed=1))
    asked.spoil = lambda request: {"max_frames": 4} if request.seed == asked[0].seed else {}
    reader.save(reader.read(script), tmp_path / "a.wav")
    sent = []
    say_whole(mini, make_plan(mini, script), Listener(sent.append), quietly)
    assert [request.text for request in asked] == [LINE, "Thank you.", LINE] * 2
    np.testing.assert_allclose(
        np.concatenate(sent), soundfile.read(tmp_path / "a.wav")[0], atol=2**-15
    )


def test_a_voice_is_resolved_once_however_many_parts_it_has(mini, monkeypatch):
    load, loads = resolving.load_reference, []
    monkeypatch.setattr(resolving, "load_reference", lambda *a: loads.append(a) or load(*a))
    say_streamed(mini, planned(mini, "Go. [pause] On. [pause] Now."), NO_ONE, quietly)
    assert len(loads) == 1


@pytest.mark.parametrize(
    "change", [lambda clip: shutil.copy(MAN, clip), lambda clip: clip.unlink()]
)
def test_the_audio_that_was_cloned_is_kept_whatever_happens_to_its_file(
    mini, library, reader, asked, monkeypatch, tmp_path, change
):
    clip = shutil.copy(WOMAN, tmp_path / "me.wav")
    take = mini.speak(Request("Go.", Clone(clip), seed=1))
    change(clip)
    kept = library.takes.add(take)

    shutil.copy(WOMAN, clip)
    monkeypatch.setattr(batches, "BATCH_ROWS", 1)
    asked.spoil = lambda _: (clip.exists() and change(clip) and {}) or {}
    reading = reader.read(Script.of(Request(TWO_PARTS, Clone(clip), seed=1)))
    for take_id in [*kept, *(part.outcome.take for part in reading.parts)]:
        stored = library.takes.open(take_id).request.voice.clip
        np.testing.assert_array_equal(read_clip(stored), read_clip(WOMAN))


def test_a_copy_of_a_resolved_clone_that_names_other_audio_reads_that(mini):
    (resolved,) = mini.resolve_all([Request("Go.", Clone(WOMAN))])
    voice = resolved.request.voice
    assert replace(voice, raw=True).audio is voice.audio is not None
    assert replace(voice, clip=MAN).audio is replace(voice, stretch=(0, 1)).audio is None


@pytest.mark.parametrize(
    "make",
    [
        lambda: Sampling(top_k=50.0),
        lambda: Sampling(predictor_top_k="50"),
        lambda: Sampling(temperature="0.9"),
        lambda: Request("Go.", seed=1.5),
        lambda: Request("Go.", mask_frames=2.0),
        lambda: Request("Go.", max_frames=10.0),
        lambda: Request("Go.", hold_stop_ms=None),
        lambda: Request("Go.", extra_mask_ids=[7.0]),
    ],
)
def test_a_setting_of_the_wrong_type_is_refused_on_entry(make):
    with pytest.raises(StudioError, match=r"must be a (whole )?number"):
        make()


def test_numpy_numbers_and_fractional_times_are_stored_as_plain_ones(mini, library):
    sampling = Sampling(np.float32(0.5), np.int64(20))
    options = {"seed": np.int64(1), "extra_mask_ids": np.array([7]), "hold_stop_ms": 1.5 * 100}
    take = mini.speak(Request("Go.", sampling=sampling, max_frames=2, **options))
    kept = library.takes.open(*library.takes.add(take)).request
    assert (kept.options, kept.hold_stop_ms) == (take.request.options, 150)


def test_a_request_takes_its_text_voice_and_language_first():
    request = Request("Go.", Clone(WOMAN), "English", extra_mask_ids=[7])
    assert request.options.request("Go.", Clone(WOMAN)) == request
    assert (request.options.language, request.extra_mask_ids) == ("English", (7,))
    assert {"text", "voice"}.isdisjoint(field.name for field in fields(Options))
