"""Which columns of a table are scores, and in which direction they point."""

import difflib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.io.names import canonical_columns, some
from pcqa_dist.metrics.columns import column_value, is_setting

Columns = str | Iterable[str] | Mapping[str, str]
_DIRECTIONS = ("higher", "lower")


def headline_columns(table: pd.DataFrame) -> dict[str, str]:
    """``predicted_mos`` and each metric's headline values, with their directions."""
    found = {"predicted_mos": "higher"} if "predicted_mos" in table else {}
    for column in table.columns:
        value = column_value(column, table)
        if value and value.direction != "none" and (value.headline or value.name == "score"):
            found[column] = value.direction
    return found


def requests(columns: Columns) -> list[tuple[str, str | None]]:
    """Each name or pattern, with the direction that it declares, as in "my_error:lower"."""
    if isinstance(columns, Mapping):
        for name, direction in columns.items():
            if direction not in _DIRECTIONS:
                raise InputError(f"the direction of {name!r} is {direction!r}; say higher or lower")
        return list(columns.items())
    parsed: list[tuple[str, str | None]] = []
    for text in [columns] if isinstance(columns, str) else columns:
        name, _, direction = text.rpartition(":")
        declared = name and direction.strip().lower() in _DIRECTIONS
        parsed.append((name, direction.strip().lower()) if declared else (text, None))
    return parsed


def matching_columns(table: pd.DataFrame, pattern: str) -> list[str]:
    """The column of this name, or else those that a pattern or a metric's label stands for."""
    any_case = (name for name in table.columns if name.casefold() == pattern.casefold())
    for name in (pattern, *any_case, *canonical_columns([pattern])):
        if name in table:
            return [name]
    return [
        column
        for column in table.columns
        if (fnmatchcase(column, pattern) or column.startswith(f"{pattern}."))
        and not is_setting(column, table)
    ]


def chosen_columns(table: pd.DataFrame, wanted: list[tuple[str, str | None]]) -> dict[str, str]:
    """The table's columns among those requested, with their directions.

    A direction is declared by the user or by the metric. It is never taken from the data,
    which would hide a metric that points the wrong way.
    """
    chosen = {}
    for pattern, declared in wanted:
        matches = matching_columns(table, pattern)
        for column in matches:
            value = column_value(column, table)
            known = "higher" if column in ("mos", "predicted_mos") else value and value.direction
            if (direction := declared or known) in _DIRECTIONS:
                chosen[column] = str(direction)
            elif len(matches) == 1 or value is None:
                raise InputError(
                    f"say which way {column!r} points: '{column}:higher' if higher scores are "
                    f"better, or '{column}:lower'"
                )
    return chosen


def require_columns(tables: list[pd.DataFrame], patterns: Iterable[str]) -> None:
    """Refuse a name or pattern that fits no column of any table."""
    for pattern in patterns:
        if not any(matching_columns(table, pattern) for table in tables):
            names = [*dict.fromkeys(name for table in tables for name in table.columns)]
            close = difflib.get_close_matches(pattern, names, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"there are {some(names, 12)}"
            raise InputError(f"no column is named {pattern!r}; {hint}")
