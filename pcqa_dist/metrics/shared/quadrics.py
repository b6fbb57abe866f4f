"""The least-squares quadric through a neighbourhood, as a height over its principal plane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.metrics.shared.axes import Triple
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.simd import fma, full, lane, load, store
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points

# The sums over a neighbourhood, as `_sum_powers` lays them out, and the terms of the fit.
_SUMS = [term + by for by in ("", "x", "y", "z", "xx", "yy") for term in ("xx", "yy", "xy")]
_SUMS += ["x", "y", "z", "xz", "yz", "zz", ""]
_TERMS = ("xx", "yy", "xy", "x", "y", "")
_HEIGHT = len(_TERMS)
# Where each entry of the normal equations, right side included, is among the sums.
_EQUATIONS = np.array(
    [[[*map(sorted, _SUMS)].index(sorted(a + b)) for b in (*_TERMS, "z")] for a in _TERMS]
)
_SUM_COUNT, _SQUARED_HEIGHTS = len(_SUMS), _SUMS.index("zz")
# The rows of the scratch table: offsets from the anchor, weights, and local x, y, z.
_OFFSET, _WEIGHT, _LOCAL = 0, 3, 4
# A term that earlier ones explain but for this share of its squared norm adds only round-off.
_DEPENDENT = 1e-11
# So does one whose squared norm is this small beside the extent of the neighbourhood.
_VANISHING = 1e-22


class Quadrics(NamedTuple):
    """z = a·x² + b·y² + c·xy + d·x + e·y + f, with each anchor as the origin of its own axes."""

    coefficients: NDArray[np.float64]  # (a b c d e f, anchor); zero without neighbours
    axes: NDArray[np.float64]  # (x y z of the quadric, x y z of the cloud, anchor)
    support: NDArray[np.int64]  # the number of positions fitted


def fit_quadrics(
    anchors: NDArray[np.float64],
    points: Points,
    lists: Lists,
    *,
    unit: float = 1.0,
    count_members: bool = False,
) -> Quadrics:
    """Fit the positions of `points` in each list, which may be empty.

    Where they do not determine all six coefficients, terms are taken by decreasing norm, as in a
    column-pivoted QR factorisation, and those left over are zero.

    Parameters
    ----------
    anchors : (anchors, 3) float64
    unit : float
        The length in which x, y and z are measured.
    count_members : bool
        Whether a position weighs as much as it has coincident points.
    """
    support = lists.stops - lists.starts
    weighted = count_members and points.first[-1] > len(points)
    first = points.first if weighted else np.empty(0, np.int64)
    filled = np.flatnonzero(support)
    centroids, axes = np.zeros((3, len(anchors))), np.zeros((3, 3, len(anchors)))
    rows = filled if len(filled) < len(anchors) else slice(None)
    found = frames(points.padded, Lists(lists.index, lists.starts[rows], lists.stops[rows]), first)
    centroids[:, rows], axes[:, :, rows] = found.centroid, found.axes
    coefficients = np.zeros((len(_TERMS), len(anchors)))
    scratch = np.empty((7, support.max(initial=0) + 4))
    _fit(anchors, points.padded, first, lists, centroids, axes, 1 / unit, scratch, coefficients)
    return Quadrics(coefficients, axes, support)


def quadrics_within(anchors: Points, cloud: Halo, squared_radius: float, **how: Any) -> Quadrics:
    """`fit_quadrics` for the closed ball around each anchor."""
    parts = [
        fit_quadrics(
            anchors.xyz[balls.rows],
            balls.points,
            Lists(balls.index, balls.offsets[:-1], balls.offsets[1:]),
            **how,
        )
        for balls in cloud.within(anchors, squared_radius)
    ]
    return Quadrics(*(np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True)))


@kernel
def _fit(
    anchors: NDArray[np.float64],
    padded: NDArray[np.float64],
    first: NDArray[np.int64],
    lists: Lists,
    centroids: NDArray[np.float64],
    axes: NDArray[np.float64],
    per_unit: float,
    scratch: NDArray[np.float64],
    coefficients: NDArray[np.float64],
) -> None:
    # A position's (x, y, z) is its offset from the anchor, with a 1 appended, times `transform`.
    transform, sums = np.empty((4, 3)), np.empty(_SUM_COUNT)
    equations, floors = np.zeros((_HEIGHT, 8)), np.empty(_HEIGHT)
    for anchor in range(len(anchors)):
        neighbours = lists.index[lists.starts[anchor] : lists.stops[anchor]]
        if not len(neighbours):
            continue
        origin = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 2]
        _gather(padded, first, neighbours, origin, scratch)
        for axis in range(3):
            transform[3, axis] = 0.0
            for along in range(3):
                transform[along, axis] = axes[axis, along, anchor] * per_unit
                offset = scratch[along, 0] + centroids[along, anchor]
                transform[3, axis] -= offset * transform[along, axis]
        # About the centroid the equations are well conditioned, however far away the anchor is.
        # If they have many solutions, the one that we want is defined about the anchor.
        for about_centroid in (True, False):
            if len(neighbours) < _HEIGHT or not about_centroid:
                transform[3, 0] = transform[3, 1] = transform[3, 2] = 0.0
            _sum_powers(scratch, len(neighbours), transform, sums)
            used = _solve(sums, len(neighbours), equations, floors)
            if used == 2**_HEIGHT - 1 or len(neighbours) < _HEIGHT:
                break
        for term in range(_HEIGHT):
            coefficients[term, anchor] = equations[term, _HEIGHT] if used >> term & 1 else 0.0
        _move_origin(coefficients, anchor, transform[3, 0], transform[3, 1], transform[3, 2])


@inline
def _move_origin(coefficients: NDArray[np.float64], at: int, x: float, y: float, z: float) -> None:
    a, b, c = coefficients[0, at], coefficients[1, at], coefficients[2, at]
    d, e = coefficients[3, at], coefficients[4, at]
    coefficients[3, at], coefficients[4, at] = d + 2 * a * x + c * y, e + 2 * b * y + c * x
    coefficients[5, at] += (a * x + c * y + d) * x + (b * y + e) * y - z


@inline
def _gather(
    padded: NDArray[np.float64],
    first: NDArray[np.int64],
    neighbours: NDArray[np.int32],
    origin: tuple[float, float, float],
    scratch: NDArray[np.float64],
) -> None:
    """Rows of x, y and z from `origin` and of weights, with zeros up to a whole vector."""
    for place in range(len(neighbours)):
        row = np.uint32(neighbours[place])
        x, y, z = padded[row, 0] - origin[0], padded[row, 1] - origin[1], padded[row, 2] - origin[2]
        scratch[0, place], scratch[1, place], scratch[2, place], scratch[3, place] = x, y, z, 1.0
    for place in range(len(neighbours) if len(first) else 0):
        row = np.uint32(neighbours[place])
        scratch[_WEIGHT, place] = first[row + 1] - first[row]
    for axis in range(4):
        store(scratch, (axis, len(neighbours)), full(0.0, 4))


@inline
def _along(transform: NDArray[np.float64], axis: int, offset: Triple) -> Any:
    rest = fma(
        offset[1], transform[1, axis], fma(offset[2], transform[2, axis], transform[3, axis])
    )
    return fma(offset[0], transform[0, axis], rest)


@inline
def _add(sums: Triple, terms: Triple, by: Any) -> Triple:
    return fma(terms[0], by, sums[0]), fma(terms[1], by, sums[1]), fma(terms[2], by, sums[2])


@inline
def _load_rows(scratch: NDArray[np.float64], row: int, vector: int) -> Triple:
    x, y = load(scratch, (row, 4 * vector), 4), load(scratch, (row + 1, 4 * vector), 4)
    return x, y, load(scratch, (row + 2, 4 * vector), 4)


@inline
def _quadratic_terms(scratch: NDArray[np.float64], vector: int) -> tuple[Triple, Triple]:
    """x², y² and xy, weighted, and x, y and z."""
    x, y, z = _load_rows(scratch, _LOCAL, vector)
    weight = load(scratch, (_WEIGHT, 4 * vector), 4)
    return (weight * x * x, weight * y * y, weight * x * y), (x, y, z)


@inline
def _total(vector: Any) -> float:
    return (lane(vector, 0) + lane(vector, 2)) + (lane(vector, 1) + lane(vector, 3))


@inline
def _put(sums: NDArray[np.float64], at: int, triple: Triple) -> None:
    sums[at], sums[at + 1], sums[at + 2] = _total(triple[0]), _total(triple[1]), _total(triple[2])


@subroutine
def _sum_powers(
    scratch: NDArray[np.float64],
    count: int,
    transform: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    """Fill `sums` in the order of `_SUMS`, in three loops so that each fits in the registers."""
    weights, vectors = full(0.0, 4), (count + 3) >> 2
    plain = by_x = by_y = by_z = by_xx = by_yy = linear = heights = (weights, weights, weights)
    for vector in range(vectors):
        offset = _load_rows(scratch, _OFFSET, vector)
        x, y = _along(transform, 0, offset), _along(transform, 1, offset)
        z, weight = _along(transform, 2, offset), load(scratch, (_WEIGHT, 4 * vector), 4)
        store(scratch, (_LOCAL, 4 * vector), x)
        store(scratch, (_LOCAL + 1, 4 * vector), y)
        store(scratch, (_LOCAL + 2, 4 * vector), z)
        linear, heights = _add(linear, (x, y, z), weight), _add(heights, (x, y, z), weight * z)
        weights += weight
    _put(sums, 18, linear)
    _put(sums, 21, heights)
    sums[24] = _total(weights)
    for vector in range(vectors):
        terms, (x, y, z) = _quadratic_terms(scratch, vector)
        plain, by_x, by_y = _add(plain, terms, 1.0), _add(by_x, terms, x), _add(by_y, terms, y)
    _put(sums, 0, plain)
    _put(sums, 3, by_x)
    _put(sums, 6, by_y)
    for vector in range(vectors):
        terms, (x, y, z) = _quadratic_terms(scratch, vector)
        by_z, by_xx = _add(by_z, terms, z), _add(by_xx, terms, x * x)
        by_yy = _add(by_yy, terms, y * y)
    _put(sums, 9, by_z)
    _put(sums, 12, by_xx)
    _put(sums, 15, by_yy)


@subroutine
def _solve(
    sums: NDArray[np.float64],
    count: int,
    equations: NDArray[np.float64],
    floors: NDArray[np.float64],
) -> int:
    """Gauss–Jordan elimination, whose pivots are the squared norms of a column-pivoted QR.

    Returns a bit for each term that was used; its coefficient is on the right side of `equations`.
    """
    for term in range(_HEIGHT):
        for column in range(_HEIGHT + 1):
            equations[term, column] = sums[np.uint64(_EQUATIONS[term, column])]
    extent = equations[3, 3] + equations[4, 4] + sums[_SQUARED_HEIGHTS]
    flat = sums[_SQUARED_HEIGHTS] <= _VANISHING * extent
    for term in range(_HEIGHT):
        size = extent * extent / equations[5, 5] if term < 3 else extent if term < 5 else 0.0
        floors[term] = max(_DEPENDENT * equations[term, term], _VANISHING * size)
        if flat:
            equations[term, _HEIGHT] = 0.0
    used = 0
    for _ in range(min(count, _HEIGHT)):
        pivot, largest = 0, 0.0
        for term in range(_HEIGHT):
            # Of terms that differ by round-off, the earlier goes first.
            norm = equations[term, term]
            better = (norm > floors[term]) & (norm > largest * (1 + _DEPENDENT))
            pivot, largest = (term, norm) if better else (pivot, largest)
        if largest == 0:
            break
        row = load(equations, (pivot, 0), 8) * (1 / largest)
        for term in range(_HEIGHT):
            share = equations[term, np.uint64(pivot)]
            store(equations, (term, 0), fma(row, -share, load(equations, (term, 0), 8)))
        store(equations, (pivot, 0), row)
        floors[pivot], used = np.inf, used | 1 << pivot
    return used
