"""From the cells of a column to its values, and the apostrophe that keeps text as text."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

Cell = str | int | float | bool | None
Readings = tuple[int | float | None, int | float | None]

_MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "-", "--", "–", "—"}
)
_TRUTHS = {"true": True, "false": False}
_PLAIN = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)", re.I)
_INTEGER = re.compile(r"[+-]?[0-9]{1,18}")
# A leading zero, or more digits than a number holds, marks an identifier.
_IDENTIFIER = re.compile(r"0[0-9]+|[0-9]{19,}")
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{group} '’\u00a0\u202f][0-9]{{3}})+([{decimal}][0-9]+)?"
    )
    for decimal, group in (".,", ",.")
}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class Text(str):
    """A cell that is known to be text, whatever it looks like."""


def is_blank(cell: Any) -> bool:
    """Whether a cell is empty or NaN."""
    return cell is None or cell == "" or cell != cell


def is_missing(cell: Cell) -> bool:
    """Whether a cell among numbers stands for no value, as "NA" does."""
    return is_blank(cell) or (type(cell) is str and cell.lower() in _MISSING)


def readings(cell: Cell) -> Readings | None:
    """A cell's number if the decimal mark is a point, and if it is a comma; None for text.

    3,25 has only the second reading, and 3,250 has two. A missing value has neither.
    """
    if type(cell) is float and cell == cell:
        return cell, cell
    if is_missing(cell):
        return None, None
    if type(cell) is str:
        found = _number(cell, "."), _number(cell, ",")
        return None if found == (None, None) else found
    return None if isinstance(cell, bool | str) else (cell, cell)


def _number(text: str, decimal: str) -> int | float | None:
    text = text.replace("−", "-")
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^0-9{decimal}-]", "", text)
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _PLAIN.fullmatch(text) else None


def is_number(cell: Cell) -> bool:
    """Whether a cell holds a number under either decimal mark."""
    return readings(cell) not in (None, (None, None))


def column_readings(cells: Iterable[Cell]) -> list[Readings] | None:
    """The readings of a column of quantities; None if it has words, or labels such as 007."""
    column = []
    for cell in cells:
        found = readings(cell)
        if found is None or (isinstance(cell, str) and _IDENTIFIER.fullmatch(cell)):
            return None
        column.append(found)
    return column


def decimal_marks(column: Iterable[Readings]) -> set[str]:
    """The decimal marks that some cell proves, by having no reading with the other."""
    return {
        "," if point is None else "."
        for point, comma in column
        if (point is None) != (comma is None)
    }


def as_truths(cells: Sequence[Cell]) -> list[Cell] | None:
    """A column of TRUE and FALSE as booleans; None for any other column."""
    filled = [cell for cell in cells if not is_blank(cell)]
    if any(isinstance(cell, Text) or str(cell).lower() not in _TRUTHS for cell in filled):
        return None
    return [_TRUTHS.get(str(cell).lower()) for cell in cells]


def as_text(cell: Cell) -> str | None:
    """A cell as text; a spreadsheet's 7.0 is the name "7"."""
    if is_blank(cell):
        return None
    if isinstance(cell, float) and math.isfinite(cell) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def guard(text: str, *, always: bool = False) -> str:
    """Put an apostrophe before text that a spreadsheet would run, or that we would misread."""
    return f"'{text}" if always or _is_unsafe(text) else text


def unguard(cell: str) -> str:
    """Undo `guard`, and strip the spaces around any other cell."""
    if cell.startswith("'"):
        text = cell[1:]
        if text and (_is_unsafe(text) or is_number(text) or text.lower() in {*_MISSING, *_TRUTHS}):
            return Text(text)
    return cell.strip()


def _is_unsafe(text: str) -> bool:
    return text.startswith((*_FORMULA_STARTS, "'", "#", "`")) or text != text.strip()
