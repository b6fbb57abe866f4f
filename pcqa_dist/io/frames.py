"""The numbers in a DataFrame's columns."""

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError


def numbers(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column as float64; all NaN if the table lacks it."""
    if column not in table:
        return np.full(len(table), np.nan)
    cells = table[column].replace("", None)
    values = pd.to_numeric(cells, errors="coerce")
    if (text := cells[values.isna() & cells.notna()]).size:
        raise InputError(
            f"column {column!r} holds {text.iloc[0]!r}, which is not a number; "
            "correct the cell or leave it empty"
        )
    return values.to_numpy(dtype=float, na_value=np.nan, copy=True)
