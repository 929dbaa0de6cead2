import csv
import json
import math
from dataclasses import fields, replace
from statistics import median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio import Request, StudioError
from studio.audio.files import read_audio
from studio.audio.levels import window_levels_dbfs
from studio.postprocess.config import RuleConfig
from studio.postprocess.guards import ceiling_frames
from studio.postprocess.resolver import judge
from studio.postprocess.trace import Trace
from studio.postprocess.trace_file import parse_trace
from studio.take import Frame, Origin, StepStatistics, Take, Timing
from studio.text.length import expected_length
from tests.conftest import reference_material
from tests.postprocess.shapes import trace_of

RULES = RuleConfig()
TEXT = "The quick brown fox jumps over the lazy dog."  # a median read is 35 frames
SAID = "#" * 35
# What real traces and public reports suggest are silent on Qwen's codec.
OPENING_IDS = {1995, 215, 212, 1181, 462}
STALL_IDS = {619, 1657, 706, 1318, 668, 617, 1524, 540, 1190, 1720, 1771, 2}


def verdict_of(shape, text=TEXT, **options):
    verdict = judge(trace_of(shape, text, **options), RULES)
    return verdict.rule, verdict.keep_frames, verdict.suspect


def table(*path):
    lines = reference_material(*path).read_text("utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize(
    ("shape", "options", "verdict"),
    [
        ("......" + SAID + "..", {}, ("clean", 43, False)),
        (".......####.", {"text": "Go."}, ("clean", 12, False)),
        ("#......####.", {"text": "Go."}, ("clean", 12, False)),  # a breath, a pause, the word
        ("#" * 20 + "a" * 10 + "#" * 15, {}, ("clean", 45, False)),  # a healthy held id
        ("#" * 6, {}, ("dropout", 6, True)),
        ("", {}, ("dropout", 0, True)),
        (SAID + "ab" * 10, {}, ("repetition", 37, False)),
        (SAID + "." * 8 + "###", {"ended": False, "peak": (36, 0.2)}, ("silence_tail", 36, False)),
        (SAID + "#" * 8, {"ended": False, "peak": (35, 0.2)}, ("terminal_echo", 35, False)),
        (SAID + "." * 7 + "#" * 110, {}, ("desperation", 35, False)),
        (SAID + "." * 10, {}, ("ended_tail", 38, False)),
        (SAID + "....#", {}, ("ended_tail", 38, False)),
        (SAID + "." * 7 + "####.", {}, ("ended_tail", 38, False)),
        (SAID + "." * 7 + "####.", {"terminal": False}, ("clean", 47, False)),
        (SAID + "." * 500, {"ended": False}, ("silence_tail", 38, False)),
        (SAID + "." * 38 + SAID, {}, ("silence_tail", 38, False)),  # judged up to the guard
        (SAID + "." * 99, {"ended": False, "peak": (60, 0.2)}, ("silence_tail", 38, False)),
        ("#" * 90, {}, ("suspect", 90, True)),
        ("#" * 400, {"text": "Go.", "ended": False}, ("suspect", 41, True)),
        ("#" * 400, {"text": "7。", "ended": False}, ("suspect", 46, True)),
        (SAID, {"ended": False}, ("suspect", 35, True)),
        # The order: a loop is placed exactly, so it goes before a peak.
        (SAID + "a" * 14, {"ended": False, "peak": (40, 0.9)}, ("repetition", 36, False)),
    ],
)
def test_verdicts(shape, options, verdict):
    assert verdict_of(shape, **options) == verdict


