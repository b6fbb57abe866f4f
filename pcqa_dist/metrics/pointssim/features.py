"""PointSSIM's feature of a point: a statistic of an attribute among its nearest neighbours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.shared.colour import ycbcr
from pcqa_dist.metrics.shared.neighbourhoods import Lists, squared_distances
from pcqa_dist.metrics.shared.normals import angular_similarity
from pcqa_dist.metrics.shared.quadrics import fit_quadrics, quadrics_within
from pcqa_dist.metrics.shared.round_off import ROUND_OFF
from pcqa_dist.spatial.halo import Halo, Nearest
from pcqa_dist.spatial.points import Columns, Points

Samples = NDArray[np.float64]  # (anchors, samples)


def surface(
    anchors: Points, cloud: Halo, radius: float | None, k: int | None, unit: float
) -> Columns:
    """The normal and the curvature of the quadric fitted to k neighbours, or else to a ball."""
    if radius:
        quadrics = quadrics_within(anchors, cloud, radius**2, unit=unit)
    else:
        assert k is not None
        found = cloud.nearest(anchors, k)
        quadrics = fit_quadrics(anchors.xyz, found.points, Lists.of_rows(found.index), unit=unit)
    a, b, c, d, e, _ = np.where(quadrics.support > 1, quadrics.coefficients, np.nan)
    u, v, w = quadrics.axes
    slope = 1 + d * d + e * e
    # This is not the mean curvature of the quadric, but the published scores rest on it.
    curvature = ((1 + d * d) * a + (1 + e * e) * b - 4 * a * b * c) / (slope * np.sqrt(slope))
    return {"normal": np.ascontiguousarray((w - d * u - e * v).T), "curvature": curvature}


def feature(
    anchors: Points, cloud: Halo, attribute: str, estimator: str, k: int, unit: float
) -> Columns:
    samples = _samples(anchors, cloud.nearest(anchors, k), attribute, unit)
    with np.errstate(divide="ignore", invalid="ignore"):
        return {"feature": _ESTIMATORS[estimator](samples)}


def _samples(anchors: Points, found: Nearest, attribute: str, unit: float) -> Samples:
    points, index = found.points, found.index
    if attribute == "colour":
        return points.derived(_luma).take(index).astype(np.float64)
    if attribute == "geometry":
        return np.sqrt(squared_distances(anchors, points, index)[:, 1:]) / unit
    around = points.fields[attribute].take(index, axis=0)
    return around if attribute == "curvature" else angular_similarity(around[:, :1], around[:, 1:])


def _luma(points: Points) -> NDArray[np.uint8]:
    return ycbcr(points)[:, 0].copy()


def _mean(samples: Samples) -> Any:
    return samples.mean(axis=1)


def _flushed(spreads: NDArray[np.float64], level: NDArray[np.float64]) -> NDArray[np.float64]:
    """Features are compared by their ratio, so a spread of mere round-off has to be zero."""
    return np.where(np.abs(spreads) <= ROUND_OFF * np.abs(level), 0.0, spreads)


def _deviations(samples: Samples, centre: NDArray[np.float64]) -> Samples:
    return _flushed(samples - centre[:, None], centre[:, None])


def _variance(samples: Samples) -> Any:
    mean = _mean(samples)
    variance = np.square(samples - mean[:, None]).sum(axis=1) / (samples.shape[1] - 1)
    return np.where(_flushed(np.sqrt(variance), mean) == 0, 0.0, variance)


def _quantiles(samples: Samples, *probabilities: float) -> list[Any]:
    """By Hazen's rule, among the samples that are not NaN."""
    ordered, rows = np.sort(samples, axis=1), np.arange(len(samples))
    counts = np.maximum(np.count_nonzero(~np.isnan(samples), axis=1), 1)
    quantiles = []
    for probability in probabilities:
        rank = np.clip(probability * counts - 0.5, 0, counts - 1)
        below, above = (ordered[rows, side(rank).astype(int)] for side in (np.floor, np.ceil))
        quantiles.append(below + (rank % 1) * (above - below))
    return quantiles


def _median_deviation(samples: Samples) -> Any:
    return np.median(np.abs(_deviations(samples, np.median(samples, axis=1))), axis=1)


def _quartile_dispersion(samples: Samples) -> Any:
    lower, upper = _quantiles(samples, 0.25, 0.75)
    return _flushed(upper - lower, upper) / (upper + lower)


_ESTIMATORS: dict[str, Callable[[Samples], Any]] = {
    "var": _variance,
    "std": lambda samples: np.sqrt(_variance(samples)),
    "mean": _mean,
    "mean_ad": lambda samples: _mean(np.abs(_deviations(samples, _mean(samples)))),
    "median_ad": _median_deviation,
    "cov": lambda samples: np.sqrt(_variance(samples)) / _mean(samples),
    "qcd": _quartile_dispersion,
}
