"""PCQM's six local features, from weighted moments over a ball of the reference.

A *record* is a position's projection onto the distorted surface (x, y, z), its number of points,
and its four *attributes*: the curvatures of A and B, then the lightness of A and B.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.simd import fma, full, lane, load, maximum, reinterpret, shuffler, store
from pcqa_dist.spatial.halo import Balls

_COUNT, _ATTRIBUTES = 3, 4
_CURVATURE_A, _CURVATURE_B, _LIGHTNESS_A, _LIGHTNESS_B = range(4)
# Neighbours are weighed by their distance in A, by that of their projections, or alike.
_BY_A, _BY_B, _ALIKE = range(3)
# For each weighting, the means of: the attributes less the anchor's, their squares, and A times B.
_MOMENTS = 3
# Adding this rounds to a whole number, and leaves it in the low bits with the exponent's bias.
_ROUNDER = 1.5 * 2.0**52 + 1023
_TAYLOR = tuple(1 / np.cumprod([1.0, *range(1, 13)])[::-1])

_swapped = shuffler([1, 0, 3, 2])


def local_features(
    anchors: NDArray[np.float64], records: NDArray[np.float64], balls: Balls, sigma: float
) -> NDArray[np.float64]:
    """(6, anchors): f1 to f6. `anchors` and `records` hold the anchors of `balls`."""
    points = balls.points
    moments = np.empty((len(records), 3, _MOMENTS, 4))
    weights = np.zeros((2, np.diff(balls.offsets).max() + 8))
    _moments(
        anchors, records, points.padded, points.fields["records"], points.fields["scatter"],
        balls.offsets, balls.index, -0.5 / sigma**2, weights, moments,
    )  # fmt: skip
    offsets, squares, products = np.ascontiguousarray(moments.transpose(2, 1, 3, 0))
    means = offsets + records[:, _ATTRIBUTES:].T
    variances = np.maximum(squares - offsets * offsets, 0)

    def covariance(weighting: int, a: int, b: int) -> Any:
        return products[weighting, a] - offsets[weighting, a] * offsets[weighting, b]

    mean_a, mean_b = means[_BY_A, _CURVATURE_A], means[_BY_B, _CURVATURE_B]
    a, b = variances[_BY_A, _CURVATURE_A], variances[_BY_B, _CURVATURE_B]
    both = np.sqrt(a * b)
    f1 = np.abs(mean_a - mean_b) / (np.maximum(mean_a, mean_b) + 1)
    f2 = np.abs(np.sqrt(a) - np.sqrt(b)) / (np.sqrt(np.maximum(a, b)) + 1)
    f3 = np.minimum(np.abs(both - covariance(_BY_A, _CURVATURE_A, _CURVATURE_B)) / (both + 1), 1)

    f4 = 1 - 1 / (1 + 0.002 * (means[_BY_A, _LIGHTNESS_A] - means[_BY_B, _LIGHTNESS_B]) ** 2)
    a, b = variances[_BY_A, _LIGHTNESS_A], variances[_BY_B, _LIGHTNESS_B]
    f5 = 1 - (2 * np.sqrt(a * b) + 0.1) / (a + b + 0.1)
    # The authors' program leaves the weights out here, and the published scores rest on that.
    both = np.sqrt(variances[_ALIKE, _LIGHTNESS_A] * variances[_ALIKE, _LIGHTNESS_B])
    f6 = 1 - (covariance(_ALIKE, _LIGHTNESS_A, _LIGHTNESS_B) + 0.1) / (both + 0.1)
    return np.array([f1, f2, f3, f4, f5, f6])


@inline
def _exp(x: Any) -> Any:
    """eˣ for x ≤ 0, on vectors. It stops falling at e⁻¹⁰⁰, far below any weight that counts."""
    x = maximum(x, -100.0)
    rounded = fma(x, 1 / np.log(2.0), _ROUNDER)
    rest = fma(rounded - _ROUNDER, -np.log(2.0), x)
    series = fma(rest, _TAYLOR[0], _TAYLOR[1])
    for power in range(2, len(_TAYLOR)):
        series = fma(series, rest, _TAYLOR[power])
    return series * reinterpret(reinterpret(rounded, np.int64) << 52, np.float64)


@inline
def _squared_length(step: Any) -> float:
    step *= step
    return lane(step, 0) + lane(step, 1) + lane(step, 2)


@inline
def _add(sums: Any, weight: float, offsets: Any, scatter: float) -> Any:
    total, scattered, first, squares, products = sums
    weighted = offsets * weight
    return (
        total + weight,
        scattered + weight * scatter,
        first + weighted,
        fma(weighted, offsets, squares),
        fma(weighted, _swapped(offsets), products),
    )


@inline
def _put(moments: NDArray[np.float64], anchor: int, weighting: int, sums: Any) -> None:
    total, scattered, first, squares, products = sums
    store(moments, (anchor, weighting, 0, 0), first / total)
    store(moments, (anchor, weighting, 1, 0), squares / total)
    store(moments, (anchor, weighting, 2, 0), products / total)
    moments[anchor, weighting, 1, _LIGHTNESS_A] += scattered / total


@kernel
def _moments(
    anchors: NDArray[np.float64],
    own: NDArray[np.float64],
    padded: NDArray[np.float64],
    records: NDArray[np.float64],
    scatter: NDArray[np.float64],
    offsets: NDArray[np.int64],
    index: NDArray[np.int32],
    falloff: float,
    weights: NDArray[np.float64],
    moments: NDArray[np.float64],
) -> None:
    """`scatter` is the variance of lightness among the coincident points of each position."""
    for anchor in range(len(own)):
        ball = index[offsets[anchor] : offsets[anchor + 1]]
        position, projection = load(anchors, (anchor, 0), 4), load(own, (anchor, 0), 4)
        for place in range(len(ball)):
            row = np.uint32(ball[place])
            weights[_BY_A, place] = _squared_length(load(padded, (row, 0), 4) - position)
            weights[_BY_B, place] = _squared_length(load(records, (row, 0), 4) - projection)
        for weighting in range(2):
            for at in range(0, len(ball), 8):
                store(weights, (weighting, at), _exp(load(weights, (weighting, at), 8) * falloff))

        centre = load(own, (anchor, _ATTRIBUTES), 4)
        by_a = by_b = alike = (0.0, 0.0, full(0.0, 4), full(0.0, 4), full(0.0, 4))
        for place in range(len(ball)):
            row = np.uint32(ball[place])
            count, steps = records[row, _COUNT], load(records, (row, _ATTRIBUTES), 4) - centre
            by_a = _add(by_a, count * weights[_BY_A, place], steps, scatter[row])
            by_b = _add(by_b, count * weights[_BY_B, place], steps, scatter[row])
            alike = _add(alike, count, steps, scatter[row])
        _put(moments, anchor, _BY_A, by_a)
        _put(moments, anchor, _BY_B, by_b)
        _put(moments, anchor, _ALIKE, alike)
