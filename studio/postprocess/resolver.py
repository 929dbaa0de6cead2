"""This module runs the rules in order, and turns their findings into one verdict."""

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

# The rules that place a cut most precisely come first.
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
    """A verdict says how much of a take to keep, and whether the take is suspect."""

    rule: str  # the rule that fired, or else "suspect" or "clean"
    keep_frames: int
    doubt: str | None  # why the take is suspect
    removes: str | None
    evidence: Evidence

    @property
    def suspect(self) -> bool:
        """Tell whether the take may be wrong in a way that no cut mends."""
        return self.doubt is not None

    def sentence(self, applied: bool = True) -> str:
        """Put the verdict in plain words. `applied` is False where the cut is only reported."""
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
        """Return a sentence on each thing that could not be judged."""
        evidence = self.evidence
        limits = []
        if not any(probability is not None for probability in evidence.trace.stop_probability):
            limits.append(
                "With no EOS probability, terminal_echo cannot run, silence_tail finds only dead "
                "air, and desperation cuts only at a pause."
            )
        if not evidence.trace.text:
            limits.append(
                "With no text, the guards and desperation cannot run, dropout finds only "
                "silence, and a stray word is flagged but never cut."
            )
        if evidence.guard:
            seconds = evidence.frames * evidence.trace.frame_ms / 1000
            stopper = _GUARD_NAMES[evidence.guard.name]
            limits.append(f"It is judged up to {seconds:.2f} s, where {stopper} stops a take.")
        return limits

    def as_json(self) -> dict[str, Any]:
        """Return the keys that a stored trace and `onset inspect --json` give a verdict."""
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
    """Return the verdict on a trace. One that runs past a guard is judged up to that guard."""
    if not trace.text:  # then its text is taken to be as long as its speech
        speech = Length((trace.silent.count(False) * trace.frame_ms,), 0.0)
        return resolve(Evidence(trace, speech, None, config))
    guard = find_guard(trace.text, trace.silent, trace.frame_ms, config)
    if guard:
        frames = guard.frames
        trace = replace(trace, ids=trace.ids[:frames], silent=trace.silent[:frames], ended=False)
    return resolve(Evidence(trace, expected_length(trace.text), guard, config))


def resolve(evidence: Evidence) -> Verdict:
    """Apply the rules to the evidence, and flag what they cannot safely cut."""
    too_little = "it holds too little speech for its text"
    if rules.dropout(evidence) or not evidence.voiced():
        return Verdict("dropout", evidence.frames, too_little, None, evidence)

    rule, cut, doubt = _first_cut(evidence)
    # Dead air needs no EOS peak, and trimming it loses no speech.
    if evidence.stalled and (cut is None or cut.keep > evidence.with_pause(evidence.speech_end)):
        rule = "silence_tail"
        cut = Cut(evidence.with_pause(evidence.speech_end), "dead air")

    keep = cut.keep if cut else evidence.frames
    if (
        doubt is None
        and incomplete(evidence, keep)
        and (cut or evidence.trace.ended or evidence.guard)
    ):
        rule = rule or "dropout"
        doubt = too_little
    if doubt is None and evidence.overlong and keep >= evidence.speech_end:
        doubt = "it speaks for far longer than its text takes, and no rule can place a cut"
    if doubt is None and cut is None and not evidence.trace.ended:
        stopper = _GUARD_NAMES[evidence.guard.name] if evidence.guard else "the frame limit"
        doubt = f"the model never finished, and {stopper} stopped it"
    return Verdict(
        rule or ("suspect" if doubt else "clean"),
        keep,
        doubt,
        cut.removes if cut else None,
        evidence,
    )


def _first_cut(evidence: Evidence) -> tuple[str | None, Cut | None, str | None]:
    """Return the first rule that fires and its cut, or else why that cut was not made."""
    for rule in _CUTTING_RULES:
        if (cut := rule(evidence)) is None:
            continue
        if rule is rules.silence_tail:
            cut = past_the_sentence(cut, evidence)
        if reason := objection(cut, evidence):
            return None, None, f"{rule.__name__} would cut {cut.removes}, but {reason}"
        return rule.__name__, cut, None
    return None, None, None
