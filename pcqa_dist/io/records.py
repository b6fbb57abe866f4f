"""Rows in any of the containers that users hold them in, as built-in values."""

from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io.cells import Cell, is_blank

Record = dict[str, Cell]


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
    if type(value) is float:
        return None if value != value else value
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if is_blank(value):
        return None
    return value if isinstance(value, str | int | float) else str(value)
