"""PCQM's six local features, from weighted sums over a ball of the reference.

A position's *record* holds what its points add to those sums, and then the coordinates that
decide their weights: its own in A, each beside that of its projection onto B.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.shared.gaussian import to_weights
from pcqa_dist.simd import LANES, fma, full, load, store
from pcqa_dist.spatial.halo import Balls

# The columns of a record. A quantity has five: the sums of A, B, A², B² and A·B.
_CURVATURE, _LIGHTNESS, _COUNT, _COORDINATES = 0, 5, 10, 11
# Neighbours are weighed by their distance in A, by that of their projections, or alike.
_BY_A, _BY_B, _ALIKE = range(3)
# The columns up to `_COUNT` are summed as three vectors of four; the last lane is spare.
_SUMMED = 12
# A variance this small beside the mean square is the round-off of a constant.
_CONSTANT = 1e-13

Pair = tuple[NDArray[np.float64], NDArray[np.float64]]


def make_records(
    positions: NDArray[np.float64],
    projections: NDArray[np.float64],
    curvature: Pair,
    lightness: Pair,
    scatter: NDArray[np.float64],
    counts: NDArray[np.int64],
) -> NDArray[np.float64]:
    """`scatter` is the variance of lightness among the `counts` points of each position in A."""
    columns = [term for a, b in (curvature, lightness) for term in (a, b, a * a, b * b, a * b)]
    columns[_LIGHTNESS + 2] += scatter
    coordinates = (xyz[:, axis] for axis in range(3) for xyz in (positions, projections))
    return np.array([*(column * counts for column in columns), counts, *coordinates]).T.copy()


def weighted_sums(records: NDArray[np.float64], balls: Balls, sigma: float) -> NDArray[np.float64]:
    """(anchor, weighting, column) over `balls`, whose anchors have `records`."""
    sums = np.empty((len(records), 3, _SUMMED))
    weights = np.zeros(2 * np.diff(balls.offsets).max() + LANES)
    around = balls.points.fields["records"]
    _weighted_sums(records, around, balls.offsets, balls.index, 0.5 / sigma**2, weights, sums)
    return sums


def local_features(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """(6, anchors): f1 to f6, from `weighted_sums`. Here a and b are the variances in A and B."""
    mean_a, _, a, _, covariance = _moments(sums[:, _BY_A], _CURVATURE)
    _, mean_b, _, b, _ = _moments(sums[:, _BY_B], _CURVATURE)
    f1 = np.abs(mean_a - mean_b) / (np.maximum(mean_a, mean_b) + 1)
    f2 = np.abs(np.sqrt(a) - np.sqrt(b)) / (np.sqrt(np.maximum(a, b)) + 1)
    f3 = np.minimum(np.abs(np.sqrt(a * b) - covariance) / (np.sqrt(a * b) + 1), 1)

    mean_a, _, a, _, _ = _moments(sums[:, _BY_A], _LIGHTNESS)
    _, mean_b, _, b, _ = _moments(sums[:, _BY_B], _LIGHTNESS)
    f4 = 1 - 1 / (1 + 0.002 * (mean_a - mean_b) ** 2)
    f5 = 1 - (2 * np.sqrt(a * b) + 0.1) / (a + b + 0.1)
    # The authors' program leaves the weights out here, and the published scores rest on that.
    _, _, a, b, covariance = _moments(sums[:, _ALIKE], _LIGHTNESS)
    f6 = 1 - (covariance + 0.1) / (np.sqrt(a * b) + 0.1)
    return np.array([f1, f2, f3, f4, f5, f6])


def _moments(sums: NDArray[np.float64], quantity: int) -> tuple[Any, ...]:
    """The means in A and B, the variances in A and B, and the covariance."""
    a, b, aa, bb, ab = (sums[:, quantity + term] / sums[:, _COUNT] for term in range(5))
    variance_a, variance_b = aa - a * a, bb - b * b
    varies_a, varies_b = variance_a > _CONSTANT * aa, variance_b > _CONSTANT * bb
    return a, b, variance_a * varies_a, variance_b * varies_b, (ab - a * b) * (varies_a & varies_b)


@inline
def _coordinates(records: NDArray[np.float64], row: Any) -> tuple[Any, Any, Any]:
    """x, y and z, each as the pair of its values in A and B."""
    x, y = load(records, (row, _COORDINATES), 2), load(records, (row, _COORDINATES + 2), 2)
    return x, y, load(records, (row, _COORDINATES + 4), 2)


@inline
def _add(sums: Any, weight: float, terms: Any) -> Any:
    first, second = fma(terms[0], weight, sums[0]), fma(terms[1], weight, sums[1])
    return first, second, fma(terms[2], weight, sums[2])


@kernel
def _weighted_sums(
    own: NDArray[np.float64],
    records: NDArray[np.float64],
    offsets: NDArray[np.int64],
    index: NDArray[np.int32],
    decay: float,
    weights: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """`weights` has room for two for each neighbour: by A and by B."""
    for anchor in range(len(own)):
        ball = index[offsets[anchor] : offsets[anchor + 1]]
        centre = _coordinates(own, anchor)
        for place in range(len(ball)):
            x, y, z = _coordinates(records, np.uint32(ball[place]))
            x, y, z = x - centre[0], y - centre[1], z - centre[2]
            store(weights, 2 * place, fma(x, x, fma(y, y, z * z)))
        to_weights(weights, 2 * len(ball), decay)

        by_a = by_b = alike = (full(0.0, 4), full(0.0, 4), full(0.0, 4))
        for place in range(len(ball)):
            row = np.uint32(ball[place])
            terms = (
                load(records, (row, 0), 4),
                load(records, (row, 4), 4),
                load(records, (row, 8), 4),
            )
            by_a = _add(by_a, weights[np.uint64(2 * place + _BY_A)], terms)
            by_b = _add(by_b, weights[np.uint64(2 * place + _BY_B)], terms)
            alike = _add(alike, 1.0, terms)
        for weighting, vectors in enumerate((by_a, by_b, alike)):
            for part in range(3):
                store(sums, (anchor, weighting, 4 * part), vectors[part])
