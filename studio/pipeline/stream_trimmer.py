"""A stream is trimmed by holding back the audio that a cut could still remove."""

from __future__ import annotations

import numpy as np

from studio.audio import FRAME_MS, FRAME_SAMPLES, SAMPLE_RATE, Samples, samples_in
from studio.audio.levels import FADE_MS, faded_out
from studio.postprocess.config import RuleConfig
from studio.postprocess.holdback import frames_to_send
from studio.take import Update


class StreamTrimmer:
    """The trimmer sends exactly `take.heard()`, unless a cut falls in what it has sent."""

    def __init__(self, trims: bool, rules: RuleConfig, skips_opening: bool = False) -> None:
        """`skips_opening` drops all but the last frame of an opening silence."""
        self._trims = trims
        self._rules = rules
        self._opening = skips_opening
        self._held = np.zeros(0, np.float32)
        self._silent: list[bool] = []
        self._gone = 0
        self.past_cut_ms = 0.0

    def add(self, update: Update) -> Samples:
        """Take an update, and return the audio that can now be sent."""
        self._held = np.concatenate([self._held, update.audio])
        self._silent += update.silent
        if self._opening:
            quiet = [*self._silent, False].index(False)
            self._let_out((quiet - 1) * FRAME_SAMPLES)
            self._opening = all(self._silent)
        if update.take is None:
            return self._let_out(0 if self._opening else self._safe_samples())
        heard = update.take.heard()
        if self._gone <= len(heard):
            return heard[self._gone :]
        ending = faded_out(self._held[: samples_in(FADE_MS)])
        self.past_cut_ms = (self._gone + len(ending) - len(heard)) * 1000 / SAMPLE_RATE
        return ending

    def _safe_samples(self) -> int:
        if not self._trims:
            return len(self._silent) * FRAME_SAMPLES
        frames = frames_to_send(self._silent, FRAME_MS, self._rules)
        return frames * FRAME_SAMPLES - samples_in(FADE_MS)  # it may yet end here, with a fade

    def _let_out(self, up_to: int) -> Samples:
        count = max(up_to - self._gone, 0)
        out, self._held = np.split(self._held, [count])
        self._gone += count
        return out
