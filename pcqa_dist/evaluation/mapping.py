"""Logistic curves from a metric's scale to the MOS scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pcqa_dist.evaluation.kernels import fit_sigmoids

# Each mapping, with the number of parameters that it fits.
MAPPINGS = {"logistic4": 4, "logistic5": 5, "none": 0}
_START_SLOPES = np.log(2.0) * np.arange(-4, 9)


@dataclass(frozen=True)
class Curve:
    """f(x) = A·S(k(z - m)) + B + C·z, where z = (x - centre) / unit and S is the logistic function.

    Attributes
    ----------
    coefficients : ndarray
        (ln k, m, A, B, C).
    parameters : int
        How many parameters were fitted: 4 or 5, 2 for a straight line, 1 for a constant, and 0
        for the identity.
    note : str
        What a reader of the statistics should know about the fit, if anything.
    """

    centre: float
    unit: float
    coefficients: np.ndarray
    parameters: int
    note: str = ""

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return _values((scores - self.centre) / self.unit, self.coefficients[None])[0]

    def refit(self, scores: np.ndarray, mos: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The mapped scores under each row of weights, shape (resamples, stimuli).

        A resample's optimum lies near this curve, so one descent from here replaces the search,
        and it stops at a precision far finer than any interval.
        """
        if self.parameters < 4:
            return np.broadcast_to(self(scores), weights.shape)
        z = (scores - self.centre) / self.unit
        starts = np.tile(self.coefficients[:2], (len(weights), 1))
        return _values(z, _descend(z, mos, weights, starts, self.parameters, 1e-5, 30))


def fit_curve(scores: np.ndarray, mos: np.ndarray, mapping: str = "logistic4") -> Curve:
    """Fit a mapping by least squares, whatever the offset, unit and sign of the scores.

    A single descent often ends in a poor local minimum. So each of 13 slopes takes the best of
    23 midpoints, all 13 are refined, and the best result is kept.

    Parameters
    ----------
    scores, mos : ndarray
        Finite float64 values, one per stimulus.
    mapping : {"logistic4", "logistic5", "none"}
        The five-parameter curve (Sheikh et al., 2006) adds a linear term.
    """
    parameters = MAPPINGS[mapping]
    if not parameters or not len(scores):
        return Curve(0.0, 1.0, np.array([0.0, 0.0, 0.0, 0.0, 1.0]), 0)
    if np.ptp(scores) == 0:
        return Curve(0.0, 1.0, np.array([0.0, 0.0, 0.0, mos.mean(), 0.0]), 1)
    low, centre, high = np.percentile(scores, [25, 50, 75])
    unit = (high - low) / 1.349 or scores.std(ddof=1)
    z = (scores - centre) / unit
    if len(z) <= parameters:
        slope, level = np.polyfit(z, mos, 1)
        line = np.array([0.0, 0.0, 0.0, level, slope])
        return Curve(centre, unit, line, 2, "too few stimuli for the curve: fitted a line")

    reach = np.ptp(z) / 2
    midpoints = [z.min() - reach, *np.percentile(z, np.arange(0, 101, 5)), z.max() + reach]
    grid = np.stack(np.meshgrid(_START_SLOPES, midpoints, indexing="ij"), axis=-1)
    once = np.ones((1, len(z)))
    errors = _descend(z, mos, once, grid.reshape(-1, 2), parameters, 0.0, 1)[:, 5]
    starts = grid[np.arange(len(grid)), errors.reshape(len(grid), -1).argmin(axis=1)]
    fits = _descend(z, mos, once, starts, parameters, 1e-12, 200)
    best = fits[fits[:, 5].argmin(), :5]

    steps = np.diff(_values(np.sort(z), best[None])[0])
    wavers = parameters == 5 and steps.max() > 1e-9 and steps.min() < -1e-9
    return Curve(centre, unit, best, parameters, "the mapping is not monotonic" if wavers else "")


def _descend(
    z: np.ndarray,
    mos: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    parameters: int,
    tolerance: float,
    evaluations: int,
) -> np.ndarray:
    span = np.ptp(z)
    bounds = np.array([np.log(2.0**-6), np.log(2.0**10), z.min() - span, z.max() + span])
    fits = np.zeros((len(starts), 6))
    fits[:, :2] = starts
    # Fresh copies have one array type, so the kernel is compiled once.
    mos, weights = np.array(mos, dtype=float), np.array(weights, dtype=float, order="C")
    work = np.empty((7, len(z)))
    fit_sigmoids(z, mos, weights, parameters == 5, bounds, tolerance, evaluations, work, fits)
    return fits


def _values(z: np.ndarray, fits: np.ndarray) -> np.ndarray:
    log_k, midpoint, amplitude, level, slope = fits.T[:5, :, None]
    return amplitude * expit(np.exp(log_k) * (z - midpoint)) + level + slope * z
