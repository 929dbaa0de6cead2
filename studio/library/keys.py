"""A part's key says which stored takes can serve it. Keys are stored, so they must not change.

A key is the `stable_id` of a list: the voice's id, the spoken text, whether that text ends a
sentence, and how many times this voice has said it so far. It holds no position, so editing one
line leaves the others' takes in use. A new option joins the voice's id only when it is set, so
that the keys of existing parts stay as they are.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from studio.library.reading import Part
from studio.request import DEFAULT_FRAME_LIMIT, Blend, Clone, Design, Options, Preset, Voice
from studio.text.names import stable_id


def voice_id(
    voice: Voice, clip_digest: str | None, options: Options, revision: str, own_rules: str | None
) -> str:
    """Return the id of everything but the text and the seed that shapes a resolved voice's sound.

    `own_rules` is the fingerprint of the postprocess constants, if they are not the defaults.
    """
    sound: list[object]
    match voice:
        case Clone():
            sound = [clip_digest, voice.transcript, voice.raw, float(voice.closing_pause_ms)]
        case Blend():
            assert voice.first.audio
            assert voice.second.audio
            digests = [voice.first.audio.digest, voice.second.audio.digest]
            preparation = [[clone.raw, float(clone.closing_pause_ms)] for clone in voice.clones]
            sound = [digests, preparation, voice.weight]
        case Preset():
            sound = [voice.speaker, voice.style]
        case Design():
            sound = [voice.description]
    sampling = options.sampling
    assert sampling is not None
    first = [sampling.temperature, sampling.top_k, sampling.top_p, sampling.repetition_penalty]
    later = [sampling.predictor_temperature, sampling.predictor_top_k, sampling.predictor_top_p]
    limit = options.max_frames or DEFAULT_FRAME_LIMIT
    facts = {
        "voice": [voice.kind, *sound],
        "model": [options.model, revision, options.precision],
        "language": options.language,
        "sampling": [float(value) for value in (*first, *later)],
        "greedy": bool(options.greedy),
        "mask_frames": options.mask_frames,
        "extra_mask_ids": options.extra_mask_ids,
        "text_layout": options.text_layout,
        "postprocess": options.postprocess,
        "max_frames": limit if limit < DEFAULT_FRAME_LIMIT else None,
        "run_on_ms": options.run_on_ms,
        "hold_stop_ms": options.hold_stop_ms,
        "rules": own_rules,
    }
    return stable_id({name: value for name, value in facts.items() if value})


def sampled_voice_id(sample_key: str, revision: str) -> str:
    """Return the id of a voice that these weights clone from a designed voice's sample."""
    return stable_id([sample_key, revision])


def part_keys(parts: Iterable[tuple[Part, str]]) -> list[str]:
    """Return the keys of a reading's parts, which come in order, each with its voice's id."""
    said = Counter[tuple[str, str]]()
    keys = []
    for part, voice in parts:
        said[voice, part.text] += 1
        keys.append(stable_id([voice, part.text, part.terminal, said[voice, part.text]]))
    return keys
