"""This prints one process's figures for `benchmarks.against`, from the documented API alone."""

from __future__ import annotations

import json
import resource
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

_CLIP = Path(__file__).resolve().parent.parent / "assets" / "voices" / "example-woman.wav"
_SENTENCE = "The morning train was late again, so we walked along the river."
_FRAMES = 63


def main(folder: str, load_only: bool) -> dict[str, float]:
    """Load the model, and time each kind of request."""
    started = time.perf_counter()
    import numpy as np
    import soundfile

    from studio import Clone, Request, Studio

    studio = Studio(folder)
    studio.load()
    figures = {"From start to ready, s": time.perf_counter() - started}
    if load_only:
        return figures

    def first_audio_ms(request: Request) -> float:
        brief = replace(request, max_frames=1)
        return median(studio.speak(brief).timing.first_audio_ms for _ in range(3))

    def ms_per_frame(rows: int) -> float:
        takes = studio.speak_all([replace(one, seed=seed) for seed in range(rows)])
        return takes[-1].timing.ms_per_frame

    held = {"max_frames": _FRAMES, "hold_stop_ms": 80 * _FRAMES, "postprocess": "off"}
    one = Request(_SENTENCE, Clone(_CLIP), seed=0, **held)  # type: ignore[arg-type]
    figures["First audio by x-vector, ms"] = first_audio_ms(one)
    figures["One take, ms a frame"] = alone = ms_per_frame(1)
    figures["Peak memory for that, GB"] = _peak_gigabytes()
    figures["Four takes, against one"] = ms_per_frame(4) / alone
    figures["Sixteen takes, against one"] = ms_per_frame(16) / alone
    with TemporaryDirectory() as scratch:
        samples, rate = soundfile.read(_CLIP)
        soundfile.write(clip := Path(scratch, "long.wav"), np.resize(samples, 15 * rate), rate)
        voice = Clone(clip, " ".join([_SENTENCE] * 4), raw=True)
        started = time.perf_counter()
        studio.speak(replace(one, voice=voice, max_frames=1))
        figures["First audio from a new 15 s reference, s"] = time.perf_counter() - started
        figures["First audio in context after that, ms"] = first_audio_ms(replace(one, voice=voice))
    figures["Peak memory for all these, GB"] = _peak_gigabytes()
    return figures


def _peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1], "--load-only" in sys.argv)))
