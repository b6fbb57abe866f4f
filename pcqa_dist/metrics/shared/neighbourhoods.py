"""What metrics do with the result of a search: distances, coincident points, local frames."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.shared.axes import load_triple, principal_axes
from pcqa_dist.simd import LANES, fma, full, lane, load, shuffler, store
from pcqa_dist.spatial.halo import Nearest
from pcqa_dist.spatial.points import Points

_rolled = shuffler([1, 2, 0, 3])


class Lists(NamedTuple):
    """Anchor i has the neighbours `index[starts[i]:stops[i]]`, which must not be none."""

    index: NDArray[np.int32]  # type: ignore[assignment]  # hides a method of tuples
    starts: NDArray[np.int64]
    stops: NDArray[np.int64]

    @classmethod
    def of_rows(cls, index: NDArray[np.int32], lengths: NDArray[np.int64] | None = None) -> "Lists":
        """From an (anchors, k) array, of whose rows only the first `lengths` may count."""
        starts = np.arange(len(index)) * index.shape[1]
        return cls(index.ravel(), starts, starts + (index.shape[1] if lengths is None else lengths))


class Frames(NamedTuple):
    """The PCA of each neighbourhood, with the anchors along the last axis of each array."""

    centroid: NDArray[np.float64]  # (x y z), relative to the first neighbour
    variances: NDArray[np.float64]  # (rank), largest first, with divisor n
    axes: NDArray[np.float64]  # (rank, x y z), as `principal_axes` makes them unique

    @property
    def normals(self) -> NDArray[np.float64]:
        """(anchors, 3): the direction of least variance."""
        return np.ascontiguousarray(self.axes[2].T)


def squared_distances(
    anchors: Points, points: Points, index: NDArray[np.int32]
) -> NDArray[np.float64]:
    """(anchors, k): to the positions of `points` in `index`, exactly as a search has them."""
    squared = np.empty(index.shape)
    _squared_distances(anchors.padded, points.padded, index, squared)
    return squared


def nearest_members(found: Nearest, k: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The k nearest points where coincident ones count singly: their positions and member rows.

    `found` is a search for k positions, in a cloud of at least k points.
    """
    if found.points.first[-1] == len(found.points):
        return found.index, found.index
    positions, members = np.empty((2, len(found.index), k), np.int32)
    _nearest_members(found.index, found.points.first, positions, members)
    return positions, members


def frames(
    padded: NDArray[np.float64], lists: Lists, first: NDArray[np.int64] | None = None
) -> Frames:
    """The PCA of the rows of `padded` (three columns, and one row to spare) in each list.

    Given `first`, as in `Points`, each position weighs as much as it has members.
    """
    count = len(lists.starts)
    results = np.zeros((5, 3, -(-count // LANES) * LANES))
    _frames(padded, np.empty(0, np.int64) if first is None else first, lists, results)
    return Frames(results[0, :, :count], results[1, :, :count], results[2:, :, :count])


@kernel
def _squared_distances(
    anchors: NDArray[np.float64],
    padded: NDArray[np.float64],
    index: NDArray[np.int32],
    squared: NDArray[np.float64],
) -> None:
    for anchor in range(index.shape[0]):
        for rank in range(index.shape[1]):
            step = load(padded, (index[anchor, rank], 0), 4) - load(anchors, (anchor, 0), 4)
            step *= step
            squared[anchor, rank] = lane(step, 0) + lane(step, 1) + lane(step, 2)


@kernel
def _nearest_members(
    index: NDArray[np.int32],
    first: NDArray[np.int64],
    positions: NDArray[np.int32],
    members: NDArray[np.int32],
) -> None:
    for anchor in range(len(index)):
        rank, member = 0, first[index[anchor, 0]]
        for place in range(members.shape[1]):
            if member == first[index[anchor, rank] + 1]:
                rank += 1
                member = first[index[anchor, rank]]
            positions[anchor, place], members[anchor, place] = index[anchor, rank], member
            member += 1


@kernel
def _frames(
    padded: NDArray[np.float64],
    first: NDArray[np.int64],
    lists: Lists,
    results: NDArray[np.float64],
) -> None:
    """Rows 1 and 2 of `results` hold the covariances until the axes replace them."""
    for anchor in range(len(lists.starts)):
        # Sums are taken from the first neighbour, so that large coordinates cost no digits.
        origin = load(padded, (lists.index[lists.starts[anchor]], 0), 4)
        sums = squares = mixed = full(0.0, 4)
        total = 0.0
        for place in range(lists.starts[anchor], lists.stops[anchor]):
            row = np.uint32(lists.index[np.uint64(place)])
            weight = float(first[row + 1] - first[row]) if len(first) else 1.0
            step = load(padded, (row, 0), 4) - origin
            weighted = step * weight
            squares, mixed = fma(weighted, step, squares), fma(weighted, _rolled(step), mixed)
            sums, total = sums + weighted, total + weight
        squares = (squares * total - sums * sums) / (total * total)
        mixed, sums = (mixed * total - sums * _rolled(sums)) / (total * total), sums / total
        for axis in range(3):
            results[0, axis, anchor] = lane(sums, axis)
            results[1, axis, anchor] = lane(squares, axis)
            results[2, axis, anchor] = lane(mixed, axis)
    for anchor in range(0, results.shape[2], LANES):
        triples = principal_axes(load_triple(results, 1, anchor) + load_triple(results, 2, anchor))
        for triple in range(4):
            for axis in range(3):
                store(results, (1 + triple, axis, anchor), triples[triple][axis])
