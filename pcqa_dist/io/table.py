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
    usual_mark: str = ".",
) -> Table:
    """Give the columns our names, and each one type.

    `usual_mark` is the decimal mark to assume where no cell proves one.
    """
    names = canonical_columns(headings)
    table = Table(source, numbers, {})
    for heading, name, column in zip(headings, names, columns, strict=True):
        if table.columns.setdefault(name, list(column)) != list(column):
            raise InputError(f"{source} has two columns named {heading!r}; rename or delete one")
    marks = {
        name: cells.decimal_marks(column)
        for name, column in table.columns.items()
        if name in NUMBER_COLUMNS or (name not in TEXT_COLUMNS and cells.holds_numbers(column))
    }
    table_marks = set().union(*marks.values())
    for name, column in table.columns.items():
        if name in marks:
            table.columns[name] = _numbers(table, name, marks[name] or table_marks, usual_mark)
        else:
            truths = None if name in TEXT_COLUMNS else cells.as_truths(column)
            table.columns[name] = truths or [cells.as_text(cell) for cell in column]
    if "error" in table.columns:
        table.columns["error"] = [text or "" for text in table.columns["error"]]
    return table


def _numbers(table: Table, name: str, marks: set[str], usual_mark: str) -> list[Cell]:
    values: list[Cell] = []
    for index, cell in enumerate(table.columns[name]):
        if cells.is_missing(cell):
            values.append(None)
            continue
        # With no proof either way, 1.234 is a fraction; 1,234 is one only among semicolons.
        assumed = {"."} if "." in str(cell) else {usual_mark, ","}
        found = cells.readings(str(cell) if isinstance(cell, str) else cell, marks or assumed)
        if not found:
            raise table.error(index, f"{name} is {cell!r}, not a number; correct it or clear it")
        if len(found) > 1:
            raise table.error(
                index,
                f"{name} is {cell!r}, which may mean {min(found)} or {max(found)}; "
                "use one decimal mark throughout, and no thousands separators",
            )
        values.append(found.pop())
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
        if past_any_scale or (gap > 3 and share >= 0.9):
            raise table.error(
                index,
                f"{column} {scores[index]:g} is far outside the scale of the other scores, which "
                f"reach {low:g}; correct it (was a decimal mark lost?)",
            )
