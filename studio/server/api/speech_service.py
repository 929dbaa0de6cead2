"""From a caller's request to encoded speech, whichever way it is delivered."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

from studio.audio import SAMPLE_RATE
from studio.audio.encoding import ENCODINGS, open_encoder
from studio.audio.tempo import Tempo
from studio.core import Studio
from studio.library.voices import Voices
from studio.pipeline.narration import Listener, Narration
from studio.progress import Progress
from studio.server.api.bodies import Speech
from studio.server.api.report import Json, Report, Reports
from studio.server.api.voice_resolver import VoiceResolver


class SpeechService:
    def __init__(self, studio: Studio, voices: Voices) -> None:
        self._studio, self.resolver, self.reports = studio, VoiceResolver(studio, voices), Reports()

    @contextmanager
    def narrating(
        self,
        body: Speech,
        report: Report,
        to: BinaryIO | Callable[[bytes], object],
        progress: Progress,
        on_part: Callable[[Json], None] = lambda _: None,
    ) -> Iterator[Narration]:
        """A stream is given nothing before its first sound, so an error can still be its answer."""
        like, report.notes = self.resolver.request(body)
        report.model = self._studio.prepare([replace(like, preprocess=False)], progress)[0].name
        report.notes += self._studio.device_notes
        with open_encoder(to, ENCODINGS[body.response_format.upper()]) as encoder:
            tempo = Tempo(body.speed, encoder.add)
            listener = Listener(tempo.add, lambda *part: on_part(report.add(*part)), report.note)
            with Narration(self._studio, like, listener, progress) as narration:
                yield narration
            tempo.finish()
        report.seconds, report.status = round(encoder.samples / SAMPLE_RATE, 3), "done"
