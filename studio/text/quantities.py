"""This module spells out numbers, money and units from Unicode's CLDR data."""

from __future__ import annotations

from dataclasses import dataclass, field
from decimal import Decimal
from functools import cache, lru_cache

import regex
from babel.numbers import get_currency_name
from babel.units import format_unit
from unicode_rbnf import RbnfEngine


@dataclass(frozen=True)
class _Habits:
    """These are the conventions of reading a language aloud that CLDR does not record."""

    point: str
    minus: str
    before_cents: str = ""
    decimal: str = ","
    grouping: str = ". "
    space: str = " "
    rules: str | None = None  # with none, a number is read only if all genders and cases agree
    patterns: dict[str, str] = field(default_factory=dict)


def _east_asian(point: str, minus: str, rules: str, space: str, **patterns: str) -> _Habits:
    return _Habits(point, minus, "", ".", ",", space, rules, patterns)


# Russian is absent, since nearly every number there changes with its case.
_HABITS = {
    "en": _Habits("point", "minus", decimal=".", grouping=",", rules="spellout-cardinal"),
    "de": _Habits("Komma", "minus"),
    "fr": _Habits("virgule", "moins", grouping=" "),
    "es": _Habits("coma", "menos", "con "),
    "it": _Habits("virgola", "meno", "e "),
    "pt": _Habits("vírgula", "menos", "e "),
    "zh": _east_asian("点", "负", "spellout-cardinal", "", **{"%": "百分之{}", "¥": "{}元"}),
    "ja": _east_asian("点", "マイナス", "spellout-cardinal", "", **{"¥": "{}円"}),
    "ko": _east_asian(
        "점", "마이너스", "spellout-cardinal-sinokorean", " ", **{"%": "{} 퍼센트", "₩": "{} 원"}
    ),
}
# A lone m, s, g or K has too many other meanings.
_UNITS = {
    "%": "concentr-percent",
    "°C": "temperature-celsius",
    "°F": "temperature-fahrenheit",
    "°": "angle-degree",
    "km/h": "speed-kilometer-per-hour",
    "mph": "speed-mile-per-hour",
    "km": "length-kilometer",
    "cm": "length-centimeter",
    "mm": "length-millimeter",
    "ft": "length-foot",
    "kg": "mass-kilogram",
    "mg": "mass-milligram",
    "lbs": "mass-pound",
    "lb": "mass-pound",
    "oz": "mass-ounce",
    "ml": "volume-milliliter",
    "ms": "duration-millisecond",
    "Hz": "frequency-hertz",
    "kHz": "frequency-kilohertz",
    "MHz": "frequency-megahertz",
    "GHz": "frequency-gigahertz",
    "kB": "digital-kilobyte",
    "KB": "digital-kilobyte",
    "MB": "digital-megabyte",
    "GB": "digital-gigabyte",
    "TB": "digital-terabyte",
    "kWh": "energy-kilowatt-hour",
    "kW": "power-kilowatt",
}
_CURRENCIES = {"€": "EUR", "£": "GBP"}  # a $ is another currency in each country
_SAME = str.maketrans({"％": "%", "℃": "°C", "￥": "¥"})
_LARGEST = 10**12

# A number is taken whole or not at all: no part of 01/02/2024, 555-1234, v1.2 or a/b/3 is read.
ALONE_BEFORE = r"(?<![\p{Latin}\p{N}\p{Sc}_@/=^+*#]|[\p{N}\p{Latin}][.:]|\p{N}[-–~,'：]|(?<!\w)\.)"
ALONE_AFTER = r"(?![\p{Latin}\p{N}\p{Sc}_@/=^+*%°]|[-–~.,:'：]\p{N}|\.\p{Latin})"
NUMBER = r"(?>\d{1,3}(?: \d{3})++(?!\d)|\d++)(?:[.,]\d++)*+"
_SYMBOL = "|".join(map(regex.escape, [*_UNITS, "％", "℃"]))
_QUANTITY = regex.compile(
    rf"{ALONE_BEFORE}(?P<minus>(?<![\p{{Latin}}\d])[-−])?(?:(?P<symbol>[\p{{Sc}}])\s?)?"
    rf"(?P<number>{NUMBER})(?(symbol)|(?:\s?(?P<symbol>{_SYMBOL}|\p{{Sc}}(?!\s?\d)))?+)"
    rf"{ALONE_AFTER}"
)
_SCALE_WORD = regex.compile(r"\s?(?:[mb]il(?!e)|Mio|Mrd|Md|[万亿億千百만억천])", regex.I)


# Money that cannot be read whole, such as R$ 5 or 5 Mio. €, is not read in half.
_IS_MONEY = regex.compile(r"(?<=\p{Sc}\s)")
_MONEY_SCALE = regex.compile(r"\s?(?:Mio|Mrd|Md)")
_ROMANCE = ("fr", "es", "it", "pt")


def spell_quantities(text: str, code: str) -> str:
    """Spell out each quantity in the language `code`, and leave ambiguous ones as written."""
    if code not in _HABITS:
        return text
    return _QUANTITY.sub(lambda found: _quantity(found, code) or found[0], text)


