"""This module writes CSV that is safe to open in a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Sequence


def as_csv(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Encode a table as CSV, with the byte-order mark that tells spreadsheets it is UTF-8."""
    table = io.StringIO()
    csv.writer(table).writerows([columns, *([*map(_as_text, row)] for row in rows)])
    return table.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> object:
    """Prefix an apostrophe to a cell that a spreadsheet would run as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠"))
    return f"'{cell}" if is_formula else cell
