"""When `mini` stands in for the default model, and when it may not."""

import shutil
from dataclasses import replace

import pytest

from studio import Library, Reader, Request, Script, Studio, StudioError
from studio.pipeline.listening import Listener, say_streamed
from studio.pipeline.plan import make_plan
from studio.progress import ignore_progress
from studio.resolve import stand_in
from studio.resolve.examples import EXAMPLE_VOICES
from tests.local_hub import local_hub, use_in_this_process

HELLO = Request("Hello there.", max_frames=3, seed=1)


@pytest.fixture
def hub(cache_with_mimi, checkpoints, tmp_path, monkeypatch):
    """One that is down, until its `fault` is changed."""
    (cache := tmp_path / "hub").mkdir()
    for cached in cache_with_mimi.iterdir():
        (cache / cached.name).symlink_to(cached.resolve())
    monkeypatch.setattr(stand_in, "SHORTEST_WAIT_SECONDS", 0)
    monkeypatch.setattr(stand_in, "_PATIENCE_SECONDS", 60)
    monkeypatch.setattr(stand_in, "_WAIT_PER_LOOK", 0)
    with local_hub({"Qwen/Qwen3-TTS-12Hz-0.6B-Base": checkpoints / "small-base"}, cache) as served:
        use_in_this_process(served, monkeypatch)
        served.fault = lambda *_: 503
        yield served


@pytest.fixture
def default(hub):
    return Studio(device="cpu")


def test_one_error_swaps_nothing(hub, default):
    faults = iter([429])
    hub.fault = lambda *_: next(faults, None)
    assert (default.speak(HELLO).origin.model, default.fallback_note()) == ("0.6B-Base", None)


def test_the_default_comes_back_with_the_hub_but_not_in_mid_speech(hub, default):
    assert default.speak(HELLO).origin.model == "mini"
    assert "HTTP 503. Carrying on with mini." in default.fallback_note()
    models = []

    def bring_the_hub_back(take, _):
        models.append(take.origin.model)
        hub.fault = lambda *_: None
        assert (default.speak(HELLO).origin.model, default.fallback_note()) == ("0.6B-Base", None)

    plan = make_plan(default, Script.of(replace(HELLO, text="One. [pause] Two.")))
    say_streamed(default, plan, Listener(lambda _: None, bring_the_hub_back), ignore_progress)
    assert models == ["mini", "mini"]


def test_a_hub_that_is_down_is_not_asked_on_every_request(hub, default, monkeypatch):
    monkeypatch.setattr(stand_in, "SHORTEST_WAIT_SECONDS", 3_600)
    default.describe()
    asked = len(hub.requests)
    assert [default.describe()[0] for _ in range(5)] == ["mini"] * 5
    assert len(hub.requests) == asked


def test_a_text_is_laid_out_for_mini_where_only_the_weights_are_blocked(hub, default, tmp_path):
    hub.fault = lambda *asked: 403 if asked == ("GET", "model.safetensors") else None
    text = "The shop on the corner sells fresh bread every morning. " * 3
    script = Script.of(Request(text, max_frames=3, postprocess="off"))
    assert len(Reader(default, Library(tmp_path / "library")).read(script).parts) > 1


@pytest.mark.parametrize(
    ("text", "language", "named"),
    [
        ("Der Preis ist 1.500 Euro.", "auto", "German"),
        ("Good morning to you all.\n\nBuenos días a todos.", "auto", "Spanish"),
        ("Taxi", "fr", "French"),
    ],
)
def test_it_never_stands_in_for_a_language_that_it_lacks(default, tmp_path, text, language, named):
    request = Request(text, language=language)
    default.describe()
    for speak in (
        lambda: default.speak(request),
        lambda: Reader(default, Library(tmp_path / "library")).read(Script.of(request)),
        lambda: make_plan(default, Script.of(request)),
    ):
        with pytest.raises(StudioError, match=f"HTTP 503.*English only, and cannot take {named}"):
            speak()


def test_short_english_is_not_taken_for_another_language(default):
    default.resolve_all(
        [Request(text) for text in ("Question 5", "Pizza and pasta.", "OK", "Hello.")]
    )
    default.resolve_all([Request("Die hard.", language="en")])
    assert default.fallback_note()


@pytest.mark.usefixtures("hub")
def test_it_never_stands_in_for_a_sweep_or_training(onset, tmp_path):
    clip = EXAMPLE_VOICES[0].clip
    (tmp_path / "prompts.txt").write_text("Hello there.")
    (data := tmp_path / "clips").mkdir()
    for number in range(12):
        shutil.copy(clip, data / f"{number}.wav")
    for command in (
        ["sweep", "--prompts", "prompts.txt", "--reference", clip],
        ["train", "--data", data],
    ):
        message, _ = onset(*command, "--out", "out", "--device", "cpu")
        assert "HTTP 503. mini does not stand in for sweeps or training" in message
        assert not (tmp_path / "out").exists()
