"""Read manifests, score files and feature tables as people save them."""

import json
import logging
import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pcqa_dist.errors import InputError
from pcqa_dist.io import grids
from pcqa_dist.io.cells import Cell, Text, as_text, is_blank, is_number
from pcqa_dist.io.export import plain_rows
from pcqa_dist.io.grids import Row
from pcqa_dist.io.names import bare, known_column
from pcqa_dist.io.paths import open_binary
from pcqa_dist.io.table import Table, check_scores, check_stimuli, typed_table

if TYPE_CHECKING:
    import pandas as pd

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")

_SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "avg"})

logger = logging.getLogger(__name__)


def read_table(path: str | os.PathLike[str], *, repeats: bool = False) -> "pd.DataFrame":
    """Read a CSV, TSV, xlsx or JSON table.

    Parameters
    ----------
    path : path or URL
    repeats : bool
        Allow a stimulus in several rows, as in a list of single ratings.

    Returns
    -------
    pandas.DataFrame
        With our names for the usual columns (``ppc`` is ``stimulus``, ``MOS`` is ``mos``).
        Names stay text, and blanks are NaN.

    Raises
    ------
    InputError
        For a repeated stimulus, a score far outside its scale, or an ambiguous cell.
    """
    table = parse_table(path)
    if not repeats:
        check_stimuli(table)
    check_scores(table)
    return table.frame()


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """The content of a table's file, within the limit on its size."""
    with open_binary(os.fspath(path)) as file:
        data = file.read(grids.MAX_TABLE_BYTES + 1)
    if len(data) > grids.MAX_TABLE_BYTES:
        raise InputError(
            f"{path} is larger than {grids.MAX_TABLE_BYTES >> 20} MB, the limit for a table"
        )
    return data


def parse_table(path: str | os.PathLike[str]) -> Table:
    """Read a table's file, without checking its stimuli or scores."""
    source, data = os.fspath(path), read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(data, source)
    for start, kind in ((b"\xd0\xcf\x11\xe0", "an .xls or encrypted"), (b"MATLAB ", "a MATLAB")):
        if data.startswith(start):
            raise InputError(f"{source} is {kind} file; save the table as .xlsx or CSV")
    if re.match(rb"ply\s+format", data):
        raise InputError(f"{source} is a point cloud, where a table is expected")
    text = grids.decode(data, source)
    if source.lower().endswith(".json") or re.match(r"\s*\[\s*\{", text):
        return _from_json(text, source)
    rows, delimiter = grids.text_rows(text, source)
    return _from_grid(rows, source, semicolons=delimiter == ";")


def table_of(rows: Any, source: str = "the table") -> Table:
    """Type a list of dicts, a DataFrame or a Dataset by the rules for files."""
    headings, records = plain_rows(rows)
    grids.check_size(len(records) * len(headings), source)
    columns = [[_stated(record.get(heading)) for record in records] for heading in headings]
    return typed_table(source, list(range(1, len(records) + 1)), headings, columns)


def _stated(value: Cell) -> Cell:
    # These sources tell text from numbers, except that JSON has no infinity.
    return Text(value) if isinstance(value, str) and value not in ("inf", "-inf") else value


def _from_json(text: str, source: str) -> Table:
    try:
        records = json.loads(text, parse_int=_json_integer)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON ({error}); export it again") from None
    if not isinstance(records, list) or not all(isinstance(row, Mapping) for row in records):
        raise InputError(f"{source} is not a table: expected a JSON list with one object per row")
    return table_of(records, source)


def _json_integer(text: str) -> int | float:
    return int(text) if len(text) < 20 else float(text)


def _from_workbook(data: bytes, source: str) -> Table:
    sheets = {title: rows for title, rows in grids.workbook_sheets(data, source).items() if rows}
    if len(sheets) < 2:
        return _from_grid(next(iter(sheets.values()), []), source)
    merits = {
        title: grids.known_count(rows[grids.find_header(rows)][1]) for title, rows in sheets.items()
    }
    titles = [title for title in sheets if merits[title] == max(merits.values())]
    tables = [_from_grid(sheets[title], f"{source} (sheet {title})") for title in titles]
    for title, other in zip(titles[1:], tables[1:], strict=True):
        if _essence(other) != _essence(tables[0]):
            raise InputError(
                f"{source} has different tables in the sheets {titles[0]!r} and {title!r}; "
                "save the one that you mean in a file of its own"
            )
    return tables[0]


def _essence(table: Table) -> set[tuple[Cell, ...]]:
    names = sorted(name for name in table.columns if known_column(name) == name)
    return set(zip(*(table.columns[name] for name in names or table.columns), strict=True))


def _from_grid(rows: list[Row], source: str, semicolons: bool = False) -> Table:
    if not rows:
        raise InputError(f"{source} is empty; a table needs a header and at least one row")
    start = grids.find_header(rows)
    number, header = rows[start]
    if not grids.known_count(header) and any(is_number(cell) for cell in header[:2]):
        raise InputError(
            f"{source} has no header: row {number} holds values; "
            "add a first row that names the columns, such as stimulus,mos"
        )
    body = _data_rows(rows[start + 1 :], header, source)
    grids.check_size(len(body) * len(header), source)
    headings: list[str] = []
    columns = []
    for place, heading in enumerate(header):
        column = [cells[place] if place < len(cells) else None for _, cells in body]
        name = (as_text(heading) or "").strip()
        if not name or name.startswith("Unnamed: "):
            if _is_filler(column):
                continue
            unnamed_index = not headings and "stimulus" not in map(known_column, map(str, header))
            name = "stimulus" if unnamed_index else f"column_{place + 1}"
        headings.append(name)
        columns.append(column)
    return typed_table(source, [number for number, _ in body], headings, columns, semicolons)


def _data_rows(rows: list[Row], header: list[Cell], source: str) -> list[Row]:
    """The rows without comments, repeats of the header, or a closing summary."""
    body = []
    for number, cells in rows:
        first = cells[0]
        if cells == header or (type(first) is str and first.startswith(("# ", "```"))):
            continue
        if grids.filled(cells[len(header) :]):
            raise InputError(
                f"{source}, row {number}: {len(cells)} cells under a header of {len(header)}; "
                "put quotation marks around cells that hold the delimiter, such as decimal commas"
            )
        body.append((number, cells))
    while len(body) > 1 and _is_summary(body[-1][1]):
        logger.info("%s: row %d is a summary, and is left out", source, body.pop()[0])
    return body


def _is_summary(cells: list[Cell]) -> bool:
    words = [cell for cell in cells if not is_blank(cell) and not is_number(cell)]
    return len(words) == 1 and type(words[0]) is str and bare(words[0]) in _SUMMARIES


def _is_filler(column: Sequence[Cell]) -> bool:
    """Whether a column is empty, or the row numbers that pandas and R write."""
    return all(map(is_blank, column)) or all(str(cell).isdecimal() for cell in column)
