"""The cells of delimited text, and the row among a table's cells that is its header."""

import csv
import io
import itertools
import json
import re
import statistics
from collections.abc import Iterator

from pcqa_dist.errors import InputError
from pcqa_dist.io.cells import Cell, is_blank, is_number, unguard
from pcqa_dist.io.names import known_column

MAX_TABLE_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000
_HEADER_SEARCH_ROWS = 50

Row = tuple[int, list[Cell]]
"""A row's number, as an editor or a spreadsheet shows it, and its cells."""


def decode(data: bytes, source: str) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}: line {line} is not UTF-8 text; save the table as 'CSV UTF-8' or .xlsx"
        ) from None
    if "\0" in text:
        raise InputError(f"{source} is binary or damaged; save the table as CSV or .xlsx")
    return text


def text_rows(text: str, source: str) -> tuple[list[Row], str]:
    """The filled rows of delimited text, and the delimiter under which it is most like a table."""
    if declared := re.match(r'"?sep=(.)"?[\r\n]', text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = max(",;\t| ", key=lambda candidate: _merit(text, candidate))
    check_size(text.count(delimiter) + text.count("\n"), source)
    rows: list[Row] = []
    try:
        rows.extend(_split(text, delimiter))
    except csv.Error as error:
        raise InputError(
            f"{source}: the row after row {rows[-1][0] if rows else 0} is not valid CSV "
            f"({error}); look for an unclosed quotation mark"
        ) from None
    widths = [len(cells) for _, cells in rows[-10:]]
    ends_early = len(set(widths[:-1])) == 1 and 1 < widths[-1] < widths[0]
    if ends_early and text[-1] not in "\r\n":
        raise InputError(
            f"{source}: row {rows[-1][0]} ends early, so the file seems cut short; "
            "copy it again, or complete the row"
        )
    return rows, delimiter


def _split(text: str, delimiter: str) -> Iterator[Row]:
    ended = False

    def lines() -> Iterator[str]:
        nonlocal ended
        yield from io.StringIO(text, newline="")
        ended = True

    # Strict mode would also refuse a space after a closing quotation mark.
    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    for fields in reader:
        if ended:
            raise csv.Error("the file ends inside a quoted cell")
        cells: list[Cell] = [unguard(field) for field in fields]
        if any(cells):
            yield reader.line_num, cells


def _merit(text: str, delimiter: str) -> tuple[bool, int, int]:
    try:
        rows = list(itertools.islice(_split(text[:1_000_000], delimiter), _HEADER_SEARCH_ROWS))
    except csv.Error:
        rows = []
    if not rows:
        return False, 0, 0
    header = rows[find_header(rows)][1]
    splits = len(header) > 1 and statistics.median_high(len(cells) for _, cells in rows) > 1
    # Spaces are delimiters only where nothing else is.
    return splits and delimiter != " ", known_count(header), len(header) if splits else 1


def check_size(cells: int, source: str) -> None:
    """Refuse a table of more than `MAX_CELLS` cells."""
    if cells > MAX_CELLS:
        raise InputError(f"{source} exceeds the limit of {MAX_CELLS:,} cells; split it")


def filled(cells: list[Cell]) -> int:
    """The number of cells that hold something."""
    return sum(not is_blank(cell) for cell in cells)


def known_count(cells: list[Cell]) -> int:
    """How many of our columns a row names."""
    return len({known_column(cell) for cell in cells if isinstance(cell, str)} - {None})


def find_header(rows: list[Row]) -> int:
    """The index of the header: the row above the data that names the most of our columns."""
    top = [cells for _, cells in rows[:_HEADER_SEARCH_ROWS]]
    width = statistics.median_high(filled(cells) for cells in top)
    candidates, data_rows, below_words = [], 0, False
    for index, cells in enumerate(top):
        has_numbers = any(map(is_number, cells))
        # Below a full row of words, "reference,original,5" is data, though "name,1,2" is not.
        is_data = (
            below_words and has_numbers and "stimulus" not in map(known_column, map(str, cells))
        )
        if filled(cells) >= min(width, 2) and not is_data:
            candidates.append(index)
        below_words |= filled(cells) >= max(width, 2) and not has_numbers
        data_rows += filled(cells) >= max(width, 3) and has_numbers
        if data_rows == 2:
            break
    return max(candidates, key=lambda i: (known_count(top[i]), min(filled(top[i]), width - 1)))
