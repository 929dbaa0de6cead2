"""Verdicts on traces that have words."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio import StudioError
from studio.postprocess.resolver import judge
from studio.postprocess.trace_file import parse_trace
from tests.postprocess.shapes import trace_of, worded
from tests.postprocess.test_resolver import RULES, seeded

W = "#####"
OPENING = [("See", W), ("you", W)]
SAID = [*OPENING, ("there.", W)]


def verdict_of(trace):
    verdict = judge(trace, RULES)
    return verdict.rule, verdict.keep_frames, verdict.suspect


@pytest.mark.parametrize(
    ("pieces", "keep"),
    [
        (["..", ("Hello", W, "extra")], 17),
        ([("Hello", W, "extra")], 15),
        (["......", ("Hello", W, "extra"), ("again", W, "extra"), "." * 9], 18),
        ([".", ("you", W, "repeated"), ("there.", W, "repeated")], 16),
        (["##.", ("Hello", W, "extra")], 18),  # the last word outlasts its time
    ],
)
def test_speech_after_the_last_word_is_cut(pieces, keep):
    assert verdict_of(worded(*SAID, *pieces)) == ("extra_speech", keep, False)


@pytest.mark.parametrize(
    ("pieces", "doubt"),
    [
        ([*OPENING, ("there.", "", "missing")], "it lacks “there.” (word 3)"),
        ([("See", W), ("you", W, "wrong"), ("there.", W)], "it gets wrong “you” (word 2)"),
        ([("…", W, "extra"), *SAID], "it adds speech at 0.0 s"),
        ([("Well", W, "extra"), *SAID], "it adds “Well” at 0.0 s"),
        ([*OPENING, ("you", W, "repeated"), ("there.", W)], "it repeats “you” at 0.8 s"),
        (
            [*OPENING, ("there.", W, "wrong"), "." * 7, ("fore", W, "extra")],
            "it gets wrong “there.” (word 3) and adds “fore” at 1.8 s",
        ),
        (
            [("See", W), ("you", "", "missing"), ("there.", W), ".", ("You", W, "extra")],
            "it lacks “you” (word 2) and adds “You” at 0.9 s",
        ),
        (
            [("你", W), ("好", "", "missing"), ("吗", "", "missing")],
            "it lacks “好吗” (words 2 to 3)",
        ),
    ],
)
def test_any_other_fault_is_named_and_nothing_is_cut(pieces, doubt):
    trace = worded(*pieces)
    verdict = judge(trace, RULES)
    assert (verdict.rule, verdict.keep_frames, verdict.doubt) == ("suspect", len(trace.ids), doubt)


def test_a_take_can_be_both_cut_and_suspect():
    trace = worded(("See", "", "missing"), *SAID[1:], "..", ("Hello", W, "extra"))
    assert judge(trace, RULES).sentence() == (
        "Cut 0.4 s: “Hello” after the last word. Suspect: it lacks “See” (word 1)."
    )


@pytest.mark.parametrize(
    ("trace", "blind", "hearing"),
    [
        (worded(*SAID, "." * 7, ("Thanks.", "####")), "suspect", "clean"),
        (worded(*OPENING, ("over", W), "." * 7, ("there.", "####")), "ended_tail", "clean"),
        (worded(*OPENING, ("there.", "######"), peak=(12, 0.5)), "terminal_echo", "clean"),
        (worded(*((word, W * 3) for word, _ in SAID)), "suspect", "clean"),
        (worded(*SAID, "...", ended=False), "suspect", "clean"),
        (worded(*SAID, ("Bye.", W), "." * 7, ("Hm", "####", "extra")), "suspect", "extra_speech"),
    ],
)
def test_the_words_settle_what_the_rules_alone_get_wrong_or_doubt(trace, blind, hearing):
    assert verdict_of(replace(trace, words=None))[0] == blind
    assert verdict_of(trace)[::2] == (hearing, False)


def test_words_past_a_guard_are_kept_and_flagged():
    trace = worded(*OPENING, "." * 45, ("there.", W))
    assert verdict_of(trace) == ("suspect", 60, True)


def test_with_no_text_the_words_are_shown_but_not_judged():
    trace = replace(worded(*SAID, "." * 7, ("Hm", "####")), text="")
    verdict = judge(trace, RULES)
    assert (verdict.checked, len(verdict.as_json()["words"])) == (False, 4)
    assert verdict_of(trace) == verdict_of(replace(trace, words=None)) == ("suspect", 26, True)


@pytest.mark.parametrize(("tail", "rule"), [("", "not_checked"), ("." * 9, "ended_tail")])
def test_a_take_that_could_not_be_checked_is_never_clean(tail, rule):
    trace = replace(trace_of(W * 3 + tail, "See you there."), not_checked="Whisper is missing.")
    verdict = judge(trace, RULES)
    assert (verdict.rule, verdict.suspect) == (rule, False)
    assert verdict.sentence().endswith("Not checked: Whisper is missing.")
    assert "clean" not in json.dumps(verdict.as_json()).lower()


shapes = st.builds(str.__mul__, st.sampled_from(["#", "#", ".", "a", "ab."]), st.integers(1, 14))
statuses = st.sampled_from([*["spoken"] * 5, "missing", "wrong", "repeated", "extra"])
words = st.builds(
    lambda text, shape, status: (text, "" if status == "missing" else shape, status),
    st.sampled_from(["go", "there,", "now.", "extraordinarily", "好"]),
    shapes,
    statuses,
)
worded_traces = st.builds(
    lambda pieces, ended, peak: worded(("See", W), *pieces, ended=ended, peak=peak),
    st.lists(words | shapes | st.just("." * 40), max_size=8),
    st.booleans(),
    st.none() | st.tuples(st.integers(0, 60), st.sampled_from([0.004, 0.06, 0.5])),
)


@seeded
@given(worded_traces)
def test_no_word_of_the_text_is_ever_cut_and_no_fault_passes(trace):
    verdict = judge(trace, RULES)
    kept_ms = verdict.keep_frames * 80
    for word in trace.words:
        if word.status in ("spoken", "wrong"):
            assert word.end_ms <= kept_ms
        if word.status != "spoken" and (word.is_asked_for or word.end_ms <= kept_ms):
            # A word of pure silence may lie in the pause that a cut leaves.
            is_voiced = not all(trace.silent[word.start_ms // 80 : word.end_ms // 80])
            assert verdict.suspect or not (is_voiced or word.is_asked_for)


def line_of(trace):
    frames = {"codes": [[code] for code in trace.ids], "silent": trace.silent}
    facts = {"text": trace.text, "frame_ms": 80, "ended": trace.ended}
    return judge(trace, RULES).as_json() | frames | facts


def test_words_survive_a_trace_file():
    trace = worded(("See", "", "missing"), *SAID[1:], ("Hm", W, "extra"))
    assert parse_trace(json.dumps(line_of(trace))) == trace


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"status": "fine"}, '"words" must be'),
        ({"start_ms": "800"}, '"words" must be'),
        ({"end_ms": float("nan")}, '"words" must be'),
        ({"text": "\ud800"}, '"words" must be'),
        ({"end_ms": 0}, "ends before it starts"),
        ({"start_ms": 0}, "not in time order"),
        ({"start_ms": 5000, "end_ms": 6000}, "past its last frame"),
        ({"text": "here."}, 'not those of its "text"'),
    ],
)
def test_words_that_do_not_fit_their_trace_are_refused(change, complaint):
    line = line_of(worded(*SAID))
    line["words"][-1] |= change
    with pytest.raises(StudioError, match=complaint):
        parse_trace(json.dumps(line))
