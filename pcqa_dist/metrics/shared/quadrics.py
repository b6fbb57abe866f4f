"""The least-squares quadric through a neighbourhood, as a height over its principal plane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel, subroutine
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.simd import fma, full, lane, load, store
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points

# The rows of a design: x², y², xy, x, y and 1, then the height z.
_TERMS = _HEIGHT = 6
# A term that adds less than this share of the size that it should have adds only round-off.
_NEGLIGIBLE = 1e-11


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
    axes = np.zeros((3, 3, len(anchors)))
    with_points = Lists(lists.index, lists.starts[filled], lists.stops[filled])
    axes[:, :, filled] = frames(points.padded, with_points, first).axes
    coefficients = np.zeros((_TERMS, len(anchors)))
    design = np.empty((_TERMS + 1, support.max(initial=0) + 4))
    _fit(anchors, points.padded, first, lists, axes / unit, design, coefficients)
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
    axes: NDArray[np.float64],
    design: NDArray[np.float64],
    coefficients: NDArray[np.float64],
) -> None:
    norms, shares = np.empty(_TERMS + 1), np.empty((_TERMS, _TERMS + 1))
    order = np.empty(_TERMS + 1, np.int64)
    for anchor in range(len(anchors)):
        start, count = lists.starts[anchor], lists.stops[anchor] - lists.starts[anchor]
        x, y, z = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 2]
        for place in range(count):
            row, column = np.uint32(lists.index[np.uint64(start + place)]), np.uint64(place)
            design[0, column] = padded[row, 0] - x
            design[1, column] = padded[row, 1] - y
            design[2, column] = padded[row, 2] - z
            design[5, column] = np.sqrt(first[row + 1] - first[row]) if len(first) else 1.0
        for term in (0, 1, 2, 5):
            store(design, (term, count), full(0.0, 4))
        _expand(design, count, axes, anchor)
        rank = _orthogonalise(design, count, norms, shares, order)
        for step in range(rank - 1, -1, -1):
            value = shares[step, _HEIGHT]
            for later in range(step + 1, rank):
                value -= shares[step, order[later]] * coefficients[order[later], anchor]
            coefficients[order[step], anchor] = value


@inline
def _along(axes: NDArray[np.float64], axis: int, anchor: int, x: Any, y: Any, z: Any) -> Any:
    return fma(x, axes[axis, 0, anchor], fma(y, axes[axis, 1, anchor], z * axes[axis, 2, anchor]))


@inline
def _expand(
    design: NDArray[np.float64], count: int, axes: NDArray[np.float64], anchor: int
) -> None:
    """From offsets in rows 0 to 2 and the roots of the weights in row 5, make the design."""
    for at in range(0, count, 4):
        dx, dy, dz = load(design, (0, at), 4), load(design, (1, at), 4), load(design, (2, at), 4)
        x, y = _along(axes, 0, anchor, dx, dy, dz), _along(axes, 1, anchor, dx, dy, dz)
        weight = load(design, (5, at), 4)
        store(design, (0, at), weight * x * x)
        store(design, (1, at), weight * y * y)
        store(design, (2, at), weight * x * y)
        store(design, (3, at), weight * x)
        store(design, (4, at), weight * y)
        store(design, (_HEIGHT, at), weight * _along(axes, 2, anchor, dx, dy, dz))


@inline
def _total(vector: Any) -> float:
    return (lane(vector, 0) + lane(vector, 2)) + (lane(vector, 1) + lane(vector, 3))


@inline
def _product(design: NDArray[np.float64], count: int, term: int, other: int) -> float:
    sums = full(0.0, 4)
    for vector in range((count + 3) >> 2):
        sums = fma(load(design, (term, 4 * vector), 4), load(design, (other, 4 * vector), 4), sums)
    return _total(sums)


@inline
def _subtract(design: NDArray[np.float64], count: int, term: int, pivot: int, share: float) -> Any:
    """Take a share of the pivot's row off the term's, and return the squared norm that is left."""
    sums = full(0.0, 4)
    for vector in range((count + 3) >> 2):
        at = 4 * vector
        rest = fma(load(design, (pivot, at), 4), -share, load(design, (term, at), 4))
        store(design, (term, at), rest)
        sums = fma(rest, rest, sums)
    return _total(sums)


@subroutine
def _orthogonalise(
    design: NDArray[np.float64],
    count: int,
    norms: NDArray[np.float64],
    shares: NDArray[np.float64],
    order: NDArray[np.int64],
) -> int:
    """Modified Gram–Schmidt with pivoting. Returns the rank, or 0 if all heights are zero.

    Step s takes the term `order[s]`, of which each later term t holds `shares[s, t]`.
    """
    for term in range(_TERMS + 1):
        order[term], norms[term] = term, _product(design, count, term, term)
    extent = norms[3] + norms[4] + norms[_HEIGHT]
    linear_floor = _NEGLIGIBLE**2 * extent
    if norms[_HEIGHT] <= linear_floor:
        return 0
    floors = (linear_floor * extent / norms[5], linear_floor, _NEGLIGIBLE**2 * norms[5])
    for step in range(min(count, _TERMS)):
        best, largest = -1, 0.0
        for place in range(step, _TERMS):
            term = order[place]
            floor = floors[0] if term < 3 else floors[1] if term < 5 else floors[2]
            # Of terms that differ by round-off, the earlier goes first.
            if norms[term] > max(floor, largest * (1 + _NEGLIGIBLE)):
                best, largest = place, norms[term]
        if best < 0:
            return step
        pivot = order[best]
        order[best], order[step] = order[step], pivot
        for place in range(step + 1, _TERMS + 1):
            shares[step, order[place]] = _product(design, count, order[place], pivot) / largest
        for place in range(step + 1, _TERMS + 1):
            term = order[place]
            norms[term] = _subtract(design, count, term, pivot, shares[step, term])
    return min(count, _TERMS)
