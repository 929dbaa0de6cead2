"""The speech service turns a caller's request into encoded audio, however that is delivered."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from studio.audio import SAMPLE_RATE
from studio.audio.encoding import ENCODINGS, open_encoder
from studio.audio.tempo import Tempo
from studio.core import Studio
from studio.library.voices import Voices
from studio.pipeline.checking import wants_check
from studio.pipeline.listening import Listener, say_as_written, say_streamed, say_whole
from studio.pipeline.plan import make_plan
from studio.pipeline.script import Script
from studio.progress import Progress
from studio.resolve.requests import ChosenModel
from studio.server.api.bodies import Speech
from studio.server.api.report import Json, Report, Reports
from studio.server.api.voice_resolver import VoiceResolver
from studio.text.feed import TextFeed

Output = BinaryIO | Callable[[bytes], object]  # a file, or what takes each piece of a stream


class SpeechService:
    """The service speaks for the API. A stream gets no byte before its first sound."""

    def __init__(self, studio: Studio, voices: Voices) -> None:
        self._studio = studio
        self.resolver = VoiceResolver(studio, voices)
        self.reports = Reports()

    def speak(
        self,
        body: Speech,
        report: Report,
        to: Output,
        progress: Progress,
        on_audio_end: Callable[[], None] = lambda: None,
    ) -> None:
        """Speak the body's text: whole into a file, or else as a stream that is then checked."""
        voice, options, report.notes = self.resolver.resolve(body)
        script = replace(Script.solo(body.input, voice, options), check=wants_check(body.check))
        plan = make_plan(self._studio, script, progress)
        say = say_streamed if callable(to) else say_whole
        with self._listener(body, report, plan.model, to, on_audio_end=on_audio_end) as listener:
            say(self._studio, plan, listener, progress)

    def speak_as_written(
        self,
        body: Speech,
        feed: TextFeed,
        report: Report,
        to: Output,
        progress: Progress,
        on_part: Callable[[Json], None],
    ) -> None:
        """Speak a text as it arrives, and pass each part's verdict to `on_part`."""
        asked, options, report.notes = self.resolver.resolve(body)
        resolve = partial(self._studio.resolve_voice, asked, options, progress=progress)
        voice = self._studio.with_model(options, asked.kind, resolve, progress)
        with self._listener(body, report, voice.model, to, on_part) as listener:
            say_as_written(self._studio, voice, feed, listener, progress, body.check)

    @contextmanager
    def _listener(
        self,
        body: Speech,
        report: Report,
        model: ChosenModel,
        to: Output,
        on_part: Callable[[Json], None] = lambda _: None,
        on_audio_end: Callable[[], None] = lambda: None,
    ) -> Iterator[Listener]:
        report.model = model.name
        report.notes += filter(None, [*self._studio.device_notes, model.stand_in])
        encoder = open_encoder(to, ENCODINGS[body.response_format.upper()])
        with ExitStack() as audio:
            audio.enter_context(encoder)
            tempo = Tempo(body.speed, encoder.add)

            def end_audio() -> None:
                tempo.finish()
                audio.close()
                report.seconds = round(encoder.samples / SAMPLE_RATE, 3)
                report.status = "checking"
                on_audio_end()

            yield Listener(
                tempo.add,
                lambda *part: on_part(report.add(*part)),
                report.note,
                end_audio,
                report.revise,
            )
        report.status = "done"
