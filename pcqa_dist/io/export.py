"""Rows as text or as a file, in any of our formats. Users' text stays text in each."""

import csv
import io
import json
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io import layouts
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cells import Cell, as_truths, column_readings, guard
from pcqa_dist.io.names import TEXT_COLUMNS
from pcqa_dist.io.records import Record, plain_rows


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
    """Write rows in the format of the path's suffix. A file or URL is replaced whole."""
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        from pcqa_dist.io.workbooks import workbook_bytes

        data = workbook_bytes(_guarded(*plain_rows(rows)))
    elif suffix in _SUFFIXES:
        data = format_rows(rows, _SUFFIXES[suffix]).encode(errors="backslashreplace")
    else:
        raise InputError(f"{path}: end the name with one of {', '.join(_SUFFIXES)} or .xlsx")
    with replacing(path, parents=True) as draft:
        draft.write_bytes(data)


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


_FORMATS: dict[str, Callable[[list[str], list[Record]], str]] = {
    "table": layouts.terminal,
    "csv": _delimited,
    "tsv": lambda columns, records: _delimited(columns, records, "\t"),
    "json": _json,
    "markdown": layouts.markdown,
    "latex": layouts.latex,
}
_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".json": "json", ".md": "markdown", ".tex": "latex"}
