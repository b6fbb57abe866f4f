"""What a table says of people's opinions: which rows have a MOS, and how certain it is."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcqa_dist.databases.ratings import MOS_ROUNDING, half_width
from pcqa_dist.errors import InputError
from pcqa_dist.io.frames import numbers

logger = logging.getLogger(__name__)


def rated(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """The rows with a MOS, ordered by name so that no figure depends on the table's order."""
    mos = numbers(table, "mos")
    known = np.isfinite(mos)
    if not known.any():
        raise InputError(
            f"{name} has no subjective scores; add a column 'mos', or give a file with --scores"
        )
    if not known.all():
        logger.info("%s: left out %d of %d stimuli: no MOS", name, (~known).sum(), len(known))
    return table.assign(mos=mos)[known].sort_values("stimulus").reset_index(drop=True)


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
            if len(given) > 1 and abs(given.mean() - mos[row]) < MOS_ROUNDING:
                std[row], votes[row] = given.std(ddof=1), len(given)
                filled = np.append(given, np.full(most - len(given), np.median(given)))
                padded[:, row] = filled.mean(), filled.std(ddof=1), most
        std = np.where(np.isnan(std), ci / half_width(1, votes), std)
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
