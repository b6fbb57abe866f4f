"""PointPCA+'s 40 predictors, for `WIDE` anchors at a time.

Numbers in comments are the paper's, from 1. No neighbourhood is ever rotated: its covariance is.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.metrics.pointpca_plus import moments
from pcqa_dist.metrics.pointpca_plus.moments import Side, sum_colours, sum_geometry, triple
from pcqa_dist.metrics.shared.axes import (
    Matrix,
    Triple,
    apply,
    dot,
    principal_axes,
    scaled,
)
from pcqa_dist.metrics.shared.elementary import acute_angle, cbrt, log
from pcqa_dist.simd import WIDE, sqrt, store, where

_EPSILON = 2.0**-52
# Without this floor, relative to a neighbourhood's total variance, round-off decides flat patches.
_FLUSH = 1e-12
_BATCH = 32


def predictors(a: Side, b: Side) -> NDArray[np.float64]:
    """(40, anchors): the predictors of each anchor, whose nearest neighbour in A is itself."""
    anchors, k = a.neighbours.shape
    values = np.empty((40, max(anchors, _BATCH)))
    colours = np.zeros((2, k + -k % 4), np.uint32)
    _fill(a, b, np.zeros((moments.SUMS, _BATCH, 4)), colours, colours.view(np.uint8), values)
    return values[:, :anchors]


@kernel
def _fill(
    a: Side,
    b: Side,
    sums: NDArray[np.float64],
    colours: NDArray[np.uint32],
    channels: NDArray[np.uint8],
    values: NDArray[np.float64],
) -> None:
    anchors, k = a.neighbours.shape
    count = min(_BATCH, anchors)
    for first in range(0, anchors, _BATCH):
        start = min(first, anchors - count)  # the last batch overlaps, rather than overruns
        for column in range(count):
            sum_geometry(a, b, start + column, sums, column, colours)
            sum_colours(channels, sums, column)
        for column in range(0, count, WIDE):
            _texture(sums, column, float(k), values, start + column)
            _geometry(sums, column, float(k), values, start + column)


@inline
def _put(values: NDArray[np.float64], number: int, anchor: int, predictors: Any) -> None:
    """Store a tuple of consecutive predictors, from `number` on."""
    for offset in range(len(predictors)):
        store(values, (number - 1 + offset, anchor), predictors[offset])


@inline
def _centred(products: Triple, p: Triple, q: Triple, k: float) -> Triple:
    """Covariances, from the sums of products and of their factors. Exact for whole numbers."""
    x, y, z = scaled(products, k)
    return scaled((x - p[0] * q[0], y - p[1] * q[1], z - p[2] * q[2]), 1 / (k * k))


@inline
def _covariance(squares: Triple, mixed: Triple, p: Triple, q: Triple, k: float) -> Matrix:
    """The symmetric part of the covariance between two neighbourhoods, with the sums p and q."""
    forward = _centred(mixed, p, (q[1], q[2], q[0]), k)
    backward = _centred(mixed, (p[1], p[2], p[0]), q, k)
    both = forward[0] + backward[0], forward[1] + backward[1], forward[2] + backward[2]
    return _centred(squares, p, q, k) + scaled(both, 0.5)


@inline
def _rotated(frame: tuple[Triple, Triple, Triple], matrix: Matrix) -> Matrix:
    u, v, w = frame
    mu, mv, mw = apply(matrix, u), apply(matrix, v), apply(matrix, w)
    return dot(u, mu), dot(v, mv), dot(w, mw), dot(u, mv), dot(v, mw), dot(w, mu)


@inline
def _in_frame(frame: tuple[Triple, Triple, Triple], p: Triple) -> Triple:
    return dot(frame[0], p), dot(frame[1], p), dot(frame[2], p)


@inline
def _similarity(a: Any, b: Any) -> Any:
    return 1 - abs(a - b) / (abs(a) + abs(b) + _EPSILON)


@inline
def _similarities(a: Triple, b: Triple) -> Triple:
    return _similarity(a[0], b[0]), _similarity(a[1], b[1]), _similarity(a[2], b[2])


@inline
def _decorrelation(variance_a: Any, variance_b: Any, covariance: Any) -> Any:
    both = sqrt(variance_a * variance_b)
    return where(both > 0, abs(both - covariance) / (both + _EPSILON), 0.0)


@inline
def _flushed(values: Triple, total: Any) -> Triple:
    x, y, z = values
    floor = _FLUSH * total
    x, y = where(abs(x) <= floor, 0.0, x), where(abs(y) <= floor, 0.0, y)
    return x, y, where(abs(z) <= floor, 0.0, z)


@inline
def _total(values: Triple) -> Any:
    return values[0] + values[1] + values[2]


@subroutine
def _omnivariance_and_entropy(variances: Triple) -> tuple[Any, Any]:
    x, y, z = variances
    logarithms = log(x + _EPSILON), log(y + _EPSILON), log(z + _EPSILON)
    return cbrt(x * y * z), -dot(variances, logarithms)


@subroutine
def _compare_spreads(a: Triple, b: Triple, covariances: Triple) -> tuple[Any, ...]:
    """Three similarities and three decorrelations, then those of omnivariance and of entropy."""
    omnivariance_a, entropy_a = _omnivariance_and_entropy(a)
    omnivariance_b, entropy_b = _omnivariance_and_entropy(b)
    return _similarities(a, b) + (  # noqa: RUF005 (numba cannot unpack into a tuple)
        _decorrelation(a[0], b[0], covariances[0]),
        _decorrelation(a[1], b[1], covariances[1]),
        _decorrelation(a[2], b[2], covariances[2]),
        _similarity(omnivariance_a, omnivariance_b),
        _similarity(entropy_a, entropy_b),
    )


@subroutine
def _texture(
    sums: NDArray[np.float64], column: int, k: float, values: NDArray[np.float64], anchor: int
) -> None:
    sum_a, sum_b = triple(sums, moments.COLOUR_A, column), triple(sums, moments.COLOUR_B, column)
    a = _centred(triple(sums, moments.COLOUR_SQUARES_A, column), sum_a, sum_a, k)
    b = _centred(triple(sums, moments.COLOUR_SQUARES_B, column), sum_b, sum_b, k)
    paired = _centred(triple(sums, moments.COLOUR_PAIRED, column), sum_a, sum_b, k)
    spreads = _compare_spreads(a, b, paired)
    _put(values, 1, anchor, _similarities(scaled(sum_a, 1 / k), scaled(sum_b, 1 / k)))
    _put(values, 4, anchor, spreads[:6])
    _put(values, 10, anchor, (_similarity(_total(a), _total(b)), spreads[6], spreads[7]))


@inline
def _shape(variances: Triple) -> tuple[Triple, Any, Any]:
    """(Anisotropy, planarity, linearity), surface variation and sphericity."""
    x, y, z = variances
    total, per_x = _total(variances), 1 / x
    return scaled(_flushed((x - z, y - z, x - y), total), per_x), z / total, z * per_x


@inline
def _length_and_offsets(p: Triple) -> Triple:
    return sqrt(dot(p, p)), abs(p[1]), abs(p[2])


@subroutine
def _geometry(
    sums: NDArray[np.float64], column: int, k: float, values: NDArray[np.float64], anchor: int
) -> None:
    sum_a, sum_b = triple(sums, moments.SUM_A, column), triple(sums, moments.SUM_B, column)
    squares, mixed = triple(sums, moments.SQUARES_A, column), triple(sums, moments.MIXED_A, column)
    own = _covariance(squares, mixed, sum_a, sum_a, k)
    frame = principal_axes(own)[1:]
    squares, mixed = triple(sums, moments.SQUARES_B, column), triple(sums, moments.MIXED_B, column)
    other = _rotated(frame, _covariance(squares, mixed, sum_b, sum_b, k))
    along, mixed = triple(sums, moments.PAIRED, column), triple(sums, moments.PAIRED_MIXED, column)
    paired = _rotated(frame, _covariance(along, mixed, sum_a, sum_b, k))

    # Positions in the frame, whose origin is the centroid of the A neighbourhood.
    step = _in_frame(frame, triple(sums, moments.STEP, column))
    point = _in_frame(frame, scaled(sum_a, -1 / k))
    nearest = point[0] + step[0], point[1] + step[1], point[2] + step[2]
    rest = _in_frame(frame, scaled(sum_b, 1 / k))
    centroid = nearest[0] + rest[0], nearest[1] + rest[1], nearest[2] + rest[2]
    _put(values, 13, anchor, (sqrt(dot(step, step)), abs(step[0]), abs(step[1])))
    _put(values, 16, anchor, (abs(step[2]), abs(point[1]), abs(point[2])))
    _put(values, 19, anchor, _length_and_offsets(nearest))
    _put(values, 22, anchor, _length_and_offsets(centroid))

    a, b = _rotated(frame, own)[:3], other[:3]
    a, b = _flushed(a, _total(a)), _flushed(b, _total(b))
    _put(values, 25, anchor, _compare_spreads(a, b, paired[:3]))
    gaps_a, variation_a, sphericity_a = _shape(a)
    gaps_b, variation_b, sphericity_b = _shape(b)
    _put(values, 33, anchor, _similarities(gaps_a, gaps_b))

    _, first, second, third = principal_axes(other)
    tilt = acute_angle(sqrt(second[0] * second[0] + second[2] * second[2]), abs(second[1]))
    variation, sphericity = (
        _similarity(variation_a, variation_b),
        _similarity(sphericity_a, sphericity_b),
    )
    _put(values, 36, anchor, (variation, sphericity, 1 - tilt * (2 / np.pi)))
    _put(values, 39, anchor, (1 - first[0], 1 - third[2]))
