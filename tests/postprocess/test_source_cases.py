"""The cases that the rules were first tuned on, from trace to verdict, with today's constants.

Their frames are 40 ms tokens. Each is also judged at 80 ms, as Qwen3-TTS would have made it.
"""

from dataclasses import replace

import pytest

from studio.postprocess.config import RuleConfig
from studio.postprocess.resolver import judge
from tests.postprocess.shapes import trace_of

RULES = RuleConfig()
SHORT = "It was as he expected."  # 14 text tokens
LONGER = "The road was long and the night was cold."  # 26
SAID = "#" * 44
OPEN = {"ended": False}

# Each has its text, shape and options, and then its rule, what it keeps and whether it is suspect.
CASES = {
    "a gap and then a random word": (
        (SHORT, "#" * 66 + "." * 24 + "#" * 6, OPEN | {"peak": (44, 1e-4)}),
        ("desperation", 66, False),
    ),
    "dense babble": ((SHORT, "#" * 96, OPEN | {"peak": (44, 1e-4)}), ("desperation", 44, False)),
    "dense babble that ended": (
        (SHORT, "#" * 96, {"peak": (44, 1e-4)}),
        ("desperation", 44, False),
    ),
    "babble with no anchor": ((SHORT, "#" * 96, {}), ("suspect", 96, True)),
    "a hole and then babble": (
        (SHORT, "#" * 52 + "." * 12 + "#" * 42, {}),
        ("desperation", 52, False),
    ),
    "a seam that straddles the floor": (
        (SHORT, "#" * 10 + "." * 12 + "#" * 74, {}),
        ("suspect", 96, True),
    ),
    "the slowest good read": ((SHORT, "#" * 52, {}), ("clean", 52, False)),
    "a tiny text": (("No!", "#" * 48, {"peak": (12, 0.5)}), ("clean", 48, False)),
    "a runaway on three words": (("No, hoy no.", "#" * 80, OPEN), ("suspect", 80, True)),
    "stopped in mid-sentence": (
        (LONGER, "#" * 92, OPEN | {"peak": (74, 0.003)}),
        ("suspect", 92, True),
    ),
    "a peak a third of the way in": (
        (LONGER, "#" * 92, OPEN | {"peak": (30, 0.06)}),
        ("suspect", 92, True),
    ),
    "a dropout": ((LONGER, "#" * 20, {}), ("dropout", 20, True)),
    "a short line": (("Yes.", "#" * 20, {}), ("clean", 20, False)),
    "a healthy held id": ((SHORT, SAID + "a" * 10, {}), ("clean", 54, False)),
    "a loop": ((SHORT, SAID + "aabb" * 6, {}), ("repetition", 48, False)),
    "a word and a pause in a loop": ((SHORT, SAID + "aa.." * 6, {}), ("repetition", 48, False)),
    "repeated silence": ((SHORT, SAID + "." * 44, OPEN), ("silence_tail", 50, False)),
    "a silent tail": (
        (SHORT, SAID + "." * 30, OPEN | {"peak": (44, 0.05)}),
        ("silence_tail", 44, False),
    ),
    "a word behind a seam": (
        (SHORT, SAID + "." * 12 + "#" * 10, OPEN | {"peak": (44, 0.05)}),
        ("silence_tail", 44, False),
    ),
    "a pause and then more sentence": (
        (f"{SHORT} {LONGER}", "#" * 60 + "." * 26 + "#" * 80, OPEN | {"peak": (60, 0.5)}),
        ("suspect", 166, True),
    ),
    "an echo": ((SHORT, "#" * 60, OPEN | {"peak": (44, 0.1)}), ("terminal_echo", 44, False)),
    "an echo that ended": ((SHORT, "#" * 60, {"peak": (44, 0.1)}), ("terminal_echo", 44, False)),
    "an echo in a continuation": (
        (SHORT, "#" * 60, {"peak": (44, 0.1), "terminal": False}),
        ("clean", 60, False),
    ),
    "a comma's pause": ((SHORT, "#" * 60, {"peak": (40, 0.9)}), ("clean", 60, False)),
    "bare dead air": ((SHORT, SAID + "." * 12, {}), ("ended_tail", 50, False)),
    "a stranded click": ((SHORT, SAID + "." * 8 + "##", {}), ("ended_tail", 50, False)),
    "a stranded word": ((SHORT, SAID + "." * 12 + "#" * 10, {}), ("ended_tail", 50, False)),
    "a continuation's last word": (
        (SHORT, SAID + "." * 12 + "#" * 10, {"terminal": False}),
        ("clean", 66, False),
    ),
}


@pytest.mark.parametrize("tokens_a_frame", [1, 2])
@pytest.mark.parametrize(("case", "expected"), CASES.values(), ids=CASES)
def test_from_trace_to_verdict(case, expected, tokens_a_frame):
    text, shape, options = case
    if peak := options.get("peak"):
        options = options | {"peak": (peak[0] // tokens_a_frame, peak[1])}
    trace = trace_of(shape[::tokens_a_frame], text, frame_ms=40 * tokens_a_frame, **options)
    verdict = judge(trace, RULES)
    # A pause of 200 ms is five tokens, or three frames.
    kept = -(-verdict.keep_frames * tokens_a_frame // 2) * 2
    assert (verdict.rule, kept, verdict.suspect) == expected


def test_a_weak_echo_is_cut_only_at_the_ceiling():
    text = "He was no soldier but a brigand."
    trace = trace_of("#" * 124, text, ended=False, peak=(109, 0.004), frame_ms=40)
    under = judge(trace, RULES)
    assert (under.keep_frames, under.suspect) == (124, True)
    at = judge(trace, replace(RULES, ceiling_reads=0, ceiling_slack_ms=124 * 40))
    assert (at.rule, at.keep_frames, at.suspect) == ("terminal_echo", 109, False)


@pytest.mark.parametrize(("echo", "keep"), [(0, 30), (8, 22)])
def test_the_rise_of_eos_at_a_takes_own_end_is_no_echo_and_hides_none(echo, keep):
    curve = [1e-9] * 28 + [0.2, 0.6, 0.99]
    curve[30 - echo] = max(curve[30 - echo], 0.15)
    trace = replace(trace_of("#" * 30, SHORT), stop_probability=tuple(curve))
    assert judge(trace, RULES).keep_frames == keep
