"""PLCC, SROCC, KROCC, RMSE and outlier ratio, with bootstrap intervals by content."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcqa_dist.evaluation.kernels import rank_correlations
from pcqa_dist.evaluation.mapping import Curve, fit_curve

STATISTICS = ("plcc", "srocc", "krocc", "rmse", "outlier_ratio")
NO_SPREAD = "the outlier ratio needs ci, or std and votes"
_FEWEST = 3  # stimuli for a correlation, and contents for an interval
_BLOCK = 200_000  # weights held at once


@dataclass(frozen=True)
class Sample:
    """Scores beside opinions, one entry per stimulus.

    Attributes
    ----------
    scores : ndarray
        Finite, and turned so that higher is better.
    bounds : ndarray
        The error beyond which a stimulus is an outlier; NaN where it is unknown.
    contents : ndarray
        Labels of the source contents.
    on_scale : bool
        Whether the scores estimate MOS as they are, so that errors mean something unmapped.
    """

    scores: np.ndarray
    mos: np.ndarray
    bounds: np.ndarray
    contents: np.ndarray
    on_scale: bool = True

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        columns = (self.scores, self.mos, self.bounds, self.contents)
        scores, mos, bounds, contents = (column[rows] for column in columns)
        return Sample(scores, mos, bounds, contents, self.on_scale)


def agreement(
    sample: Sample,
    subsets: Sequence[np.ndarray] | None = None,
    *,
    mapping: str = "logistic4",
    resamples: int = 0,
    seed: int = 0,
    adjust_rmse: bool = False,
) -> list[dict[str, Any]]:
    """Fit the mapping on the whole sample, and measure the agreement in each subset.

    Parameters
    ----------
    subsets : sequence of index arrays, optional
        By default, the whole sample.
    resamples : int
        If not 0, add 95 % percentile intervals, ``<statistic>_low`` and ``<statistic>_high``.
        Whole contents are drawn with replacement, and the mapping is fitted again each time.
    adjust_rmse : bool
        Divide by the stimuli less the fitted parameters, as in ITU-T P.1401.

    Returns
    -------
    list of dict
        Per subset: ``n``, the statistics, and a ``note`` that says why any of them is NaN.
    """
    subsets = [np.arange(len(sample.mos))] if subsets is None else subsets
    curve = fit_curve(sample.scores, sample.mos, mapping)
    spent = curve.parameters if adjust_rmse else 0
    has_errors = sample.on_scale or mapping != "none"

    def measure(rows: np.ndarray, mapped: np.ndarray, weights: np.ndarray) -> np.ndarray:
        values = _statistics(sample[rows], mapped[:, rows], weights[:, rows], spent)
        return values if has_errors else values * [1, 1, 1, np.nan, np.nan]

    mapped, once = curve(sample.scores)[None], np.ones((1, len(sample.mos)))
    results: list[dict[str, Any]] = [
        {"n": len(rows), **dict(zip(STATISTICS, measure(rows, mapped, once)[0], strict=True))}
        for rows in subsets
    ]
    if resamples:
        varied = [len(set(sample.contents[rows])) >= _FEWEST for rows in subsets]
        draws: list[list[np.ndarray]] = [[np.empty((0, len(STATISTICS)))] for _ in subsets]
        for weights in _resample(sample.contents, resamples * any(varied), seed):
            mapped = curve.refit(sample.scores, sample.mos, weights)
            for index in np.flatnonzero(varied).tolist():
                draws[index].append(measure(subsets[index], mapped, weights))
        for result, blocks in zip(results, draws, strict=True):
            result |= _intervals(np.concatenate(blocks))
    for result, rows in zip(results, subsets, strict=True):
        result["note"] = _explain(sample[rows], curve, result, has_errors)
    return results


def correlations(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """SROCC and KROCC for each row of weights, shape (resamples, 2)."""
    order = np.argsort(x)
    x_levels, y_levels = (np.unique(v[order], return_inverse=True)[1] for v in (x, y))
    out, work = np.empty((len(weights), 2)), np.empty((3, len(x) + 1))
    rank_correlations(x_levels, y_levels, np.ascontiguousarray(weights[:, order]), work, out)
    return out


def pearson(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """PLCC for each row of weights. ``x`` has one row for all, or one for each."""
    # Measuring from a value that was drawn makes the variance of a constant exactly zero.
    drawn = weights.argmax(axis=1, keepdims=True)
    share = weights / weights.sum(axis=1, keepdims=True)
    centred = []
    for values in np.broadcast_arrays(x, y, weights)[:2]:
        shifted = values - np.take_along_axis(values, drawn, axis=1)
        centred.append(shifted - np.vecdot(share, shifted)[:, None])
    dx, dy = centred
    with np.errstate(invalid="ignore", divide="ignore"):
        spread = np.sqrt(np.vecdot(share * dx, dx) * np.vecdot(share * dy, dy))
        return np.clip(np.vecdot(share * dx, dy) / spread, -1, 1)


def _statistics(sample: Sample, mapped: np.ndarray, weights: np.ndarray, spent: int) -> np.ndarray:
    values = np.full((len(weights), len(STATISTICS)), np.nan)
    if not len(sample.mos):
        return values
    count, errors = weights.sum(axis=1), np.abs(sample.mos - mapped)
    known = np.isfinite(sample.bounds)
    with np.errstate(invalid="ignore", divide="ignore"):
        values[:, 0] = pearson(mapped, sample.mos, weights)
        values[:, 1:3] = correlations(sample.scores, sample.mos, weights)
        values[:, 3] = np.sqrt(np.vecdot(weights, errors**2) / (count - spent))
        values[:, 4] = np.vecdot(weights, errors > sample.bounds) / np.vecdot(weights, known)
    values[count < _FEWEST, :3] = np.nan
    values[count <= spent, 3] = np.nan
    return values


def _resample(contents: np.ndarray, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of weights. The draws depend only on the seed and on which contents there are."""
    names, codes = np.unique(contents, return_inverse=True)
    random, step = np.random.default_rng(seed), max(1, _BLOCK // max(1, len(codes)))
    for start in range(0, resamples, step):
        even = np.full(len(names), 1 / len(names))
        counts = random.multinomial(len(names), even, size=min(step, resamples - start))
        yield counts[:, codes].astype(float)


def _intervals(draws: np.ndarray) -> dict[str, float]:
    intervals: dict[str, Any] = {}
    for name, values in zip(STATISTICS, draws.T, strict=True):
        defined = values[np.isfinite(values)]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
        intervals |= {f"{name}_low": low, f"{name}_high": high}
    return intervals


def _explain(sample: Sample, curve: Curve, result: dict[str, Any], has_errors: bool) -> str:
    notes = [curve.note]
    if len(sample.mos) < _FEWEST:
        return f"correlations need {_FEWEST} stimuli"
    if np.ptp(sample.scores) == 0 or np.ptp(sample.mos) == 0:
        notes.append(f"the {'scores' if np.ptp(sample.scores) == 0 else 'MOS'} do not vary")
    elif np.isnan(result["plcc"]):
        notes.append("the mapping is flat here")
    elif "srocc_low" in result and np.isnan(result["srocc_low"]):
        notes.append(f"intervals need {_FEWEST} contents")
    if not has_errors:
        notes.append("RMSE and outlier ratio need a mapping")
    elif np.isnan(result["rmse"]):
        notes.append("the adjusted RMSE needs more stimuli than parameters")
    if has_errors and np.isnan(result["outlier_ratio"]):
        notes.append(NO_SPREAD)
    return "; ".join(filter(None, notes))
