"""The word check in the batch loop. Most tests plant the words, and a few run Whisper."""

import json
from dataclasses import replace

import pytest
import soundfile

from studio import Library, Request, Script, StudioError, check_takes
from studio.errors import CancelledError
from studio.evaluation.arms import arms_along, speak_arms
from studio.pipeline.checking import NOT_YET, checks_by_default
from studio.pipeline.listening import Listener, say_streamed
from studio.pipeline.speaking import speak_one
from studio.postprocess.words import Word
from studio.progress import ignore_progress as quietly
from studio.take import Update
from studio.text.words import split_words
from tests.faults import plant, plant_words
from tests.pipeline.test_one_policy import LINE, SINKS, TWO_PARTS, planned
from tests.pipeline.test_reader import takes_of
from tests.pipeline.test_stream_trimmer import take_of

pytestmark = pytest.mark.usefixtures("checking")
SHORT = "Thank you. [pause] Good night."


def wrong(word, calls=range(99)):
    return lambda heard, call: "wrong" if word in heard and call in calls else "spoken"


def stop(*_):
    raise CancelledError


@pytest.fixture
def say(onset, mini, monkeypatch, tmp_path):
    monkeypatch.setattr("studio.core.Studio", lambda *_, **__: mini)

    def run(text, *options):
        files = ["--out", "a.wav", "--trace", "a.json"]
        code, printed = onset("say", "--text", text, "--seed", 1, *files, *options)
        traces = (tmp_path / "a.json").read_text("utf-8").splitlines()
        return code, printed.err, [json.loads(line) for line in traces]

    return run


def test_by_default_whisper_hears_a_take_and_a_recording(say, onset, tmp_path):
    code, told, (trace,) = say(LINE)
    assert (code, "Clean: every word was heard." in told) == (0, True)
    assert [(w["text"], w["status"]) for w in trace["words"]] == [
        (word, "spoken") for word in LINE.split()
    ]
    assert json.loads(onset("inspect", "a.json", "--json")[1].out)["words"] == trace["words"]

    seen = json.loads(onset("inspect", "a.wav", "--json", "--text", f"{LINE} It is cold.")[1].out)
    assert [word["status"] for word in seen["words"]] == ["spoken"] * 4 + ["missing"] * 3
    assert seen["explanation"] == "Suspect: it lacks “It is cold.” (words 5 to 7)."


@pytest.mark.slow
def test_whisper_has_a_part_with_missing_words_retried_and_extra_speech_cut(reader, asked, library):
    spoken = {1: "Please close.", 2: "See you at the station. The coffee is ready."}
    asked.spoil = lambda request: {"text": spoken.get(len(asked), request.text)}
    generate = reader._studio.generate

    def as_if_asked_for(requests, progress, on_update):
        def relabel(update):
            if take := update.take:
                origin = replace(take.origin, request=requests[update.row].request)
                update = replace(update, take=replace(take, origin=origin))
            on_update(update)

        return generate(requests, progress, relabel)

    vars(reader._studio)["generate"] = as_if_asked_for
    reading = reader.read(Script.of(Request(f"{LINE} [pause] See you at the station.", seed=1)))
    assert ([part.outcome.tries for part in reading.parts], reading.flags) == ([2, 1], {})
    take = library.takes.open(takes_of(reading)[1])
    assert take.verdict.rule == "extra_speech"
    (heard,) = reader._studio.transcribe([take.heard()], "en")
    assert ("station" in heard, "coffee" in heard) == (True, False)


@pytest.mark.slow
def test_a_recording_with_no_text_gets_its_transcripts_words(say, onset):
    say(LINE, "--no-check")
    line = onset("inspect", "a.wav", "--json")[1].out
    assert [word["text"] for word in json.loads(line)["words"]][1:3] == ["close", "the"]
    assert "every word" not in line


