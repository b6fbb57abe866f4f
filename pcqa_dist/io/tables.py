"""Read manifests, score files and feature tables as people save them."""

import json
import logging
import math
import os
import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io import grids
from pcqa_dist.io.cells import Cell, Text, as_text, is_blank, is_missing, is_number, readings
from pcqa_dist.io.grids import Row
from pcqa_dist.io.names import bare, is_average, is_statistic, known_column
from pcqa_dist.io.paths import open_binary
from pcqa_dist.io.records import plain_rows
from pcqa_dist.io.table import Table, typed_table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json")
_UNIT = re.compile(r"\([^()]*\)|\[[^][]*\]")
_AVERAGES: dict[str, Callable[[list[float]], float]] = {
    **dict.fromkeys(("mean", "average", "avg"), lambda values: sum(values) / len(values)),
    "median": statistics.median,
}

logger = logging.getLogger(__name__)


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
    """Read a CSV, TSV, xlsx or JSON file, without checking its stimuli or scores.

    The usual columns get our names (``ppc`` is ``stimulus``), and names stay text.
    """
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
    return _from_grid(rows, source, delimiter)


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
    from pcqa_dist.io.workbooks import workbook_sheets

    sheets = {title: rows for title, rows in workbook_sheets(data, source).items() if rows}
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


def _from_grid(rows: list[Row], source: str, delimiter: str = "") -> Table:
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
    if delimiter == " ":
        _check_full(body, header, source)
    grids.check_size(len(body) * len(header), source)
    headings: list[str] = []
    columns = []
    for place, heading in enumerate(header):
        column = [cells[place] if place < len(cells) else None for _, cells in body]
        name = (as_text(heading) or "").strip()
        if not name or name.startswith("Unnamed: "):
            is_index = not headings or name.startswith("Unnamed: 0")
            if all(map(is_blank, column)) or (is_index and _numbers_rows(column)):
                continue
            unnamed_index = not headings and "stimulus" not in map(known_column, map(str, header))
            name = "stimulus" if unnamed_index else f"column_{place + 1}"
        headings.append(name)
        columns.append(column)
    numbers = [number for number, _ in body]
    return typed_table(source, numbers, headings, columns, semicolons=delimiter == ";")


def _data_rows(rows: list[Row], header: list[Cell], source: str) -> list[Row]:
    """The rows without units, comments, repeats of the header, or closing summaries."""
    if rows and _is_units(rows[0][1]):
        logger.info("%s: row %d holds units, and is left out", source, rows[0][0])
        rows = rows[1:]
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
    end = len(body)
    for index in range(len(body) - 1, 0, -1):
        if not is_statistic(label := _only_word(body[index][1])):
            break
        # A stimulus may be called "max", but not below the mean.
        end = index if is_average(label) else end
    if end < len(body):
        _check_summary(body[end], body[:end], source)
    for number, _ in body[end:]:
        logger.info("%s: row %d is a summary, and is left out", source, number)
    return body[:end]


def _is_units(cells: list[Cell]) -> bool:
    """A bracket in the first cell proves nothing, since a stimulus may be called "(a)"."""
    units = [type(cell) is str and bool(_UNIT.fullmatch(cell)) for cell in cells]
    return any(units[1:]) and all(
        unit or is_missing(cell) for unit, cell in zip(units, cells, strict=True)
    )


def _check_summary(row: Row, above: list[Row], source: str) -> None:
    """Filters and poolings are called "mean" and "median" too, so the numbers must bear it out."""
    number, cells = row
    label = _only_word(cells)
    if (average := _AVERAGES.get(bare(label))) is None:
        return
    verdicts = [
        _sums_up(cell, [other[place] for _, other in above if place < len(other)], average)
        for place, cell in enumerate(cells)
        if is_number(cell)
    ]
    if 2 * sum(verdicts) < len(verdicts):
        raise InputError(
            f"{source}, row {number}: {label!r} is not the {label.lower()} of the rows above; "
            "delete the row if it is a summary, or else move it up or rename it"
        )


def _sums_up(cell: Cell, column: list[Cell], average: Callable[[list[float]], float]) -> bool:
    """Whether a number is a column's average as far as its digits go, with either decimal mark."""
    for value, *others in zip(*filter(None, map(readings, [cell, *column])), strict=True):
        known = [other for other in others if other is not None and abs(other) < math.inf]
        if value is not None and known:
            rounding = 0.51 * 10.0 ** -len(str(value).partition(".")[2])
            if math.isclose(value, average(known), rel_tol=1e-6, abs_tol=rounding):
                return True
    return False


def _only_word(cells: list[Cell]) -> str:
    words = [cell for cell in cells if not is_blank(cell) and not is_number(cell)]
    return words[0] if len(words) == 1 and type(words[0]) is str else ""


def _check_full(rows: list[Row], header: list[Cell], source: str) -> None:
    """Spaces do not show which cell of a row is the empty one."""
    width = grids.filled(header)
    for number, cells in rows:
        if len(cells) - (cells[-1] == "") < width:
            raise InputError(
                f"{source}, row {number}: {grids.filled(cells)} cells under a header of {width}; "
                "write NA for no value, or put commas between the cells"
            )


def _numbers_rows(column: Sequence[Cell]) -> bool:
    """Whether a column could be the row numbers that pandas and R write."""
    return all(str(cell).isdecimal() for cell in column)
