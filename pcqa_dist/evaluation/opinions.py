"""What a table says about the uncertainty of its MOS."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from pcqa_dist.errors import InputError

_ROUNDING = 0.006  # of a MOS that is published to two places


def half_width(std: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Half the width of the 95 % Student interval of a mean."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return stdtrit(votes - 1, 0.975) * std / np.sqrt(votes)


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


@dataclass(frozen=True)
class Opinions:
    """Per stimulus, NaN where unknown: the mean rating, and its spread in each usual form.

    ``std`` has the divisor n - 1, ``ci`` is half the 95 % interval, and ``error`` is the
    standard error. The ``padded`` arrays describe the ratings after each stimulus has been
    filled up, with its median, to the largest number of votes in the table.
    """

    mos: np.ndarray
    std: np.ndarray
    votes: np.ndarray
    ci: np.ndarray
    error: np.ndarray
    padded_mos: np.ndarray
    padded_std: np.ndarray
    padded_votes: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Opinions":
        return Opinions(*(column[rows] for column in vars(self).values()))

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Opinions":
        """Read ``mos``, ``std``, ``votes``, ``ci`` and ``ratings``, and derive what is absent."""
        mos, std, votes, ci = (numbers(table, name) for name in ("mos", "std", "votes", "ci"))
        ratings = _ratings(table)
        most = max(map(len, ratings), default=0)
        padded = np.full((3, len(table)), np.nan)
        for row, given in enumerate(ratings):
            # A MOS that was screened or normalised does not have the spread of the raw ratings.
            if len(given) > 1 and abs(given.mean() - mos[row]) < _ROUNDING:
                std[row], votes[row] = given.std(ddof=1), len(given)
                filled = np.append(given, np.full(most - len(given), np.median(given)))
                padded[:, row] = filled.mean(), filled.std(ddof=1), most
        std = np.where(np.isnan(std), ci / half_width(np.ones(len(ci)), votes), std)
        derived = half_width(std, votes)
        ci = np.where(np.isnan(derived), ci, derived)
        with np.errstate(invalid="ignore", divide="ignore"):
            error = np.where(np.isnan(derived), ci / 1.96, std / np.sqrt(votes))
        return cls(mos, std, votes, ci, error, *padded)


def _ratings(table: pd.DataFrame) -> list[np.ndarray]:
    cells = table["ratings"].dropna().astype(str) if "ratings" in table else pd.Series()
    try:
        return [np.array(cells.get(row, "").split(), dtype=float) for row in table.index]
    except ValueError as error:
        raise InputError(f"column 'ratings' must hold numbers between spaces: {error}") from error
