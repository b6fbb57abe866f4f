"""Join tables by stimulus name."""

import math
from collections.abc import Sequence
from typing import Any

from pcqa_dist.databases.matching import match_names, stimulus_key
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some, stem
from pcqa_dist.io.table import Table

# Files word these differently without disagreeing, so the first wording stands.
_WORDINGS = frozenset({"stimulus", "distortion", "split", "error"})
_FILES = frozenset({"reference", "distorted", "content"})


def join(tables: Sequence[Table]) -> Table:
    """One row for each stimulus of any table, with the columns of all.

    Raises
    ------
    InputError
        If two tables give one stimulus different values in one column.
    """
    if len(tables) == 1:
        return tables[0]
    rows: list[dict[str, Any]] = []
    origins: list[str] = []
    for table in tables:
        if "stimulus" not in table.columns:
            raise InputError(
                f"{table.source} has no stimulus column to join by (its columns are "
                f"{some(table.columns, 8)}); name one 'stimulus'"
            )
        matches = match_names(table.columns["stimulus"], [row["stimulus"] for row in rows])
        for index, (row, match) in enumerate(zip(table.rows(), matches, strict=True)):
            if match is None:
                rows.append(row)
                origins.append(table.source)
            elif column := _merge(rows[match], row):
                raise table.error(
                    index,
                    f"{column} of {row['stimulus']!r} is {row[column]!r}, but "
                    f"{rows[match][column]!r} in an earlier table (such as {origins[match]}); "
                    "leave out one of the tables, or rename or delete that column",
                )
    names = dict.fromkeys(name for table in tables for name in table.columns)
    columns = {
        name: [row.get(name, "" if name == "error" else None) for row in rows] for name in names
    }
    return Table(some(table.source for table in tables), list(range(1, len(rows) + 1)), columns)


def _merge(row: dict[str, Any], other: dict[str, Any]) -> str | None:
    """Fill the blanks of `row` from `other`. Returns a column on which they disagree, if any."""
    for column, value in other.items():
        if row.get(column) in (None, ""):
            row[column] = value
        elif value is not None and not _agree(column, row[column], value):
            return column
    return None


def _agree(column: str, one: Any, other: Any) -> bool:
    if column in _WORDINGS:
        return True
    if column in _FILES:
        return stimulus_key(stem(one)) == stimulus_key(stem(other))
    if isinstance(one, str) or isinstance(other, str):
        return str(one) == str(other)
    # Spreadsheets save as few as nine digits.
    return math.isclose(one, other, rel_tol=1e-6)
