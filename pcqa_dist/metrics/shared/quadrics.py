"""The least-squares quadric through a neighbourhood, as a height over its principal plane."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames
from pcqa_dist.metrics.shared.quadric_equations import (
    RIGHT_SIDE,
    SCRATCH_ROWS,
    SHIFT,
    SUM_COUNT,
    TERM_COUNT,
    gather,
    solve,
    sum_powers,
)
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points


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
    coefficients = np.zeros((TERM_COUNT, len(anchors)))
    scratch = np.empty((SCRATCH_ROWS, support.max(initial=0) + 4))
    _fit(anchors, points.padded, first, lists, centroids, axes, 1 / unit, scratch, coefficients)
    return Quadrics(coefficients, axes, support)


def quadrics_within(anchors: Points, cloud: Halo, squared_radius: float, **how: Any) -> Quadrics:
    """`fit_quadrics` for the closed ball around each anchor."""
    parts = [
        fit_quadrics(anchors.xyz[balls.rows], balls.points, Lists.of_balls(balls), **how)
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
    transform, sums = np.empty((4, 3)), np.empty(SUM_COUNT)
    equations, floors = np.zeros((TERM_COUNT, 8)), np.empty(TERM_COUNT)
    for anchor in range(len(anchors)):
        neighbours = lists.index[lists.starts[anchor] : lists.stops[anchor]]
        if not len(neighbours):
            continue
        origin = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 2]
        gather(padded, first, neighbours, origin, scratch)
        for axis in range(3):
            transform[SHIFT, axis] = 0.0
            for along in range(3):
                transform[along, axis] = axes[axis, along, anchor] * per_unit
                offset = scratch[along, 0] + centroids[along, anchor]
                transform[SHIFT, axis] -= offset * transform[along, axis]
        # About the centroid the equations are well conditioned, however far away the anchor is.
        # If they have many solutions, the one that we want is defined about the anchor.
        for about_centroid in (True, False):
            if len(neighbours) < TERM_COUNT or not about_centroid:
                transform[SHIFT, 0] = transform[SHIFT, 1] = transform[SHIFT, 2] = 0.0
            sum_powers(scratch, len(neighbours), transform, sums)
            used = solve(sums, len(neighbours), equations, floors)
            if used == 2**TERM_COUNT - 1 or len(neighbours) < TERM_COUNT:
                break
        for term in range(TERM_COUNT):
            coefficients[term, anchor] = equations[term, RIGHT_SIDE] if used >> term & 1 else 0.0
        x, y, z = transform[SHIFT, 0], transform[SHIFT, 1], transform[SHIFT, 2]
        _move_origin(coefficients, anchor, x, y, z)


@inline
def _move_origin(coefficients: NDArray[np.float64], at: int, x: float, y: float, z: float) -> None:
    """Make (x, y, z) the origin of one quadric."""
    a, b, c = coefficients[0, at], coefficients[1, at], coefficients[2, at]
    d, e = coefficients[3, at], coefficients[4, at]
    coefficients[3, at], coefficients[4, at] = d + 2 * a * x + c * y, e + 2 * b * y + c * x
    coefficients[5, at] += (a * x + c * y + d) * x + (b * y + e) * y - z
