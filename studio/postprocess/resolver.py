"""The one place where the rules are put in order."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from studio.postprocess import rules
from studio.postprocess.config import RuleConfig
from studio.postprocess.evidence import Evidence
from studio.postprocess.guards import find_guard
from studio.postprocess.rules import Cut
from studio.postprocess.safety import incomplete, objection, past_the_sentence
from studio.postprocess.trace import Trace
from studio.text.length import Length, expected_length

# By how well each knows where to cut.
_CUTTING_RULES = (
    rules.repetition,
    rules.silence_tail,
    rules.terminal_echo,
    rules.desperation,
    rules.ended_tail,
)
_GUARD_NAMES = {"ceiling": "the length ceiling", "dead_air": "the dead-air guard"}


@dataclass(frozen=True)
class Verdict:
    rule: str  # the rule that fired, or else "suspect" or "clean"
    keep_frames: int
    doubt: str | None  # why the take is suspect
    removes: str | None
    evidence: Evidence

    @property
    def suspect(self) -> bool:
        return self.doubt is not None

    def sentence(self, applied: bool = True) -> str:
        """The verdict in plain words. `applied` is False where the cut is only reported."""
        parts = []
        if self.removes:
            seconds = (
                (self.evidence.frames - self.keep_frames) * self.evidence.trace.frame_ms / 1000
            )
            parts.append(f"{'Cut' if applied else 'Would cut'} {seconds:.1f} s: {self.removes}.")
        if self.doubt:
            parts.append(f"Suspect: {self.doubt}.")
        return " ".join(parts) or "Clean: nothing to cut."

    @property
    def limits(self) -> list[str]:
        """What could not be judged, in plain words."""
        seen, limits = self.evidence, []
        if not any(chance is not None for chance in seen.trace.stop_probability):
            limits.append(
                "With no stop curve, terminal_echo cannot run, silence_tail finds only dead air, "
                "and desperation cuts only at a pause."
            )
        if not seen.trace.text:
            limits.append(
                "With no text, the guards and desperation cannot run, dropout finds only "
                "silence, and a stray word is flagged but never cut."
            )
        if seen.guard:
            seconds = seen.frames * seen.trace.frame_ms / 1000
            stopper = _GUARD_NAMES[seen.guard.name]
            limits.append(f"It is judged up to {seconds:.2f} s, where {stopper} stops a take.")
        return limits

    def as_json(self) -> dict[str, Any]:
        guard = self.evidence.guard
        return {
            "verdict": {
                "rule": self.rule,
                "keep_frames": self.keep_frames,
                "suspect": self.suspect,
            },
            "explanation": self.sentence(applied=False),
            "limits": self.limits,
            "judged_frames": self.evidence.frames,
            "guard": guard and guard.name,
            "rules_fingerprint": self.evidence.config.fingerprint,
        }


def judge(trace: Trace, config: RuleConfig) -> Verdict:
    """A trace that runs past a guard is judged up to that guard."""
    if not trace.text:  # then its text is taken to be as long as its speech
        speech = Length((trace.silent.count(False) * trace.frame_ms,), 0.0)
        return resolve(Evidence(trace, speech, None, config))
    guard = find_guard(trace.text, trace.silent, trace.frame_ms, config)
    if guard:
        frames = guard.frames
        trace = replace(trace, ids=trace.ids[:frames], silent=trace.silent[:frames], ended=False)
    return resolve(Evidence(trace, expected_length(trace.text), guard, config))


def resolve(seen: Evidence) -> Verdict:
    too_little = "it holds too little speech for its text"
    if rules.dropout(seen) or not seen.voiced():
        return Verdict("dropout", seen.frames, too_little, None, seen)

    rule, cut, doubt = _first_cut(seen)
    # Dead air needs no stop peak, and trimming it loses no speech.
    if seen.stalled and (cut is None or cut.keep > seen.with_pause(seen.speech_end)):
        rule, cut = "silence_tail", Cut(seen.with_pause(seen.speech_end), "dead air")

    keep = cut.keep if cut else seen.frames
    if doubt is None and incomplete(seen, keep) and (cut or seen.trace.ended or seen.guard):
        rule, doubt = rule or "dropout", too_little
    if doubt is None and seen.overlong and keep >= seen.speech_end:
        doubt = "it speaks for far longer than its text takes, and no rule can place a cut"
    if doubt is None and cut is None and not seen.trace.ended:
        stopper = _GUARD_NAMES[seen.guard.name] if seen.guard else "the frame limit"
        doubt = f"the model never finished, and {stopper} stopped it"
    return Verdict(
        rule or ("suspect" if doubt else "clean"), keep, doubt, cut.removes if cut else None, seen
    )


def _first_cut(seen: Evidence) -> tuple[str | None, Cut | None, str | None]:
    """The first rule that fires and its cut, or else the reason why that cut was not made."""
    for rule in _CUTTING_RULES:
        if (cut := rule(seen)) is None:
            continue
        if rule is rules.silence_tail:
            cut = past_the_sentence(cut, seen)
        if reason := objection(cut, seen):
            return None, None, f"{rule.__name__} would cut {cut.removes}, but {reason}"
        return rule.__name__, cut, None
    return None, None, None
