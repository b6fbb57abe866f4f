"""Tables of stimuli from stores, files, DataFrames and Datasets."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.arguments import several
from pcqa_dist.databases.basics import restore_sample_deviation
from pcqa_dist.databases.joining import join
from pcqa_dist.databases.scores import combine_scores, read_score_files
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import bare
from pcqa_dist.io.table import Table, check_scores, check_stimuli
from pcqa_dist.io.tables import parse_table, table_of

if TYPE_CHECKING:
    import pandas as pd


def load_table(source: Any) -> "pd.DataFrame":
    """Load a table with one row per stimulus.

    Parameters
    ----------
    source : path, URL, pandas.DataFrame, xarray.Dataset or list of dict
        A path is a store, or a CSV, TSV, xlsx or JSON file.
    """
    return _load(source).frame()


def join_tables(tables: Any) -> "pd.DataFrame":
    """Load tables and join them by stimulus name, whatever its case or extension.

    The result has every stimulus and every column of any table, so separate runs stack and
    separate metrics line up. Tables that disagree on a value raise `InputError`.
    """
    return join([_load(source) for source in as_sources(tables)]).frame()


def as_sources(tables: Any) -> list[Any]:
    """One table or several, as a list. A list of dicts is one table."""
    if not (sources := several(tables)):
        raise InputError("no table was given; name a store or an exported table")
    return [sources] if isinstance(sources[0], dict) else sources


def _load(source: Any) -> Table:
    if not isinstance(source, str | os.PathLike):
        table = table_of(source)
    elif os.fspath(source).lower().endswith(".mat"):
        table = combine_scores(read_score_files(source))
    elif Path(source).expanduser().is_file():
        table = parse_table(source)
    else:
        table = _load_elsewhere(os.fspath(source))
    if not table.numbers:
        raise InputError(f"{table.source} has no rows; give a table with a row for each stimulus")
    check_stimuli(table)
    check_scores(table)
    restore_sample_deviation(table)
    _tidy_metric_columns(table)
    return table


def _tidy_metric_columns(table: Table) -> None:
    """Restore the letter case of metrics' columns, and see that their values are numbers."""
    labels = {}
    for column, values in table.columns.items():
        if column.endswith(".metric"):
            labels[column.removesuffix(".metric")] = str(next(filter(None, values), ""))
    columns = {}
    for column, values in table.columns.items():
        label, _, name = column.partition(".")
        is_text = any(isinstance(value, str) for value in values)
        # Looking a column up imports its metric, so leave alone those that are in order.
        if name and (is_text or column != column.lower()):
            metric = labels.get(label, label.lower().replace(" ", "_"))
            declared, is_value = _declared(metric, name)
            if is_text and is_value:
                values = table.as_numbers(column)
            proper = f"{label if label in labels else metric}.{declared}"
            if declared and proper not in table.columns and proper not in columns:
                column = proper
        columns[column] = values
    table.columns = columns


def _declared(metric_name: str, name: str) -> tuple[str | None, bool]:
    """A metric's own spelling of one of its columns, and whether that column is a value."""
    from pcqa_dist.metrics.columns import column_metric

    metric = column_metric(f"{metric_name}.{name}")
    if metric is None:
        return None, False
    values = [value.name for value in metric.values]
    names = [*values, *(option.name for option in metric.options()), "version"]
    found = [other for other in names if bare(other) == bare(name)]
    declared = name if name in found else found[0] if len(found) == 1 else None
    return declared, declared in values


def _load_elsewhere(source: str) -> Table:
    from pcqa_dist.engine import store

    if store.is_store(source):
        return table_of(store.read_rows(source), source)
    if Path(source).is_dir():
        raise InputError(f"{source} is a folder but not a store; make one with `pcqa run --store`")
    return parse_table(source)
