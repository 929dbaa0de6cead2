"""This module converts between Simplified and Traditional Chinese, which Whisper confuses."""

from __future__ import annotations

from functools import cache
from typing import Any

import regex

_HAN = regex.compile(r"\p{Han}")
_NOT_CHINESE = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}]")


def is_chinese(text: str) -> bool:
    """Say whether a text has Han characters, and no kana or Hangul."""
    return bool(_HAN.search(text)) and not _NOT_CHINESE.search(text)


def in_script_of(heard: str, text: str = "") -> str:
    """Write a Chinese transcript in Simplified characters, unless `text` is Traditional.

    A transcript in any other language is returned unchanged.
    """
    if _NOT_CHINESE.search(text) or not is_chinese(heard):
        return heard
    is_traditional = _converter("t2s").convert(text) != text
    return _converter("s2t" if is_traditional else "t2s").convert(heard)


@cache
def _converter(direction: str) -> Any:
    from opencc import OpenCC

    return OpenCC(direction)
