"""This module removes markup and emoji from a text, and notes any loss beyond styling."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

import emoji
import regex

from studio.text.language import UNSPACED

_PLAIN = str.maketrans(
    dict.fromkeys("‘’‚‛‹›ʼ", "'")
    | dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("\u00a0\u2009\u202f", " ")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")
    | {"…": "...", "‐": "-", "‑": "-", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
    | {wide: str(digit) for digit, wide in enumerate("０１２３４５６７８９")}
)
_RULE = regex.compile(r"([-*_=~`] ?){3,}|\|?( ?:?-{3,}+:? ?\|)+( ?:?-{3,}+:?)?")
_COLOUR_CODE = regex.compile(r"\x1b\[[\d;]*m")  # as text copied from a terminal has
_FENCE = regex.compile(r"```\w+")
_QUOTE = regex.compile(r"^(?:> ?)++(?!\d)")
# A dash before a number may be its sign.
_OWN_PARAGRAPH = regex.compile(r"(?P<heading>#{1,6} )|[*•] |[-+] (?!\d)|(?=\d{1,3}[.)] \p{L})")
_LINK = regex.compile(r"!?\[([^\[\]]{0,300})\]\(((?:\w+:|[./#]|www\.)[^\s()]{1,2000})\)")
_JOINED = rf"[\w--{UNSPACED}]"  # so that 2*3*4 and snake_case_names stay as they are
_EMPHASIS = regex.compile(
    rf"(?V1)(?<!{_JOINED}|\*)(\*{{1,3}}+|_{{1,3}}+|~~|`)(?=\S)(.{{1,1000}}?)(?<=\S)\1(?!{_JOINED})"
)
_WRAP = regex.compile(rf"(?<={UNSPACED})\n(?={UNSPACED})")
_MOST_LISTED = 8


def tidied(text: str) -> tuple[list[str], list[str]]:
    """Return the text's paragraphs, each on one line, and notes on what was left out."""
    text = _COLOUR_CODE.sub("", plain(text))
    pictures = [found["emoji"] for found in emoji.emoji_list(text)]
    text = emoji.replace_emoji(text, _without_picture) if pictures else text
    unsaid = [link[2] for link in _LINK.finditer(text)]
    lines = []
    for typed in _LINK.sub(r"\1", text).splitlines():
        line = _QUOTE.sub("", regex.sub(r"[\t \p{Cc}]+", " ", typed).strip())
        if _FENCE.fullmatch(line):
            unsaid.append(line)
        if _RULE.fullmatch(line) or _FENCE.fullmatch(line):
            line = ""
        elif marker := _OWN_PARAGRAPH.match(line):
            line = "\n" + line[marker.end() :] + ("\n" if marker["heading"] else "")
        lines.append(line)
    paragraphs = [_unstyled(block) for block in "\n".join(lines).split("\n\n") if block.strip()]
    left_out = [*pictures, *unsaid]
    return paragraphs, [f"Left out: {listed(left_out)}"] if left_out else []


def plain(text: str) -> str:
    """Normalise to NFC, with plain quotes, spaces and digits and without ligatures."""
    return unicodedata.normalize("NFC", text).translate(_PLAIN)


def typed_lines(text: str) -> list[str]:
    """Return a text's lines, stripped and without the blank ones."""
    return [line.strip() for line in text.splitlines() if line.strip()]


def listed(items: Iterable[str], between: str = "; ") -> str:
    """Join the first few distinct items to end a sentence, and count any that remain."""
    different = [item[:60] for item in dict.fromkeys(items)]
    more = len(different) - _MOST_LISTED
    return between.join(different[:_MOST_LISTED]) + (
        f"{between}and {more:,} more." if more > 0 else "."
    )


def _without_picture(picture: str, _: object) -> str:
    return picture[0] if picture[0].isdigit() else " "  # a keycap is still a number


def _unstyled(block: str) -> str:
    paragraph = _WRAP.sub("", block.strip()).replace("\n", " ")
    for _ in range(2):  # italics within bold
        paragraph = _EMPHASIS.sub(r"\2", paragraph)
    return paragraph
