"""Tables of stimuli from stores, files, DataFrames and Datasets."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcqa_dist.databases.joining import join
from pcqa_dist.errors import InputError
from pcqa_dist.io.table import Table, check_scores, check_stimuli
from pcqa_dist.io.tables import parse_table, table_of

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


def load_table(source: Any) -> "pd.DataFrame":
    """Load a table with one row per stimulus.

    Parameters
    ----------
    source : path, URL, pandas.DataFrame, xarray.Dataset or list of dict
        A path is a store, or a CSV, TSV, xlsx or JSON file.
    """
    return _load(source).frame()


def join_tables(sources: Iterable[Any]) -> "pd.DataFrame":
    """Load tables and join them by stimulus name, whatever its case or extension.

    The result has every stimulus and every column of any table, so separate runs stack and
    separate metrics line up. Tables that disagree on a value raise `InputError`.
    """
    if isinstance(sources, str | os.PathLike) or hasattr(sources, "to_dict"):
        sources = [sources]
    tables = [_load(source) for source in sources]
    if not tables:
        raise InputError("no table was given; name a store or an exported table")
    return join(tables).frame()


def to_dataset(rows: Any) -> "xr.Dataset":
    """A list of dicts or a DataFrame as a Dataset on the dimension ``stimulus``.

    Text is held in object arrays, which never truncate it. A blank is NaN among numbers and
    empty among text.
    """
    import numpy as np
    import xarray as xr

    variables = {}
    for name, values in table_of(rows).columns.items():
        if any(isinstance(value, str) for value in values):
            array = np.array([value or "" for value in values], dtype=object)
        else:
            array = np.array(values, dtype=float if None in values else None)
        variables[name] = ("stimulus", array)
    return xr.Dataset(variables)


def _load(source: Any) -> Table:
    if not isinstance(source, str | os.PathLike):
        table = table_of(source)
    elif Path(source).is_file():
        table = parse_table(source)
    else:
        table = _load_elsewhere(os.fspath(source))
    check_stimuli(table)
    check_scores(table)
    return table


def _load_elsewhere(source: str) -> Table:
    from pcqa_dist.engine import store

    if store.is_store(source):
        return table_of(store.read_rows(source), source)
    if Path(source).is_dir():
        raise InputError(f"{source} is a folder but not a store; make one with `pcqa run --store`")
    return parse_table(source)
