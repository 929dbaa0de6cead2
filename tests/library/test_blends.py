import json
import zipfile
from dataclasses import replace

import pytest

from studio import Blend, Clone, Library, Reader, Request, Script, StudioError
from studio.evaluation.arms import arms_along, speak_arms
from studio.library.take_files import trace_json
from studio.resolve.examples import EXAMPLE_VOICES
from tests.library.test_voices import rezipped

WOMAN, MAN = EXAMPLE_VOICES


@pytest.fixture
def voices(library):
    library.voices.add("Ann", WOMAN.clip, WOMAN.transcript, in_context=True)
    library.voices.add("Bob", MAN.clip)
    return library.voices


@pytest.mark.parametrize("model", ["small-base", "large-base"])
def test_the_ends_of_a_blend_are_its_two_voices_and_the_middle_is_neither(
    voices, studio, checkpoints, model
):
    request = Request("Hello there.", model=str(checkpoints / model), seed=1, max_frames=6)
    alone = [replace(request, voice=voices.get(name).clone(False)) for name in ("Ann", "Bob")]
    ann, bob = studio.speak_all(alone)
    blended = replace(request, voice=voices.blend("ann", "BOB"))
    ((start, middle, end),) = speak_arms(studio, [blended], arms_along("blend", ["0", ".5", "1"]))

    def chances(take):  # of EOS, which shows a change too small to alter the sampled ids
        return pytest.approx([step.stop_probability for step in take.draws[2:]], rel=1e-4, abs=0)

    assert (chances(start).expected, chances(end).expected) == (chances(ann), chances(bob))
    assert chances(ann) != chances(middle).expected != chances(bob)
    assert (middle.request.mask_frames, middle.request.voice.label) == (2, "50% Ann + 50% Bob")


def test_a_blend_and_its_takes_outlive_its_voices_and_then_leave_no_clip(
    library, voices, speak, studio, tmp_path
):
    voices.add_blend("Mix", voices.blend("Ann", "Bob", 0.3))
    for name in ("Ann", "Bob"):
        voices.delete(name)
    take = speak(voice=voices.get("mix").clone())
    (kept,) = library.takes.add(take)
    voices.delete("Mix")

    again = studio.speak(library.takes.request_of(kept))
    assert (again.frames, again.draws) == (take.frames, take.draws)
    assert again.request.voice.label == "Mix, 70% Ann + 30% Bob"
    stored = trace_json(take)["request"]["voice"]
    assert (stored["kind"], stored["weight"], stored["second"]["clip"]) == ("blend", 0.3, "Bob")
    assert str(tmp_path) not in json.dumps(stored)
    library.takes.delete(kept)
    assert not list((tmp_path / "library" / "clips").iterdir())


def test_a_reading_of_a_blend_is_reused_only_for_the_same_blend(
    library, voices, studio, checkpoints
):
    def key(*blend):
        settings = {"model": str(checkpoints / "small-base"), "seed": 1, "max_frames": 3}
        request = Request("Hello.", voices.blend(*blend), postprocess="off", **settings)
        return Reader(studio, library).read(Script.of(request)).parts[0].key

    voices.add("Cy", MAN.clip, stretch=(0, 2))
    others = [key("Ann", "Bob", 0.4), key("Ann", "Cy", 0.3), key("Cy", "Bob", 0.3)]
    assert key("Ann", "Bob", 0.3) == key("Ann", "Bob", 0.3) not in others


def test_a_blend_travels_as_a_voice_file(voices, speak, tmp_path):
    here = voices.add_blend("Mix", voices.blend("Ann", "Bob", 0.3))
    voices.export_file("Mix", file := tmp_path / "mix.onset-voice")
    there = Library(tmp_path / "other").voices.import_file(file)
    assert (there.as_json(), there.digest) == (here.as_json(), here.digest)
    assert speak(voice=there.clone()).draws == speak(voice=here.clone()).draws
    with zipfile.ZipFile(file) as archive:  # an older studio must not take it for its first voice
        assert json.loads(archive.read("voice.json"))["format"] == 2

    def with_weight(weight):
        return rezipped(file, lambda card: card.replace('"weight": 0.3', f'"weight": {weight}'))

    assert [voices.import_file(f).name for f in (file, with_weight(0.6))] == ["Mix", "Mix 2"]
    for weight, words in (("NaN", "between 0 and 1"), ("true", "a number"), ('"1"', "a number")):
        with pytest.raises(StudioError, match=words):
            voices.import_file(with_weight(weight))


def test_what_cannot_be_blended_is_refused_by_its_cause(voices, speak, checkpoints):
    mix = voices.add_blend("Mix", voices.blend("Ann", "Bob"))
    request = Request("Hi.", mix.clone())
    for attempt, words in (
        (lambda: voices.blend("Ann", "Bob", 30), "between 0 and 1, not 30"),
        (lambda: voices.blend("Ann", "ann"), "both are Ann"),
        (lambda: voices.blend("Ann", "Mix"), "Mix is a blend already"),
        (lambda: voices.blend("Ann (sad)", "Bob"), "Ann has no style 'sad'"),
        (lambda: voices.add_blend("bob", mix.clone()), "already a voice"),
        (lambda: voices.add_style("Mix", "sad", MAN.clip), "cannot have styles"),
        (lambda: mix.clone(in_context=True), "x-vector only"),
        (lambda: Blend(Clone(MAN.clip, MAN.transcript), Clone(WOMAN.clip)), "no transcript"),
        (lambda: arms_along("cloning", ["x-vector"] * 2)[0].applied_to(request), "x-vector only"),
        (lambda: arms_along("blend", ["0", "1"])[0].applied_to(Request("Hi.")), "needs a blend"),
        (lambda: speak(voice=mix.clone(), model=str(checkpoints / "design")), "cannot clone"),
    ):
        with pytest.raises(StudioError, match=words):
            attempt()
