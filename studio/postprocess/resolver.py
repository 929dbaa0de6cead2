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
from studio.postprocess.word_faults import word_faults
from studio.postprocess.words import words_json
from studio.text.length import Length, expected_length

# The rules that place a cut most precisely come first.
_CUTTING_RULES = (
    rules.extra_speech,
    rules.repetition,
    rules.silence_tail,
    rules.terminal_echo,
    rules.desperation,
    rules.ended_tail,
)
_GUARD_NAMES = {"ceiling": "the length ceiling", "dead_air": "the dead-air guard"}
_TOO_LITTLE = "it holds too little speech for its text"


@dataclass(frozen=True)
class Verdict:
    """A verdict says how much of a take to keep, and whether the take is suspect."""

    rule: str  # the rule that fired, or else "suspect", "not_checked" or "clean"
    keep_frames: int
    doubt: str | None  # why the take is suspect
    removes: str | None
    evidence: Evidence

    @property
    def suspect(self) -> bool:
        """Tell whether the take may be wrong in a way that no cut mends."""
        return self.doubt is not None

    @property
    def checked(self) -> bool:
        """Tell whether the take's words were heard, so that the verdict covers what it says."""
        return bool(self.evidence.words)

    def sentence(self, applied: bool = True) -> str:
        """Put the verdict in plain words. `applied` is False where the cut is only reported."""
        if self.checked or self.evidence.trace.not_checked:
            return self.explanation(applied)
        if self.rule == "clean":
            return "Nothing to cut. The words were not checked."
        return f"{self.explanation(applied)} The words were not checked."

    def explanation(self, applied: bool = False) -> str:
        """Put the verdict in words as a trace has it, where a null `words` speaks for itself."""
        parts = []
        if self.removes:
            seconds = (
                (self.evidence.frames - self.keep_frames) * self.evidence.trace.frame_ms / 1000
            )
            parts.append(f"{'Cut' if applied else 'Would cut'} {seconds:.1f} s: {self.removes}.")
        if self.doubt:
            parts.append(f"Suspect: {self.doubt}.")
        if reason := self.evidence.trace.not_checked:
            parts.append(f"Not checked: {reason}")
        if parts:
            return " ".join(parts)
        return "Clean: every word was heard." if self.checked else "Clean: nothing to cut."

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
            "explanation": self.explanation(),
            "words": words_json(self.evidence.trace.words),
            "not_checked": self.evidence.trace.not_checked,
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
    whole = Evidence(trace, expected_length(trace.text), None, config)
    if guard is None:
        return resolve(whole)
    if whole.words_end > guard.frames:
        stopper = _GUARD_NAMES[guard.name]
        return resolve(whole, f"its words run on past where {stopper} stops a take")
    frames = guard.frames
    trace = replace(trace, ids=trace.ids[:frames], silent=trace.silent[:frames], ended=False)
    return resolve(replace(whole, trace=trace, guard=guard))


def resolve(evidence: Evidence, doubt: str | None = None) -> Verdict:
    """Apply the rules to the evidence, and flag what they cannot safely cut."""
    words = evidence.words
    if rules.dropout(evidence) or not evidence.voiced():
        return Verdict(
            "dropout", evidence.frames, word_faults(words) or _TOO_LITTLE, None, evidence
        )

    rule, cut, refusal = _first_cut_after_the_words(evidence) if words else _first_cut(evidence)
    # Dead air needs no EOS peak, and trimming it loses no speech.
    after_speech = max(evidence.with_pause(evidence.speech_end), evidence.words_end)
    if evidence.stalled and after_speech < (cut.keep if cut else evidence.frames):
        rule = "silence_tail"
        cut = Cut(after_speech, "dead air")
    keep = cut.keep if cut else evidence.frames

    # The closing words are no fault once they are cut, or if they lie past the judged frames.
    uncut = [word for word in evidence.closing_words if evidence.at_most(word.start_ms) < keep]
    before = words[: len(words) - len(evidence.closing_words)]
    doubt = word_faults([*before, *(() if cut else uncut)]) or doubt or refusal
    can_be_short = cut or evidence.trace.ended or evidence.guard
    if doubt is None and not words and can_be_short and incomplete(evidence, keep):
        rule = rule or "dropout"
        doubt = _TOO_LITTLE
    doubt = doubt or _doubt_on_the_ending(evidence, cut)
    unruled = "suspect" if doubt else "not_checked" if evidence.trace.not_checked else "clean"
    return Verdict(rule or unruled, keep, doubt, cut.removes if cut else None, evidence)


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


def _first_cut_after_the_words(evidence: Evidence) -> tuple[str | None, Cut | None, str | None]:
    """Where the words show the text's end, any cut after it is safe, and none before it is."""
    loop = rules.repetition(evidence)
    doubt = "it holds a loop among its words" if loop and loop.keep < evidence.text_end else None
    for rule in _CUTTING_RULES:
        if (cut := rule(evidence)) is None or cut.keep < evidence.text_end:
            continue
        if (keep := max(cut.keep, evidence.words_end)) < evidence.frames:
            return rule.__name__, replace(cut, keep=keep), doubt
    return None, None, doubt


def _doubt_on_the_ending(evidence: Evidence, cut: Cut | None) -> str | None:
    # A slow read, or one that only lacks its EOS, is sound if its speech ends with its last word.
    ends_with_its_text = evidence.text_is_over and not evidence.voiced(evidence.text_end)
    keep = cut.keep if cut else evidence.frames
    if evidence.overlong and keep >= evidence.speech_end and not ends_with_its_text:
        return "it speaks for far longer than its text takes, and no rule can place a cut"
    if cut or evidence.trace.ended or (ends_with_its_text and evidence.text_end < keep):
        return None
    stopper = _GUARD_NAMES[evidence.guard.name] if evidence.guard else "the frame limit"
    return f"the model never finished, and {stopper} stopped it"
