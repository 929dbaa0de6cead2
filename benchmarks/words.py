"""This benchmark plants faults in good speech, and counts those that the word check catches.

    python -m benchmarks.words FOLDER [--half fit|held-out] [--seed N] [--starts | --cost MODEL]

FOLDER has a manifest.tsv with the columns file, language and text. Its first, third and later odd
rows are the half to fit on. A seed gives each fault a random place and length. `--starts` compares
the word starts of the English clips with those of wav2vec2 instead, and `--cost` compares the
check's CPU time with that of a take by MODEL.
"""

from __future__ import annotations

import argparse
import csv
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import soxr

from studio import Studio
from studio.audio import FRAME_MS, FRAME_SAMPLES, SAMPLE_RATE, Samples, samples_in
from studio.audio.files import read_audio
from studio.audio.levels import sounding_samples, window_levels_dbfs
from studio.evaluation.bench import Bench
from studio.postprocess.resolver import Verdict, judge
from studio.postprocess.trace import Trace
from studio.postprocess.words import Word
from studio.take import Frame
from studio.text.codes import CODES

HALVES = {"all": slice(None), "fit": slice(0, None, 2), "held-out": slice(1, None, 2)}
STATUS_OF = {
    "extra words": "extra",
    "echo": "extra",
    "skip": "missing",
    "cut short": "missing",
    "repeat": "repeated",
}
_JUDGE = "facebook/wav2vec2-base-960h"
_JUDGE_RATE = 16_000
_JUDGE_STEP_MS = 20
_TIMED_FRAMES = 63
_NEAR_MS = 500  # a fault is placed rightly if it is reported this near to where it was planted


@dataclass(frozen=True, eq=False)
class Case:
    """A case is a clip with its text, and with one fault or none."""

    name: str
    language: str
    text: str
    audio: Samples
    fault: str = "none"
    span: tuple[int, int] = (0, 0)  # the samples in which the fault lies


def read_cases(folder: Path) -> list[Case]:
    """Read the good clips that a folder's manifest lists."""
    with (folder / "manifest.tsv").open(encoding="utf-8", newline="") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        Case(
            row["file"],
            CODES[row["language"].lower()],
            row["text"],
            read_audio(folder / row["file"], 600),
        )
        for row in rows
    ]


def planted(good: Sequence[Case], seed: int | None = None) -> Iterator[Case]:
    """Yield each good case, and then five copies with a fault each."""
    for number, case in enumerate(good):
        others = [*good[number + 1 :], *good[:number]]
        random = None if seed is None else Random(f"{seed} {case.name}")
        yield case
        yield from _faults(case, (random.choice(others) if random else others[0]).audio, random)


def _faults(case: Case, other: Samples, random: Random | None) -> Iterator[Case]:
    def amount(usual: float, least: float, most: float) -> float:
        return random.uniform(least, most) if random else usual

    def faulty(fault: str, before: Samples, added: Samples, after: Samples) -> Case:
        span = len(before), len(before) + len(added)
        joined = np.concatenate([before, added, after])
        return Case(case.name, case.language, case.text, joined, fault, span)

    def stretch(start: float, share: float) -> tuple[int, int]:
        return int(start * len(audio)), int((start + share) * len(audio))

    audio = case.audio
    nothing = audio[:0]
    other = other[slice(*sounding_samples(other))]
    gap = samples_in(amount(140, 40, 600))
    extra = np.pad(other[: samples_in(amount(2000, 800, 3000))], (gap, 0))
    yield faulty("extra words", audio, extra, nothing)
    yield faulty("echo", nothing, other[-samples_in(amount(1500, 700, 2500)) :], audio)
    start, stop = stretch(amount(0.3, 0.1, 0.5), amount(0.35, 0.15, 0.4))
    yield faulty("skip", audio[:start], nothing, audio[stop:])
    yield faulty("cut short", audio[: int(amount(0.65, 0.5, 0.8) * len(audio))], nothing, nothing)
    start, stop = stretch(amount(0.25, 0.05, 0.5), amount(0.4, 0.15, 0.45))
    yield faulty("repeat", audio[:stop], audio[start:stop], audio[stop:])


def verdict_on(studio: Studio, case: Case) -> Verdict:
    """Judge a case as a take that ended, whose frames are silent by their level alone."""
    audio = np.pad(case.audio, (0, -len(case.audio) % FRAME_SAMPLES))
    levels = window_levels_dbfs(audio, FRAME_SAMPLES).tolist()
    silent = tuple(Frame((0,), False, level).silent for level in levels)
    (words,) = studio.hear([audio], [case.text], case.language)
    trace = Trace(case.text, FRAME_MS, tuple(range(len(levels))), silent, True, words=words)
    return judge(trace, studio.rules)


def outcomes(case: Case, verdict: Verdict) -> dict[str, bool]:
    """Say what the verdict made of a case."""
    words = verdict.evidence.trace.words or ()
    is_cut = verdict.rule == "extra_speech"
    found = {"flagged": verdict.suspect or is_cut}
    if case.fault != "none":
        start, end = (samples * 1000 / SAMPLE_RATE for samples in case.span)
        earliest = 2 * start - end if case.fault == "repeat" else start  # either copy will do
        next_starts = [*(word.start_ms for word in words[1:]), np.inf]
        found["named and placed"] = any(
            word.status == STATUS_OF[case.fault]
            and word.start_ms <= end + _NEAR_MS
            and next_start >= earliest - _NEAR_MS
            for word, next_start in zip(words, next_starts, strict=True)
        )
    if case.fault == "extra words":
        speech_end = sounding_samples(case.audio[: case.span[0]])[1]
        lost = speech_end - verdict.keep_frames * FRAME_SAMPLES
        found["cut"] = is_cut
        found["cut into the text"] = is_cut and lost > FRAME_SAMPLES
    return found


