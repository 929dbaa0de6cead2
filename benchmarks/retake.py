"""This measures a retake's seam and its time: python -m benchmarks.retake [--model M]

The seam is measured on `mini`. The time is measured on `--model`, whose weights may be random.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from statistics import median

import typer

from benchmarks.scoring import SENTENCES, transcribe, word_error_rate
from studio import Clone, Request, Studio, check_takes
from studio.engine.job import Prefix
from studio.pipeline.retake import plan_retake
from studio.progress import ignore_progress
from studio.resolve.examples import EXAMPLE_VOICES
from studio.resolve.parents import with_prefix
from studio.take import Parent, Take
from studio.text.wer import normalise

_ENDINGS = (
    "and then we went home.",
    "but nobody was there.",
    "for a long time.",
    "so we had to wait.",
    "when it is raining.",
)
_TIMED_FRAMES = 100
_TIMED_RUNS = 3


def parents_for(studio: Studio) -> list[Take]:
    """Speak and check each sentence, in the example voices by turns."""
    requests = [
        Request(text, Clone(EXAMPLE_VOICES[number % 2].clip), "english", seed=number)
        for number, text in enumerate(SENTENCES)
    ]
    return check_takes(studio, studio.speak_all(requests))


def case_of(number: int, is_changed: bool) -> tuple[int, str]:
    """Return the word from which a sentence is retaken, and the retake's text."""
    words = SENTENCES[number].split()
    from_word = 2 + number % (len(words) - 1)
    rest = [_ENDINGS[number % len(_ENDINGS)]] if is_changed else words[from_word - 1 :]
    return from_word, " ".join([*words[: from_word - 1], *rest])


def fault_at_seam(text: str, transcript: str, from_word: int) -> str | None:
    """Say how a transcript differs from the text at the two words around a seam, if it does."""
    seam = len(normalise(" ".join(text.split()[: from_word - 1]), "en"))
    matcher = SequenceMatcher(None, normalise(text, "en"), normalise(transcript, "en"), False)
    for tag, start, end, heard_start, heard_end in matcher.get_opcodes():
        touches = abs(start - seam) <= 1 if tag == "insert" else start <= seam <= end
        if tag != "equal" and touches:
            surplus = (heard_end - heard_start) - (end - start)
            return "added" if surplus > 0 else "lost" if surplus < 0 else "misheard"
    return None


def print_row(name: str, takes: Sequence[Take], from_words: Sequence[int]) -> None:
    """Print how many of these takes have each kind of fault at the seam, and their WER."""
    texts = [take.request.text for take in takes]
    heard = transcribe([take.heard("report") for take in takes])
    faults = list(map(fault_at_seam, texts, heard, from_words))
    counts = [str(faults.count(kind)) for kind in ("lost", "added", "misheard")]
    print("|", " | ".join([name, *counts, f"{word_error_rate(texts, heard):.1%}"]), "|", flush=True)


def _print_seams() -> None:
    studio = Studio("mini")
    parents = parents_for(studio)
    print(f"| Of {len(parents)} | Lost | Added | Misheard | WER |\n" + "|---" * 5 + "|")
    for is_changed in (False, True):
        cases = [case_of(number, is_changed) for number in range(len(parents))]
        from_words = [from_word for from_word, _ in cases]
        requests = [
            plan_retake(studio, parent, word, None, text, 1000 + n, ignore_progress).request
            for n, (parent, (word, text)) in enumerate(zip(parents, cases, strict=True))
        ]
        takes = [studio.generate([request])[0] for request in requests]
        name = "changed text" if is_changed else "new seed"
        print_row(f"Retake, {name}", takes, from_words)
        print_row(f"Whole take, {name}", studio.speak_all([t.request for t in takes]), from_words)


def _print_times(model: str) -> None:
    studio = Studio(model)
    request = Request(" ".join(SENTENCES[:2]), seed=1, postprocess="off", max_frames=_TIMED_FRAMES)
    (whole,) = studio.resolve_all([replace(request, hold_stop_ms=80 * _TIMED_FRAMES)])
    (parent,) = studio.generate([whole])
    seconds: dict[int, list[float]] = {kept: [] for kept in (0, 25, 50, 75, 90)}
    for _ in range(_TIMED_RUNS):
        for kept, runs in seconds.items():
            resolved = with_prefix(whole, Prefix.of(parent, Parent(None, 1, kept)))
            started = time.process_time()
            studio.generate([resolved.changed(seed=2)])
            runs.append(time.process_time() - started)
    for kept, runs in seconds.items():
        share = median(runs) / median(seconds[0])
        print(f"{kept} of {_TIMED_FRAMES} frames kept: {share:.0%} of a whole take's CPU time")


def main(model: str = "mini", seams: bool = True) -> None:
    """Print what Whisper hears at the seams of retakes, and their time against whole takes."""
    if seams:
        _print_seams()
    _print_times(model)


if __name__ == "__main__":
    typer.run(main)