@pytest.mark.slow
@pytest.mark.parametrize(("sink", "tries"), SINKS.values(), ids=SINKS)
def test_a_faulty_word_is_retried_wherever_a_suspect_take_is(
    mini, library, reader, monkeypatch, sink, tries
):
    calls = plant_words(monkeypatch, wrong("window"))
    seeds = plant(monkeypatch, "window")
    sink(mini, library, reader)
    assert len(seeds) == len(set(seeds)) == tries
    checks = sum(LINE in texts for texts in calls)
    assert checks == (0 if sink is SINKS["mode off"][0] else tries)


def test_say_retries_by_the_words_and_exits_with_3_unless_the_check_is_off(say, monkeypatch):
    calls = plant_words(monkeypatch, wrong("Go"))
    code, told, _ = say("Go.", "--check")
    assert (code, len(calls), "Suspect: it gets wrong “Go.” (word 1)." in told) == (3, 3, True)
    for off in (["--no-check"], ["--postprocess", "off"]):
        code, told, (trace,) = say("Go.", *off)
        assert (code, len(calls), trace["words"], "every word" in told) == (0, 3, None, False)


def test_without_whisper_a_take_is_delivered_as_not_checked(say, mini, monkeypatch, tmp_path):
    monkeypatch.setenv("ONSET_HOME", str(tmp_path))
    monkeypatch.setattr(mini, "whisper", str(tmp_path / "no-whisper"))
    for text in ("Go.", SHORT):
        code, told, traces = say(text)
        assert (code, "clean" in told.lower(), "not checked: " in told.lower()) == (0, False, True)
        assert soundfile.info(tmp_path / "a.wav").duration > 0.2
        for trace in traces:
            assert (trace["verdict"]["rule"], trace["words"]) == ("not_checked", None)
            assert "no-whisper" in trace["not_checked"]
    assert [entry.verdict for entry in Library().takes.find("mini")[0]] == ["not_checked"] * 3


def test_a_reading_that_is_checked_later_keeps_its_takes_and_gains_their_words(
    reader, library, monkeypatch
):
    script = Script.of(Request(SHORT, seed=1))
    unchecked = reader.read(replace(script, check=False))
    calls = plant_words(monkeypatch, wrong("night"))
    seeds = plant(monkeypatch, "")
    for _ in range(2):
        reading = reader.read(script)
        assert (seeds, len(calls), takes_of(reading)) == ([], 1, takes_of(unchecked))
        assert reading.flags == {2: "Suspect: it gets wrong “night.” (word 2)."}
    assert [word.text for word in library.takes.open(2).words] == ["Good", "night."]
    assert [entry.id for entry in library.takes.find("suspect")[0]] == [2]
    assert not library.readings.damaged_parts(reading)


def test_a_stop_during_the_check_loses_no_part_and_skips_no_retry(reader, library, monkeypatch):
    script = Script.of(Request(SHORT))
    plant_words(monkeypatch, stop)
    with pytest.raises(CancelledError):
        reader.read(script)
    assert library.readings.open(1).sentence().endswith(f"2 not checked: {NOT_YET}")
    plant_words(monkeypatch, wrong("night", [1]))
    seeds = plant(monkeypatch, "")
    reading = reader.read(script)
    assert (reading.id, len(seeds), reading.parts[1].outcome.tries) == (1, 1, 2)
    assert "not checked" not in reading.sentence()


def test_a_live_take_is_checked_after_its_last_audio_and_up_to_its_guard(mini, monkeypatch):
    calls = plant_words(monkeypatch)
    updates = []
    plan = planned(mini, "Go.", hold_stop_ms=60_000, run_on_ms=1_400)
    take = speak_one(mini, plan, quietly, lambda update: updates.append((update, len(calls))))
    assert {checks for _, checks in updates} == {0}
    early, last = (update.take for update, _ in updates if update.take)
    assert (early.not_checked, last.not_checked, take.not_checked) == (NOT_YET, NOT_YET, None)
    assert take.words[-1].end_ms == 80 * early.verdict.evidence.frames < 80 * len(take.frames)


