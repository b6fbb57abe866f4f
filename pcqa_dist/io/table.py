"""A table as plain Python values, typed and checked, that remembers where each row came from."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pcqa_dist.errors import InputError
from pcqa_dist.io import cells
from pcqa_dist.io.cells import Cell
from pcqa_dist.io.names import NUMBER_COLUMNS, TEXT_COLUMNS, canonical_columns, name_key

if TYPE_CHECKING:
    import pandas as pd

_REAL_COLUMNS = NUMBER_COLUMNS - {"votes"}


@dataclass
class Table:
    """Columns of text, numbers or booleans, with None for a blank.

    Attributes
    ----------
    source : str
        The file, for messages.
    numbers : list of int
        Each row's number in that file.
    columns : dict of str to list
    """

    source: str
    numbers: list[int]
    columns: dict[str, list[Any]]

    def error(self, index: int, problem: str) -> InputError:
        """An error about the row at `index`."""
        return InputError(f"{self.source}, row {self.numbers[index]}: {problem}")

    def rows(self) -> list[dict[str, Any]]:
        """One dict per row."""
        rows = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def as_numbers(self, name: str) -> list[Any]:
        """A column that must hold numbers, even if they were stored as text."""
        column = _demand_numbers(self, name)
        return _choose_readings(self, name, column, cells.decimal_marks(column))

    def take(self, indices: Sequence[int]) -> "Table":
        """The rows at these indices."""
        columns = {name: [values[i] for i in indices] for name, values in self.columns.items()}
        return Table(self.source, [self.numbers[i] for i in indices], columns)

    def frame(self) -> "pd.DataFrame":
        """The table as a DataFrame, with NaN for a blank."""
        import pandas as pd

        return pd.DataFrame(
            {
                name: [math.nan if value is None else value for value in values]
                for name, values in self.columns.items()
            }
        )


def typed_table(
    source: str,
    numbers: list[int],
    headings: Sequence[str],
    columns: Sequence[Sequence[Cell]],
    semicolons: bool = False,
) -> Table:
    """Give the columns our names, and each one type.

    `semicolons` says that they separated the cells, as they do where commas are decimal marks.
    """
    names = canonical_columns(headings)
    table = Table(source, numbers, {})
    for heading, name, column in zip(headings, names, columns, strict=True):
        if table.columns.setdefault(name, list(column)) != list(column):
            raise InputError(f"{source} has two columns named {heading!r}; rename or delete one")
    numeric = {}
    for name, column in table.columns.items():
        if name in NUMBER_COLUMNS:
            numeric[name] = _demand_numbers(table, name)
        elif name in TEXT_COLUMNS:
            table.columns[name] = [cells.as_text(cell) for cell in column]
        elif (found := cells.column_readings(column)) is not None:
            numeric[name] = found
        else:
            table.columns[name] = cells.as_truths(column) or list(map(cells.as_text, column))
    marks = {name: cells.decimal_marks(found) for name, found in numeric.items()}
    table_marks = set().union(*marks.values())
    for name, found in numeric.items():
        proven = marks[name] or table_marks
        if not marks[name] and proven == {","} and not semicolons and _has_points(table, name):
            # Another column's "28,37" may be a list, which must not turn 35.123 into 35123.
            proven = {",", "."}
        table.columns[name] = _choose_readings(table, name, found, proven, semicolons)
    if "error" in table.columns:
        table.columns["error"] = [text or "" for text in table.columns["error"]]
    return table


def _has_points(table: Table, name: str) -> bool:
    return any(isinstance(cell, str) and "." in cell for cell in table.columns[name])


def _demand_numbers(table: Table, name: str) -> list[cells.Readings]:
    column = []
    for index, cell in enumerate(table.columns[name]):
        found = cells.readings(str(cell).strip() if isinstance(cell, str) else cell)
        if found is None:
            raise table.error(index, f"{name} is {cell!r}, not a number; correct it or clear it")
        column.append(found)
    return column


def _choose_readings(
    table: Table, name: str, column: list[cells.Readings], marks: set[str], semicolons: bool = False
) -> list[Cell]:
    values: list[Cell] = []
    for index, (point, comma) in enumerate(column):
        value = comma if point is None else point
        if point is not None and comma is not None and name in _REAL_COLUMNS:
            value = min(point, comma, key=abs)  # no rating scale runs into the thousands
        elif point is not None and comma is not None and point != comma:
            cell = table.columns[name][index]
            # With no proof either way, 1.234 is a fraction; 1,234 is one only among semicolons.
            if len(marks) == 2 or not (marks or "." in cell or semicolons):
                raise table.error(
                    index,
                    f"{name} is {cell!r}, which may mean {min(point, comma)} or "
                    f"{max(point, comma)}; use one decimal mark, and no thousands separators",
                )
            value = comma if "," in (marks or cell) else point
        values.append(float(value) if value is not None and name in _REAL_COLUMNS else value)
    return values


def check_stimuli(table: Table) -> None:
    """Refuse a row without a stimulus name, or with that of an earlier row."""
    first: dict[str, int] = {}
    names = table.columns.get("stimulus", [])
    files = table.columns.get("distorted")
    for index, name in enumerate(names):
        if name is None:
            raise table.error(index, "the stimulus has no name; name it or delete the row")
        # Where the files are listed, a.ply and A.pcd can be two stimuli.
        earlier = first.setdefault(name if files else name_key(name), index)
        if earlier != index:
            raise table.error(
                index,
                f"stimulus {name!r} is already in row {table.numbers[earlier]}; "
                "delete one of the rows, or give each its own name",
            )


def check_scores(table: Table, column: str = "mos") -> None:
    """Refuse a score that stands far above the others, as when a decimal mark was lost."""
    scores = table.columns.get(column, [])
    ranked = sorted((abs(score), index) for index, score in enumerate(scores) if score is not None)
    for below, ((low, _), (high, index)) in enumerate(itertools.pairwise(ranked), start=1):
        gap, share = high / max(low, 1), below / len(ranked)
        # No usual scale goes past 100. Within that, it takes many rows to show what the scale is.
        past_any_scale = high > 110 and (gap > 50 or (gap > 3 and share >= 0.5))
        past_small_scale = low <= 10 and high > 15 and gap > 3 and share >= 0.8
        if past_any_scale or past_small_scale:
            raise table.error(
                index,
                f"{column} {scores[index]:g} is far outside the scale of the other scores, which "
                f"reach {low:g}; correct it (was a decimal mark lost?)",
            )