def count_faults(studio: Studio, cases: Sequence[Case]) -> None:
    """Print each case that went wrong, and then the totals for each kind of fault."""
    totals = {fault: Counter[str]() for fault in ("none", *STATUS_OF)}
    seconds = dict.fromkeys(totals, 0.0)
    verdict_on(studio, cases[0])  # this loads Whisper, outside the timing
    for case in cases:
        started = time.process_time()
        verdict = verdict_on(studio, case)
        seconds[case.fault] += time.process_time() - started
        found = outcomes(case, verdict)
        totals[case.fault].update({**found, "cases": 1, "samples": len(case.audio)})
        if found["flagged"] == (case.fault == "none") or not found.get("named and placed", True):
            print(f"{case.name}, {case.fault}: {verdict.sentence()}", flush=True)
    for fault, total in totals.items():
        cost = seconds[fault] / (total.pop("samples") / SAMPLE_RATE)
        counts = ", ".join(f"{name} {int(count)}" for name, count in total.items())
        print(f"{fault}: {counts}; {cost:.2f} s of CPU time for each second of audio")


@cache
def _judge() -> tuple[Any, Any]:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModelForCTC.from_pretrained(_JUDGE)
    return transformers.AutoProcessor.from_pretrained(_JUDGE), model.requires_grad_(False)


def judged_starts_ms(audio: Samples, words: Sequence[Word]) -> list[int]:
    """Return the start of each English word by wav2vec2, with a CTC forced alignment."""
    processor, model = _judge()
    samples = soxr.resample(audio, SAMPLE_RATE, _JUDGE_RATE)
    inputs = processor(samples, sampling_rate=_JUDGE_RATE, return_tensors="pt")
    scores = model(**inputs).logits[0].log_softmax(1).numpy()
    vocabulary = processor.tokenizer.get_vocab()
    spelled = [[vocabulary[c] for c in f"{w.text.upper()}|" if c in vocabulary] for w in words]
    states = np.full(2 * sum(map(len, spelled)) + 1, processor.tokenizer.pad_token_id)
    states[1::2] = np.concatenate(spelled)
    path = _viterbi(scores[:, states], may_skip=states != np.roll(states, 2))
    firsts = 2 * np.cumsum([0, *map(len, spelled[:-1])]) + 1
    return (np.searchsorted(path, firsts) * _JUDGE_STEP_MS).tolist()


def _viterbi(scores: np.ndarray, may_skip: np.ndarray) -> list[int]:
    best = np.where(np.arange(scores.shape[1]) < 2, scores[0], -np.inf)
    moves = []
    for row in scores[1:]:
        padded = np.pad(best, (2, 0), constant_values=-np.inf)
        choices = np.stack([best, padded[1:-1], np.where(may_skip, padded[:-2], -np.inf)])
        moves.append(choices.argmax(axis=0))
        best = choices.max(axis=0) + row
    path = [len(best) - 2 + int(best[-2:].argmax())]
    for move in reversed(moves):
        path.append(path[-1] - int(move[path[-1]]))
    return path[::-1]


def measure_starts(studio: Studio, cases: Sequence[Case]) -> None:
    """Print how far the word starts lie from wav2vec2's."""
    errors = []
    for case in cases:
        words = [w for w in studio.hear([case.audio], [case.text], "en")[0] if w.is_asked_for]
        starts = judged_starts_ms(case.audio, words)
        errors += [word.start_ms - start for word, start in zip(words, starts, strict=True)]
    median, most = np.percentile(np.abs(errors), [50, 90])
    print(
        f"{len(errors)} word starts: median error {median:.0f} ms, 90th percentile {most:.0f} ms, "
        f"median offset {np.median(errors):+.0f} ms"
    )


def measure_cost(model: str, cases: Sequence[Case]) -> None:
    """Print the check's CPU time on good clips, as a share of that of takes which are as long."""
    bench = Bench(model, None)
    studio = bench.studio
    take = [bench.request(_TIMED_FRAMES)]
    studio.speak_all(take)
    per_sample = _cpu_seconds(partial(studio.speak_all, take)) / _TIMED_FRAMES / FRAME_SAMPLES
    first, *checks = (_cpu_seconds(partial(verdict_on, studio, c)) for c in [cases[0], *cases])
    takes = np.array([per_sample * len(case.audio) for case in cases])
    print(
        f"A frame: {per_sample * FRAME_SAMPLES * 1000:.0f} ms. Loading Whisper: "
        f"{first - checks[0]:.1f} s. The check adds {sum(checks) / takes.sum():.0%} in all, "
        f"and {max(checks / takes):.0%} at most."
    )


def _cpu_seconds(call: Callable[[], object]) -> float:
    started = time.process_time()
    call()
    return time.process_time() - started


def main() -> None:
    """Run the benchmark that the command line asks for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=HALVES, default="all")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--starts", action="store_true")
    parser.add_argument("--cost", metavar="MODEL")
    options = parser.parse_args()
    cases = read_cases(options.folder)
    if options.cost:
        measure_cost(options.cost, cases[HALVES[options.half]])
        return
    if options.starts:
        measure_starts(Studio(), [c for c in cases[HALVES[options.half]] if c.language == "en"])
        return
    studio = Studio()
    for half in ("fit", "held-out") if options.half == "all" else (options.half,):
        print(f"The {half} half")
        count_faults(studio, list(planted(cases[HALVES[half]], options.seed)))


if __name__ == "__main__":
    main()
