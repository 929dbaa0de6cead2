"""One request in a batch: its prompt, its recording, and how much of its text has come."""

from __future__ import annotations

import math
import time
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from studio.audio import FRAME_MS
from studio.engine.job import Job
from studio.engine.prefill import RowState
from studio.engine.sequence_output import SequenceOutput
from studio.errors import StudioError
from studio.postprocess.config import RuleConfig
from studio.take import StepStatistics, Update
from studio.text.feed import NO_MORE_TEXT, TEXT_WAIT_SECONDS
from studio.text.length import expected_length

if TYPE_CHECKING:
    from studio.engine.engine import Engine, PreparedVoice

_CLOSING_IDS = 2  # the end of the text, and the pad after it
_SLOW_PACE = 1.5  # times the usual length of a text


class Row:
    def __init__(
        self, engine: Engine, number: int, job: Job, voice: PreparedVoice, rules: RuleConfig
    ) -> None:
        self._engine, self._job, self._voice = engine, job, voice
        self.request, self.x_vector = job.request, voice.x_vector
        origin, stop_id = engine.origin(job, rules), engine.config.ids.stop
        self._output = SequenceOutput(number, origin, engine.codec, voice.decoder.fork(), stop_id)
        self.prompt = engine.prompt(self.request, voice)
        self.state: RowState | None = None  # until its prompt has been read
        self.fed, self.done, self.has_new_text = 0, False, False
        # How many of the prompt's later ids no further text can change. Under 0, not even it.
        self._settled = -1.0 if job.more else math.inf
        self._seen: tuple[str, bool] | None = None
        self._waiting_since = time.monotonic()
        self._twins: list[Row] = []
        self._is_twin = False

    @property
    def draws(self) -> bool:
        """Whether it still needs frames of its own."""
        return not (self.done or self._is_twin)

    @property
    def ready(self) -> bool:
        return self.draws and self._settled >= (self.fed + 1 if self.state else 0)

    @property
    def expected_bytes(self) -> int:
        """The memory that it will take if it is spoken slowly."""
        frames = int(_SLOW_PACE * expected_length(self.request.text).read_ms / FRAME_MS)
        frames = min(frames, self.request.max_frames or frames)
        return self._engine.runner.row_bytes(len(self.prompt.text), frames)

    @property
    def masks_left(self) -> int:
        return (self.request.mask_frames or 0) - len(self._output.codes)

    def future(self) -> Hashable:
        """Rows that agree in this draw the same frames, once their masks are over."""
        unmasked = replace(self.request, mask_frames=0, extra_mask_ids=())
        return unmasked, id(self.x_vector), tuple(map(tuple, self._output.codes))

    def follow(self, leader: Row) -> None:
        self._is_twin, self.state = True, None
        leader._twins.append(self)

    def with_twins(self, news: Update | StudioError) -> Iterator[tuple[Row, Update | StudioError]]:
        self.done = self.done or isinstance(news, StudioError) or news.finished
        yield self, news
        for twin in self._twins:
            own = news if isinstance(news, StudioError) else twin._output.adopt(news)
            yield from twin.with_twins(own)

    def take_in_text(self) -> None:
        """Looks for more only once the row has run out, since new text means a new loop."""
        if self.ready or self._job.more is None:
            self._waiting_since = time.monotonic()
            return
        if (so_far := self._job.more.read()) == self._seen:
            if time.monotonic() - self._waiting_since > TEXT_WAIT_SECONDS:
                raise StudioError(NO_MORE_TEXT)
            return
        self._seen, self._waiting_since = so_far, time.monotonic()
        self._set_text(so_far[0])
        text, closed = self.request.text.strip(), so_far[1]
        settled = text if closed else self._engine.tokenizer.settled(text)
        self.prompt = self._engine.prompt(self.request, self._voice, settled)
        self._settled = math.inf if closed else len(self.prompt.later_text) - _CLOSING_IDS
        self.has_new_text = True

    def renew_text(self) -> None:
        if self.has_new_text and self.state:
            later_text = self._engine.runner.reader.later_text(self.prompt)
            self.state, self.has_new_text = replace(self.state, later_text=later_text), False

    def rewind(self) -> None:
        """To the last frame that was recorded, whatever has been drawn since."""
        codes = self._output.codes
        self.fed = max(len(codes) - 1, 0)
        self.state = self.state.at(len(self.prompt.text), codes) if self.state and codes else None

    def add(self, codes: list[int], draw: StepStatistics) -> Update | None:
        if self._job.more and self._output.ends_with(codes):
            self._job.more.close()  # so that text which comes too late is refused, and not lost
            self._set_text(self._job.more.read()[0])
        return self._output.add(codes, draw)

    def _set_text(self, more: str) -> None:
        self.request = replace(self.request, text=self._job.request.text + more)
        self._output.origin = replace(self._output.origin, request=self.request)
