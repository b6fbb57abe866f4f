"""Rows laid out for people: in a terminal, in Markdown and in LaTeX."""

import re
import unicodedata
from collections.abc import Callable, Sequence

from pcqa_dist.io.cells import Cell
from pcqa_dist.io.records import Record

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the end of a row, LaTeX would take these as its arguments.
    | {"[": "{[}", "]": "{]}", "*": "{*}"}
)
# An underscore inside a word is not emphasis, so most names need no backslashes.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_SIDEWAYS_ROWS = 6


def _shown(value: Cell) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    # Control characters would move the cursor, or break the row.
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def _shown_grid(
    columns: list[str], records: list[Record], escape: Callable[[str], str] = str
) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows as people read them, and which columns hold numbers."""
    rows: list[Sequence[Cell]] = [
        columns,
        *([record.get(name) for name in columns] for record in records),
    ]
    numeric = [not any(isinstance(row.get(name), str) for row in records) for name in columns]
    return [[escape(_shown(value)) for value in row] for row in rows], numeric


def _width(text: str) -> int:
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


def _padded(grid: list[list[str]], numeric: list[bool]) -> list[list[str]]:
    widths = [max(map(_width, column)) for column in zip(*grid, strict=True)]

    def pad(text: str, width: int, right: bool) -> str:
        space = " " * (width - _width(text))
        return space + text if right else text + space

    return [list(map(pad, row, widths, numeric)) for row in grid]


def terminal(columns: list[str], records: list[Record]) -> str:
    """Aligned columns. A few wide rows are turned sideways."""

    def lines(grid: list[list[str]], numeric: list[bool]) -> list[str]:
        return ["  ".join(row).rstrip() for row in _padded(grid, numeric)]

    if not columns:
        return ""
    grid, numeric = _shown_grid(columns, records)
    layout = lines(grid, numeric)
    if 0 < len(records) <= _SIDEWAYS_ROWS and max(map(_width, layout)) > 100:
        turned = lines([list(row) for row in zip(*grid, strict=True)], [False] * len(grid))
        layout = min(layout, turned, key=lambda text: max(map(_width, text)))
    return "\n".join(layout) + "\n"


def markdown(columns: list[str], records: list[Record]) -> str:
    grid, numeric = _shown_grid(columns, records, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    grid.insert(1, ["--:" if right else "---" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in _padded(grid, numeric))


def latex(columns: list[str], records: list[Record]) -> str:
    grid, numeric = _shown_grid(columns, records, lambda text: text.translate(_LATEX))
    header, *body = (" & ".join(row) + r" \\" for row in _padded(grid, numeric))
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", "\\end{tabular}\n"])
