"""The logistic fit in plain SciPy, to check the compiled one against."""

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit


def mapped_scores(x, y, parameters):
    low, median, high = np.percentile(x, [25, 50, 75])
    z = (x - median) / ((high - low) / 1.349 or x.std(ddof=1))
    span = np.ptp(z)

    def errors(shape):
        basis = [expit(np.exp(shape[0]) * (z - shape[1])), np.ones_like(z), z]
        design = np.column_stack(basis[: parameters - 2])
        return y - design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]

    midpoints = [z.min() - span / 2, z.max() + span / 2, *np.percentile(z, range(0, 101, 5))]
    bounds = ([np.log(2**-6), z.min() - span], [np.log(2**10), z.max() + span])
    fits = []
    for log_k in np.log(2.0) * np.arange(-4, 9):
        start = min(((log_k, m) for m in midpoints), key=lambda shape: np.sum(errors(shape) ** 2))
        precision = dict.fromkeys(("ftol", "xtol", "gtol"), 1e-12)
        fits.append(least_squares(errors, start, bounds=bounds, max_nfev=200, **precision))
    return y - min(fits, key=lambda fit: fit.cost).fun