@pytest.mark.parametrize(
    ("shape", "text", "options"),
    [
        ("#" * 30 + "a" * 14 + "#" * 10, TEXT, {}),
        ("#" * 14 + "." * 8 + "####.", "And the winner is... Maya.", {}),
        ("#" * 45 + "." * 8 + "####.", "And the winner is... Maya.", {}),  # read very slowly
        ("#" * 12 + "." * 7 + "####.", "See you there. Thanks.", {}),
        (
            "#" * 12 + "." * 7 + "####",
            "See you there. Thanks.",
            {"ended": False, "peak": (13, 0.6)},
        ),
        ("#" * 20 + "." * 7 + "###.", "今天的天气真不错，对。", {}),
        ("#" * 20 + "." * 7 + "####", TEXT, {}),
        ("#" * 8 + "ab" * 30, TEXT, {}),
        # The first seam is the text's own, and its second sentence lies before the babble.
        (SAID + "." * 7 + "#" * 120, f"{TEXT} Then it went home.", {}),
    ],
)
def test_a_cut_that_might_delete_asked_for_speech_is_reported_and_not_made(shape, text, options):
    assert verdict_of(shape, text, **options) == ("suspect", len(shape), True)


def test_an_early_peak_does_not_take_the_sentences_end_with_the_dead_air():
    assert verdict_of(SAID + "." * 60, ended=False, peak=(25, 0.3)) == ("silence_tail", 38, False)


def test_too_little_speech_is_suspect_however_long_and_even_when_trimmed():
    assert verdict_of("#" * 15 + "." * 60, ended=False) == ("silence_tail", 18, True)
    assert verdict_of(("##" + "." * 5) * 5, ended=True) == ("dropout", 35, True)


def test_a_very_slow_read_is_not_cut():
    shape = "....." + "#" * 18 + "." * 20 + "#" * 12 + "." * 20 + "#" * 20 + "..."
    assert verdict_of(shape, "Breathe in... hold... and let go.") == ("clean", len(shape), False)


def test_no_real_duration_is_stopped_cut_or_flagged_even_with_a_margin():
    rows = table("durations.tsv")
    assert len(rows) == 167
    for row in rows:
        for stretch in (0.7, 1, 1.3):
            frames = round(float(row["duration_s"]) * stretch / 0.08)
            assert verdict_of("#" * frames, row["text"]) == ("clean", frames, False), row


def test_the_ceiling_stays_under_four_and_a_half_median_reads_plus_four_seconds():
    rows = table("durations.tsv")
    for row in rows:
        alike = [other for other in rows if other["language"] == row["language"]]
        pace = median(float(other["duration_s"]) / len(other["text"]) for other in alike)
        ceiling = ceiling_frames(expected_length(row["text"]).read_ms, 80, RULES) * 0.08
        assert ceiling < 4.5 * pace * len(row["text"]) + 4, row


def test_no_real_render_loses_speech():
    for row in table("renders", "manifest.tsv"):
        audio = read_audio(reference_material("renders", row["file"]), 60)
        shape = "".join(np.where(window_levels_dbfs(audio, 1920) < -50, ".", "#"))
        _, keep, suspect = verdict_of(shape, row["text"])
        assert ("#" in shape[keep:], suspect) == (False, False), row["file"]


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("greedy_zh_xvec", ("clean", 44, False)),
        ("greedy_zh_customvoice", ("clean", 41, False)),
        ("runaway_mixed_speech_then_silence", ("silence_tail", 113 + 3, False)),
        ("runaway_greedy_zh_icl", ("silence_tail", 3 + 3, True)),
        ("runaway_en_silent_from_start", ("dropout", 38, True)),
    ],
)
def test_real_traces(name, verdict):
    real = json.loads(reference_material("traces", f"{name}.json").read_bytes())
    silent = [frame[0] in OPENING_IDS | STALL_IDS for frame in real["codes"]]
    line = real | {"frame_ms": 80, "silent": silent, "ended": real["ended"] == "eos"}
    found = judge(parse_trace(json.dumps(line)), RULES)
    assert (found.rule, found.keep_frames, found.suspect) == verdict


def test_every_constant_moves_the_fingerprint():
    changed = [replace(RULES, **{f.name: getattr(RULES, f.name) + 1}) for f in fields(RULES)]
    assert len({config.fingerprint for config in [RULES, *changed]}) == len(changed) + 1


