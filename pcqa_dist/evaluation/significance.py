"""The F-test between the residuals of metrics (Sheikh, Sabir and Bovik, 2006)."""

import logging

import numpy as np
import pandas as pd
from scipy.special import fdtri

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.mapping import fit_curve

logger = logging.getLogger(__name__)


def critical_ratio(stimuli: int, *, tails: int = 1) -> float:
    """The ratio of two residual variances beyond which they differ with 95 % confidence."""
    return float(fdtri(stimuli - 1, stimuli - 1, 1 - 0.05 / tails))


def significance_matrix(residuals: np.ndarray, *, tails: int = 1) -> np.ndarray:
    """Compare metrics by their residuals on the same stimuli, shape (metrics, stimuli).

    An entry is "1" if its row's metric is significantly better than its column's, "0" if it is
    worse, and "-" otherwise. Nothing corrects for the number of comparisons.
    """
    variances = residuals.var(axis=1, ddof=1)
    better = variances > critical_ratio(residuals.shape[1], tails=tails) * variances[:, None]
    return np.select([better, better.T], ["1", "0"], "-")


def compare(
    predictions: pd.DataFrame, *, mapping: str = "logistic4", tails: int = 1
) -> pd.DataFrame:
    """The matrix of each database in an evaluation's predictions, on its common stimuli."""
    matrices = []
    for database, rows in predictions.groupby("database", sort=False):
        metrics = rows["metric"].unique()
        scores = rows.pivot(index="stimulus", columns="metric", values="mapped")[metrics].dropna()
        if len(scores) < 3:
            raise InputError(
                f"{database}: the metrics have {len(scores)} stimuli in common; "
                "choose fewer with --column"
            )
        if len(scores) <= 50:
            logger.warning("%s: with %d stimuli the F-test is unreliable", database, len(scores))
        mos = rows.groupby("stimulus")["mos"].first()[scores.index].to_numpy()
        residuals = []
        for metric, given in rows.groupby("metric", sort=False):
            mapped = scores[metric].to_numpy()
            if len(given) > len(scores) and mapping != "none":
                common = given.set_index("stimulus")["score"][scores.index].to_numpy()
                mapped = fit_curve(common, mos, mapping)(common)
            residuals.append(mos - mapped)
        entries = significance_matrix(np.array(residuals), tails=tails)
        heads = {"database": database, "metric": metrics, "n": len(scores)}
        if taken := heads.keys() & set(metrics):
            raise InputError(f"the matrix has its own column {taken.pop()!r}; rename that score")
        matrices.append(pd.DataFrame(heads | dict(zip(metrics, entries.T, strict=True))))
    return pd.concat(matrices, ignore_index=True)
