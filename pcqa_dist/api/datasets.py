"""Rows as the Datasets that Python callers get. The command line never pays for these imports."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import xarray


def to_dataset(rows: Any) -> "xarray.Dataset":
    """A list of dicts or a DataFrame as a Dataset on the dimension ``stimulus``.

    Text is held in object arrays, which never truncate it. A blank is NaN among numbers and
    empty among text.
    """
    import xarray

    from pcqa_dist.io.tables import table_of

    variables = {}
    for name, values in table_of(rows).columns.items():
        if any(isinstance(value, str) for value in values):
            array = np.array([value or "" for value in values], dtype=object)
        else:
            array = np.array(values, dtype=float if None in values else None)
        variables[name] = ("stimulus", array)
    return xarray.Dataset(variables)