runs = st.tuples(st.sampled_from(["#", "#", ".", ".", "a", "ab."]), st.integers(1, 45))
traces = st.builds(
    trace_of,
    st.lists(runs, min_size=1, max_size=6).map(lambda parts: "".join(m * n for m, n in parts)),
    st.sampled_from([TEXT, "Go.", "See you there. Thanks.", "明日また連絡します。"]),
    st.booleans(),
    st.none() | st.tuples(st.integers(0, 90), st.sampled_from([1e-4, 0.004, 0.06, 0.5])),
)
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def take_of(trace, mode):
    frames = tuple(
        Frame((code,), silent, -20) for code, silent in zip(trace.ids, trace.silent, strict=True)
    )
    draws = tuple(StepStatistics(False, 0, 0, chance, 1) for chance in trace.stop_probability)
    origin = Origin(Request(trace.text, postprocess=mode), "", "", "", "", frozenset(), RULES, ())
    audio = np.random.default_rng(0).random(len(frames) * 1920, np.float32)
    return Take(origin, audio, frames, draws, trace.ended, Timing(1, 1))


@seeded
@given(traces)
def test_the_modes_are_prefixes_of_one_another_and_off_has_no_verdict(trace):
    trim, report, off = (take_of(trace, mode) for mode in ("trim", "report", "off"))
    kept, whole = trim.heard(), report.heard()
    assert 0 < len(kept) == trim.verdict.keep_frames * 1920 <= len(whole)
    assert np.array_equal(off.heard(), off.audio)
    assert np.array_equal(whole, off.audio[: len(whole)])
    unfaded = len(kept) - 120  # the noise that stands in for speech always ends loud
    assert np.array_equal(kept[:unfaded], whole[:unfaded])
    assert kept[-1] == 0
    assert report.verdict == trim.verdict
    assert off.verdict is None


@seeded
@given(traces)
def test_a_clean_take_is_whole_and_finished_and_speech_is_cut_only_from_plenty(trace):
    verdict = judge(trace, RULES)
    seen, keep = verdict.evidence, verdict.keep_frames
    if verdict.rule == "clean":
        assert (keep, trace.ended, verdict.suspect) == (len(trace.ids), True, False)
    assert (verdict.removes is not None) == (keep < seen.frames)
    assert seen.voiced(keep) <= 1 or seen.pace(keep) >= RULES.trusted_pace


@seeded
@given(traces)
def test_frames_past_a_guard_change_nothing(trace):
    verdict = judge(trace, RULES)
    stopped = replace(verdict.evidence.trace, stop_probability=trace.stop_probability)
    assert judge(stopped, RULES).as_json() == verdict.as_json()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"ended": None}, 'lacks "ended"'),
        ({"codes": None, "ended": None, "text": 1}, 'lacks "codes" and "ended". Its "text" must'),
        ({"text": "a\ud800"}, '"text" must be'),
        ({"frame_ms": math.nan}, '"frame_ms" must be'),
        ({"codes": [[1], [True]]}, '"codes" must be'),
        ({"silent": [0]}, '2 frames of "codes" but 1 of "silent"'),
        ({"text": " "}, '"text" must be'),
        ({"frame_ms": 0.08}, '"frame_ms" must be'),
        ({"codes": [1, 2]}, '"codes" must be'),
        ({"silent": ["no", "no"]}, '"silent" must be'),
        ({"ended": "cap"}, '"ended" must be'),
        ({"stop_probability": [None, math.nan]}, '"stop_probability" must be'),
        ({"stop_probability": [0] * 4}, "for 2 frames"),
    ],
)
def test_a_bad_trace_names_its_fault(change, complaint):
    line = {"text": "No", "frame_ms": 80, "codes": [[1], [2]], "silent": [0, 0], "ended": True}
    with pytest.raises(StudioError, match=complaint):
        parse_trace(json.dumps(line | change))


def test_a_trace_may_have_nulls_numeric_flags_and_ragged_frames():
    line = {"frame_ms": 80, "codes": [[1.0], [2, None]], "silent": [0, 1.0], "ended": 1}
    optional = {"text": None, "terminal": None, "stop_probability": None, "other": "ignored"}
    assert parse_trace(json.dumps(line | optional)) == Trace("", 80, (1, 2), (False, True), True)
