"""This module times a model on this machine, through the same calls that the page makes."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

import psutil

from studio.audio import FRAME_MS
from studio.core import Studio
from studio.progress import Progress, ignore_progress
from studio.request import Precision, Request, Voice
from studio.resolve.examples import SENTENCE, stock_voice
from studio.take import Timing


def speed_words(ms_per_frame: float) -> str:
    """State a speed against real time, and as the RTF: generation time over audio time."""
    rtf = ms_per_frame / FRAME_MS
    return f"{1 / rtf:.1f}x real time, RTF {rtf:.3f}"


class Bench:
    """A bench loads a model, times its takes, and tracks the process's peak memory."""

    def __init__(
        self,
        model: str | None,
        precision: Precision | None,
        progress: Progress = ignore_progress,
        device: str = "auto",
    ) -> None:
        self._progress = progress
        self._process = psutil.Process()
        self.peak_bytes = 0
        started = time.perf_counter()
        self.studio = Studio(model, precision, device=device)
        self.studio.load(self._watch)
        self.ready_seconds = time.perf_counter() - started

    def _watch(self, step: str, share: float | None) -> None:
        self.peak_bytes = max(self.peak_bytes, self._process.memory_info().rss)
        self._progress(step, share)

    def request(self, frames: int, text: str = SENTENCE, voice: Voice | None = None) -> Request:
        """Build a request with EOS held back, so it has this length whatever the weights."""
        voice = voice or stock_voice(self.studio.describe()[1])
        held = {"max_frames": frames, "hold_stop_ms": frames * FRAME_MS}
        return Request(text, voice, seed=0, postprocess="off", **held)  # type: ignore[arg-type]

    def time(self, requests: Sequence[Request], runs: int = 3) -> Timing:
        """Warm up the voice and the kernels, and return the batch's median timing."""
        self.studio.speak_all([replace(request, max_frames=3) for request in requests], self._watch)
        timings = [self.studio.speak_all(requests, self._watch)[-1].timing for _ in range(runs)]
        return Timing(
            median(t.first_audio_ms for t in timings), median(t.ms_per_frame for t in timings)
        )

    def report(self, frames: int) -> Iterator[str]:
        """Measure one take and two batches of four, and yield the lines of `onset bench`."""
        request = self.request(frames)
        one = self.time([request])
        masks = [replace(request, mask_frames=masked) for masked in range(4)]
        seeds = [replace(request, seed=seed) for seed in range(4)]
        arms, apart = (self.time(four).ms_per_frame / one.ms_per_frame for four in (masks, seeds))
        openings = self.studio.speak_all([replace(arm, max_frames=3) for arm in masks])
        different = len({take.trace.ids for take in openings})
        yield f"{self.studio.running}; takes of {frames} frames"
        each = one.ms_per_frame
        figures = {
            "Start to ready": f"{self.ready_seconds:.1f} s",
            "First audio": f"{one.first_audio_ms:,.0f} ms",
            "One take": f"{each:,.1f} ms a frame, {speed_words(each)}",
            "Four mask settings": f"{arms:.1f}x the time of one take; different takes: {different}",
            "Four seeds": f"{apart:.1f}x",
            "Peak main memory": f"{self.peak_bytes / 1e9:.1f} GB",
        }
        yield from (f"{name:<20}{figure}" for name, figure in figures.items())