def test_a_stream_is_checked_only_after_its_last_part(mini, monkeypatch):
    events = plant_words(monkeypatch)
    listener = Listener(
        lambda _: None,
        lambda *_: events.append("part"),
        on_audio_end=lambda: events.append("end"),
        on_words=lambda index, take, _: events.append((index, len(take.words))),
    )
    say_streamed(mini, planned(mini, TWO_PARTS), listener, quietly)
    assert events == ["part", "part", "end", [LINE, "Thank you."], (0, 4), (1, 2)]


@pytest.mark.parametrize(
    ("tail", "last_word", "sent_frames", "late_ms"),
    [
        ("." * 7 + "####", Word("window.", 2160, 2480), 31, 0),  # the rules alone would cut it
        ("." * 7 + "####", Word("window.", 1200, 1600), 23, 0),
        ("#" * 10, Word("window.", 1200, 1600), 30, 800),
    ],
)
def test_a_stream_keeps_a_late_last_word_and_reports_extra_speech_that_it_sent(
    mini, monkeypatch, tail, last_word, sent_frames, late_ms
):
    take = take_of("#" * 20 + tail, ended=True)
    words = [Word(word, 400 * n, 400 * n + 400) for n, word in enumerate(LINE.split()[:3])]
    end_ms = 80 * len(take.frames)
    extra = [Word("Hm", end_ms - len(tail.strip(".")) * 80, end_ms, "extra")]
    words += [last_word, *(extra if last_word.end_ms < end_ms else [])]
    update = Update(0, take.audio, take.trace.silent, len(take.frames), take, True, None)
    plant_words(monkeypatch)
    monkeypatch.setitem(vars(mini), "generate", lambda _, __, on_update: on_update(update))
    monkeypatch.setitem(vars(mini), "hear", lambda *_: [tuple(words)])
    sent, parts = [], []
    listener = Listener(
        sent.append, lambda *part: parts.append(part), on_words=lambda _, *part: parts.append(part)
    )
    say_streamed(mini, planned(mini), listener, quietly)
    checked, placement = parts[-1]
    assert (sum(map(len, sent)), placement.past_cut_ms) == (1920 * sent_frames, late_ms)
    assert (checked.words, checked.verdict.suspect) == (tuple(words), False)


def test_arms_get_words_and_outlive_a_stop_during_their_check(mini, monkeypatch):
    requests, arms, saved = [Request("Go.", seed=1)], arms_along("mask", "02"), []
    calls = plant_words(monkeypatch, wrong("Go"))
    (takes,) = speak_arms(mini, requests, arms)
    assert ([take.verdict.suspect for take in takes], len(calls)) == ([True, True], 1)
    plant_words(monkeypatch, stop)
    with pytest.raises(CancelledError):
        speak_arms(mini, requests, arms, salvage=lambda *kept: saved.extend(kept))
    assert [take.not_checked for take in saved] == [NOT_YET] * 2


def test_a_take_from_python_is_checked_on_request(mini, monkeypatch):
    plant_words(monkeypatch)
    take = mini.speak(Request("Go on.", seed=1))
    (checked,) = check_takes(mini, [take])
    assert (take.words, take.verdict.checked, checked.verdict.checked) == (None, False, True)
    assert [word.text for word in checked.words] == split_words("Go on.")


def test_a_fault_in_the_check_does_not_lose_the_take(mini, monkeypatch):
    plant_words(monkeypatch, lambda *_: 1 / 0)
    take = speak_one(mini, planned(mini, "Go."), quietly)
    assert take.verdict.sentence() == "Not checked: The word check failed (division by zero)."


def test_a_mistyped_setting_is_refused(monkeypatch):
    monkeypatch.setenv("ONSET_CHECK", "no")
    with pytest.raises(StudioError, match="ONSET_CHECK can be on or off"):
        checks_by_default()
