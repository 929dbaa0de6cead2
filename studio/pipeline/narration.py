"""One voice reading to a listener, of whom nothing is kept: live, or once all of it is judged."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np

from studio.audio import FRAME_MS, SAMPLE_RATE, Samples, samples_in
from studio.audio.encoding import encode_exactly
from studio.audio.levels import sounding_samples
from studio.errors import StudioError
from studio.library.library import Library
from studio.model.catalog import MINI
from studio.paths import write_or_explain
from studio.pipeline.joining import joined
from studio.pipeline.plan import NO_WORDS, is_one_take, lay_out
from studio.pipeline.reader import Reader, designed_clone, part_seed
from studio.pipeline.script import Script
from studio.pipeline.stream_trimmer import StreamTrimmer
from studio.progress import Progress, ignore_progress
from studio.request import Design, Request
from studio.resolve.stand_in import require_english
from studio.take import Take, Update
from studio.text.checks import MAX_TEXT_CHARACTERS, has_words
from studio.text.chunks import Chunk, finished_sentences, spoken_text
from studio.text.codes import CODES, language_name
from studio.text.feed import NO_MORE_TEXT, TEXT_WAIT_SECONDS, TextFeed
from studio.text.layout import pause_after

if TYPE_CHECKING:
    from studio.core import Studio

_SHORTEST_SAMPLE_MS = 1_000  # of speech, from which a designed voice is cloned
_WORDLESS_MS = 250
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Listener:
    hear: Callable[[Samples], None]
    # A finished take, and how many ms beyond its cut had been heard by then.
    learn: Callable[[Take, float], None] = lambda *_: None
    note: Callable[[str], None] = lambda _: None


class Narration(ExitStack):
    """A context manager. `like` gives the voice and the settings, and its text is not used."""

    def __init__(
        self,
        studio: Studio,
        like: Request,
        listener: Listener,
        progress: Progress = ignore_progress,
    ) -> None:
        super().__init__()
        self._studio, self._like, self._listener, self._progress = studio, like, listener, progress
        self._stand_in = studio.fallback_note(like.model, like.voice_kind)
        if self._stand_in:  # the voice must not change if the hub comes back in mid-speech
            self._like = replace(like, model=MINI)
            self._note(self._stand_in)
        self._spoken, self._pause_due_ms = 0, 0
        self._quiet = 0  # the samples heard since the last sound
        self._was_given_text = False
        self._last: Take | None = None

    def say_whole(self, text: str) -> None:
        """As `onset say` would: in batches and with retries, so nothing is heard until the end."""
        if not self._has_speech(text):
            self.say(text)
            return
        require_english(text, self._like.language, self._stand_in)
        script = Script.of(request := replace(self._like, text=text))
        if is_one_take(self._studio, script):
            take = self._studio.speak(request, self._progress)
            self._listener.hear(take.heard())
            self._tell_of(take, 0)
            return
        library = Library(self._scratch())
        reading = Reader(self._studio, library).read(script, self._progress)
        self._note(*reading.notes)
        for _, take, audio in joined(reading, library.takes, "Joining the parts", self._progress):
            self._listener.hear(audio)
            self._tell_of(take, 0)

    def say(self, text: str, last: bool = True) -> None:
        """Heard as it is generated, a part at a time. Unless it is the `last`, more will follow."""
        if has_words(text):
            require_english(text, self._like.language, self._stand_in)
            layout, notes = lay_out(self._studio, Script.of(replace(self._like, text=text)))
            self._note(*notes)
            for index, (chunk, pause_ms) in enumerate(layout.chunks):
                self._pause(pause_ms if index else layout.marks_ms.get(0, self._pause_due_ms))
                self._speak(chunk, last and index == len(layout.chunks) - 1)
            self._pause(layout.marks_ms.get(len(layout.chunks), 0))
        self._was_given_text |= bool(text.strip())
        if last and not self._spoken:
            if not self._was_given_text:
                raise StudioError(NO_WORDS)
            # Chat clients split a reply into sentences, and send on a "..." or an emoji.
            self._note("The text has no words, so this is a short silence.")
            self._pause(_WORDLESS_MS)

    def _has_speech(self, text: str) -> bool:
        """An emoji or a pause mark can hold letters, and still leave nothing to say."""
        if not has_words(text) or len(text) > MAX_TEXT_CHARACTERS:
            return has_words(text)
        return bool(lay_out(self._studio, Script.of(replace(self._like, text=text)))[0].chunks)

    def say_as_written(self, feed: TextFeed) -> None:
        """Each sentence once it is complete or, in the `fed` layout, each word."""
        fed, unspoken = self._like.text_layout == "fed", ""
        language = CODES.get(language_name(self._like.language))
        while True:
            self._wait_for(feed, len(unspoken))
            text, closed = feed.read()
            if fed and has_words(text):
                opening = replace(self._like, text=feed.take(len(text)))
                self._stream(lambda *told: self._studio.speak_as_written(opening, feed, *told))  # noqa: B023
                return
            if closed:
                self.say(text)
                return
            ready = 0 if fed else finished_sentences(text, language)
            self.say(feed.take(ready), last=False)
            unspoken = text[ready:]

    def _wait_for(self, feed: TextFeed, seen: int) -> None:
        deadline = time.monotonic() + TEXT_WAIT_SECONDS
        while not feed.wait(seen, _POLL_SECONDS):
            self._progress("Waiting for text", None)
            if time.monotonic() > deadline:
                raise StudioError(NO_MORE_TEXT)

    def _speak(self, chunk: Chunk, last: bool) -> None:
        self._fix_a_designed_voice()
        text, like = spoken_text(chunk), self._like
        alone = last and not self._spoken
        request = replace(
            like,
            text=text,
            seed=like.seed if alone else part_seed(like.seed, text, self._spoken + 1),
            terminal=last or chunk[-1].terminal,
            preprocess=False,
        )
        self._stream(lambda *told: self._studio.speak_all([request], *told)[0])
        self._pause_due_ms = pause_after(chunk[-1])

    def _stream(self, speak: Callable[[Progress, Callable[[Update], None]], Take]) -> None:
        trimmer = StreamTrimmer(
            self._like.postprocess == "trim", self._studio.rules, self._spoken > 0
        )
        take = speak(self._progress, lambda update: self._listener.hear(trimmer.add(update)))
        heard = take.heard()
        self._quiet = 0 if trimmer.past_cut_ms else len(heard) - sounding_samples(heard)[1]
        self._spoken, self._last = self._spoken + 1, take
        self._tell_of(take, trimmer.past_cut_ms)

    def _pause(self, milliseconds: int) -> None:
        while (missing := samples_in(milliseconds) - self._quiet) > 0:
            self._listener.hear(np.zeros(min(missing, SAMPLE_RATE), np.float32))
            self._quiet += min(missing, SAMPLE_RATE)

    def _fix_a_designed_voice(self) -> None:
        """It would be another voice in each part, so the first good one is cloned for the rest."""
        take = self._last
        if not (take and isinstance(self._like.voice, Design)) or take.judgement.suspect:
            return
        if take.judgement.evidence.voiced() * FRAME_MS >= _SHORTEST_SAMPLE_MS:
            audio, file = take.heard("trim"), self._scratch() / "voice.wav"
            write_or_explain(file, encode_exactly(audio, synthetic=True))
            voice = designed_clone(file, take.request.text, len(audio))
            model = self._studio.cloning_model(take.request.model)
            self._like = replace(self._like, voice=voice, model=model)

    def _scratch(self) -> Path:
        return Path(self.enter_context(TemporaryDirectory(prefix="onset-")))

    def _tell_of(self, take: Take, past_cut_ms: float) -> None:
        self._note(take.origin.about, *take.origin.notes)
        self._listener.learn(take, past_cut_ms)

    def _note(self, *notes: str) -> None:
        for note in filter(None, notes):
            self._listener.note(note)
