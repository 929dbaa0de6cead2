"""This module spells out English dates, times, years, money and abbreviations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import regex
from babel.dates import get_month_names

from studio.text.quantities import ALONE_AFTER, ALONE_BEFORE, NUMBER, in_words, parts, spelled

Found: TypeAlias = regex.Match[str]
_MONTHS = list(get_month_names("wide", locale="en").values())
_MONTH = (
    rf"(?P<month>{'|'.join(_MONTHS)}|(?:Sept|{'|'.join(m[:3] for m in _MONTHS)})\b"
    r"(?:\.(?= ?[^\p{Lu}\s]))?)"  # before a capital, the full stop also ends the sentence
)
_DAY = r"(?P<day>0?[1-9]|[12]\d|3[01])(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>1[1-9]\d\d|20\d\d)"
_SURE_CUES = f"in|since|until|till|before|after|during|year|circa|{'|'.join(_MONTHS)}"
_WEAK_CUES = "of|by|from|to|the|and|between|early|late|around"  # unless a plural follows
_MONEY = {
    "$": ("dollar", "dollars", "cent", "cents"),
    "€": ("euro", "euros", "cent", "cents"),
    "£": ("pound", "pounds", "penny", "pence"),
}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion"}
_TITLES = {"Dr": "Doctor", "Prof": "Professor", "Mr": "Mister", "Mrs": "Missus", "Mt": "Mount"}
_SHORT = {
    "e.g": "for example",
    "i.e": "that is",
    "etc": "et cetera",
    "vs": "versus",
    "approx": "approximately",
    "Jr": "Junior",
}


def spell_english(text: str) -> str:
    """Spell out the forms that are special to English, and leave plain numbers for later."""
    for pattern, read in _READINGS:
        text = pattern.sub(lambda found, read=read: read(found) or found[0], text)
    return text


def _ordinal(digits: str) -> str:
    return spelled(int(digits.replace(",", "")), rules="spellout-ordinal")


def _year(digits: str) -> str:
    return spelled(int(digits), rules="spellout-numbering-year")


def _month(found: Found) -> str:
    written = found["month"]
    if written.isdigit():
        return _MONTHS[int(written) - 1]
    return next(month for month in _MONTHS if month.startswith(written[:3]))


def _and_year(found: Found) -> str:
    return f", {_year(found['year'])}" if found["year"] else ""


def _day_first(found: Found) -> str:
    return f"{found['the'] or 'the '}{_ordinal(found['day'])} of {_month(found)}{_and_year(found)}"


def _month_first(found: Found) -> str:
    return f"{_month(found)} {_ordinal(found['day'])}{_and_year(found)}"


def _time(found: Found) -> str | None:
    hour = int(found["hour"])
    minutes = int(found["minutes"] or 0)
    half = found["half"]
    if not (found["minutes"] or half):
        return None
    words = [spelled(hour)]
    if minutes:
        words.append(f"oh {spelled(minutes)}" if minutes < 10 else spelled(minutes))
    elif not half:
        words.append("o'clock" if 0 < hour <= 12 else "hundred")
    if half:
        words.append(half if "." in half else half.upper())
    return " ".join(words)


def _money(found: Found) -> str | None:
    one, many, cent, cents = _MONEY[found["sign"]]
    if (amount := parts(found["number"], "en")) is None:
        return None
    whole, decimals = amount
    minus = "minus " if found["minus"] else ""
    if scale := found["scale"]:
        return f"{minus}{in_words(*amount, 'en')} {_SCALES.get(scale.lower(), scale)} {many}"
    if len(decimals) not in (0, 2):
        return f"{minus}{in_words(*amount, 'en')} {many}"
    small = int(decimals or 0)
    words = [f"{spelled(whole)} {one if whole == 1 else many}"] if whole or not small else []
    if small:
        words.append(f"{spelled(small)} {cent if small == 1 else cents}")
    return minus + " and ".join(words)


def _decade(found: Found) -> str:
    words = _year(found[1]) if len(found[1]) == 4 else spelled(int(found[1]))
    return regex.sub("y$", "ie", words) + "s"


def _numeric(pattern: str) -> str:
    return f"{ALONE_BEFORE}(?:{pattern}){ALONE_AFTER}"


_RULES: dict[str, Callable[[Found], str | None]] = {
    # After a house number and a name, Dr. is a drive.
    rf"(?<!\b\d+ \p{{Lu}}\w+ )\b({'|'.join(_TITLES)})\.?(?= \p{{Lu}})": lambda f: _TITLES[f[1]],
    rf"\b({'|'.join(map(regex.escape, _SHORT))})\.(?=(\W*$)?)": (
        lambda found: _SHORT[found[1]] + ("" if found[2] is None else ".")
    ),
    r"(?<= )&(?= )": lambda _: "and",
    r"(?<!\S)#(?=[1-9]\d{0,2}\b)": lambda _: "number ",
    _numeric(rf"{_YEAR}-(?P<month>0[1-9]|1[0-2])-(?=\d\d){_DAY}"): _month_first,
    _numeric(rf"(?<!\b\d\d? ){_MONTH} {_DAY}(?:,? {_YEAR})?"): _month_first,
    _numeric(rf"(?P<the>[Tt]he )?{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?"): _day_first,
    _numeric(rf"{_YEAR}[-–]{_YEAR}"): lambda found: " to ".join(map(_year, found.captures("year"))),
    rf"(?<={ALONE_BEFORE}\d{{1,3}})–(?=\d)": lambda _: " to ",
    _numeric(
        r"(?P<hour>[01]?\d|2[0-3])(?::(?P<minutes>[0-5]\d))?(?: ?(?P<half>(?i:[ap]\.m\.|[ap]m)))?"
    ): _time,
    _numeric(
        rf"(?P<minus>(?<!\w)[-−])?(?P<sign>[$€£])(?P<number>{NUMBER})"
        r"(?: (?P<scale>thousand|[mb]illion|trillion)\b|(?P<scale>(?i:bn|[kmb])))?+"
    ): _money,
    _numeric(r"([1-9]\d{0,2}(?:,\d{3}){0,3})(?:st|nd|rd|th)"): lambda found: _ordinal(found[1]),
    _numeric(r"(?|((?:1[1-9]|20)\d0)|(?<=(?:the|his|her|their|my|your) )'?([2-9]0))'?s"): _decade,
    _numeric(
        rf"(?<=\b(?i:{_SURE_CUES}) ){_YEAR}|(?<=\b(?i:{_WEAK_CUES}) ){_YEAR}(?! \w+s\b| people)"
    ): lambda found: _year(found["year"]),
}
_READINGS = [(regex.compile(pattern), read) for pattern, read in _RULES.items()]
