"""Rows as text for people, programs and papers. Users' text stays text in every format."""

import csv
import io
import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cells import Cell, as_truths, column_readings, guard, is_blank
from pcqa_dist.io.names import TEXT_COLUMNS

Record = dict[str, Cell]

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


def format_rows(rows: Any, format: str = "table") -> str:
    """Write rows as text.

    Parameters
    ----------
    rows : list of dict, pandas.DataFrame or xarray.Dataset
    format : {"table", "csv", "tsv", "json", "markdown", "latex"}
        CSV, TSV and JSON keep every bit of a number; the others show about six digits.

    Returns
    -------
    str
        Whole lines, each with its line end.
    """
    if format not in _FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(_FORMATS)}")
    return _FORMATS[format](*plain_rows(rows))


def write_rows(rows: Any, path: str | os.PathLike[str]) -> None:
    """Write rows in the format of the path's suffix. The file is replaced whole or not at all."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        data = _workbook(*plain_rows(rows))
    elif suffix in _SUFFIXES:
        data = format_rows(rows, _SUFFIXES[suffix]).encode(errors="backslashreplace")
    else:
        raise InputError(f"{path}: end the name with one of {', '.join(_SUFFIXES)} or .xlsx")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(data)


def plain_rows(rows: Any) -> tuple[list[str], list[Record]]:
    """The column names, and each row as built-in values with None for a blank."""
    if hasattr(rows, "data_vars"):
        rows = rows.to_dataframe()
    columns: dict[str, None] = {}
    if hasattr(rows, "to_dict"):
        if any(name is not None and name not in rows.columns for name in rows.index.names):
            rows = rows.reset_index()
        if rows.columns.has_duplicates:
            twice = rows.columns[rows.columns.duplicated()][0]
            raise InputError(f"the table has two columns named {twice!r}; rename or drop one")
        columns = dict.fromkeys(map(str, rows.columns))
        rows = rows.to_dict("records")
    records = [{str(name): _plain(value) for name, value in row.items()} for row in rows]
    for record in records:
        columns.update(dict.fromkeys(record))
    return list(columns), records


def _plain(value: Any) -> Cell:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if is_blank(value):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _json(columns: list[str], records: list[Record]) -> str:
    def encode(name: str, value: Cell) -> Cell:
        if name == "error":
            return value or ""
        return str(value) if isinstance(value, float) and math.isinf(value) else value

    rows = [{name: encode(name, record.get(name)) for name in columns} for record in records]
    return json.dumps(rows, indent=2, allow_nan=False) + "\n"


def _guarded(columns: list[str], records: list[Record]) -> list[tuple[Cell, ...]]:
    """The header and the rows, with an apostrophe before text that would not stay text."""
    guarded = []
    for name in columns:
        values = [record.get(name) for record in records]
        disguised = name not in TEXT_COLUMNS and bool(column_readings(values) or as_truths(values))
        cells = (
            guard(cell, always=disguised) if isinstance(cell, str) else cell for cell in values
        )
        guarded.append([guard(name), *cells])
    return list(zip(*guarded, strict=True))


def _delimited(columns: list[str], records: list[Record], delimiter: str = ",") -> str:
    lines = []
    for row in _guarded(columns, records):
        line = io.StringIO()
        # A spreadsheet may split at a semicolon or tab instead, and run what follows it. The
        # writer quotes the cells that hold any character of the line end, which we then replace.
        csv.writer(line, delimiter=delimiter, lineterminator="\r\n;\t,").writerow(row)
        lines.append(line.getvalue()[:-5] + "\n")
    return "".join(lines)


def _workbook(columns: list[str], records: list[Record]) -> bytes:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = openpyxl.Workbook()
    for row, values in enumerate(_guarded(columns, records), start=1):
        for column, value in enumerate(values, start=1):
            if isinstance(value, str) and ILLEGAL_CHARACTERS_RE.search(value):
                raise InputError(f"a workbook cannot hold the text {value!r}; use CSV or JSON")
            # openpyxl would round a float to 16 digits.
            cell = workbook.active.cell(row, column, str(value) if type(value) is float else value)
            if type(value) is float and math.isfinite(value):
                cell.data_type = "n"
    workbook.save(data := io.BytesIO())
    return data.getvalue()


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


def _table(columns: list[str], records: list[Record]) -> str:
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


def _markdown(columns: list[str], records: list[Record]) -> str:
    grid, numeric = _shown_grid(columns, records, lambda text: _MARKDOWN.sub(r"\\\g<0>", text))
    grid.insert(1, ["--:" if right else "---" for right in numeric])
    return "".join(f"| {' | '.join(row)} |\n" for row in _padded(grid, numeric))


def _latex(columns: list[str], records: list[Record]) -> str:
    grid, numeric = _shown_grid(columns, records, lambda text: text.translate(_LATEX))
    header, *body = (" & ".join(row) + r" \\" for row in _padded(grid, numeric))
    begin = r"\begin{tabular}{" + "".join("r" if right else "l" for right in numeric) + "}"
    return "\n".join([begin, r"\hline", header, r"\hline", *body, r"\hline", "\\end{tabular}\n"])


_FORMATS: dict[str, Callable[[list[str], list[Record]], str]] = {
    "table": _table,
    "csv": _delimited,
    "tsv": lambda columns, records: _delimited(columns, records, "\t"),
    "json": _json,
    "markdown": _markdown,
    "latex": _latex,
}
_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".md": "markdown", ".tex": "latex"}