def spelled(number: int, code: str = "en", rules: str | None = None) -> str:
    """Spell an integer by the named CLDR rule set, or by the language's usual one."""
    rules = rules or _HABITS[code].rules
    return _engine(code).format_number(number, ruleset_names=[rules] if rules else None).text


def parts(number: str, code: str) -> tuple[int, str] | None:
    """Split a number into its whole part and decimal digits, if it is valid in this language."""
    habits = _HABITS[code]
    whole, _, decimals = number.partition(habits.decimal)
    grouped = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{habits.grouping}]\d{{3}})+"
    if len(number) > 30 or not regex.fullmatch(grouped, whole) or regex.search(r"\D", decimals):
        return None
    if code == "es" and regex.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
        return None  # Spain and Mexico read it in opposite ways
    value = int(regex.sub(r"\D", "", whole))
    return (value, decimals) if value < _LARGEST else None


def in_words(whole: int, decimals: str, code: str) -> str | None:
    """Spell a number with its decimal digits, or return None if its reading is ambiguous."""
    habits = _HABITS[code]
    words = _unambiguous(whole, code)
    if not (words and decimals):
        return words
    if code in _ROMANCE and len(decimals) == 2 and decimals[0] != "0":
        return f"{words} {habits.point} {spelled(int(decimals), code)}"
    return habits.space.join([words, habits.point, *(spelled(int(d), code) for d in decimals)])


def _quantity(found: regex.Match[str], code: str) -> str | None:
    symbol = (found["symbol"] or "").translate(_SAME)
    habits = _HABITS[code]
    if (number := parts(found["number"], code)) is None:
        return None
    before = found.string[max(found.start() - 1, 0) : found.start()]
    after = found.string[found.end() : found.end() + 4]
    if symbol == "°" and code in _ROMANCE:  # often typed for the ordinal sign
        return None
    if symbol:
        words = None if _SCALE_WORD.match(after) else _with_symbol(*number, symbol, code)
    elif _IS_MONEY.match(found.string, found.start()) or _MONEY_SCALE.match(after):
        return None
    elif found["number"].isdigit():
        words = _bare(number[0], before, after, code)
    else:
        words = in_words(*number, code)
    return words and (habits.minus + habits.space if found["minus"] else "") + words


def _bare(number: int, before: str, after: str, code: str) -> str | None:
    """Spell plain digits, unless it is unclear whether they are a year, ordinal, code or count."""
    counted = after[:1].isalpha()  # in East Asian text, by the word that follows
    match code:
        case "zh" if after[:1] == "年" and 1_000 <= number < 10_000:
            return "".join(spelled(int(digit), code) for digit in str(number))
        case "zh" if number == 2 and not (before == "第" or after[:1] in tuple("月日号")):
            return None  # 二 or 两
        case "ja" if number == 0:
            return None  # ゼロ or れい
        case "zh" | "ja":  # a long number before any other word may be a name, as in 12306网站
            sure = number < (10_000 if counted else 100) or after[:1] in tuple("元円人个件名")
            return in_words(number, "", code) if sure else None
        case "ko":  # other counters take the native numbers
            return in_words(number, "", code) if after[:1] in tuple("년일원분초층") else None
        case "de" if 1_100 <= number < 2_000 or (after[:1] == "." and number < 1_000):
            return None
        case "en" if 1_100 <= number < 2_100 and number % 100 and not 2_000 < number < 2_010:
            return None
    return in_words(number, "", code) if number < 10_000 or number % 1_000 == 0 else None


def _with_symbol(whole: int, decimals: str, symbol: str, code: str) -> str | None:
    habits = _HABITS[code]
    value = Decimal(f"{whole}.{decimals}")
    if code in _ROMANCE and whole and whole % 10**6 == 0:
        return None  # these need an "of" after a million
    if symbol in _CURRENCIES and habits.rules is None and len(decimals) == 2:
        amount = _with_symbol(whole, "", symbol, code)
        cents = int(decimals)
        return (
            f"{amount} {habits.before_cents}{spelled(cents, code)}" if amount and cents else amount
        )
    words = in_words(whole, decimals.rstrip("0") if symbol == "¥" else decimals, code)
    if words is None or (code == "zh" and value == 2 and symbol != "%"):
        return None
    if symbol in habits.patterns:
        return habits.patterns[symbol].format(words)
    if symbol in _CURRENCIES:
        return f"{words}{habits.space}{get_currency_name(_CURRENCIES[symbol], value, code)}"
    if symbol not in _UNITS:
        return None
    pattern = format_unit(value, _UNITS[symbol], "long", "0", code)
    return habits.space.join(regex.sub(r"\d+", words, pattern, count=1).split())


@lru_cache(4096)
def _unambiguous(number: int, code: str) -> str | None:
    if _HABITS[code].rules:
        return spelled(number, code)
    forms = set(_engine(code).format_number(number).text_by_ruleset.values())
    return forms.pop() if len(forms) == 1 else None


@cache
def _engine(code: str) -> RbnfEngine:
    return RbnfEngine.for_language(code)
