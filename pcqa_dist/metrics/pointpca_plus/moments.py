"""The sums over a pair of neighbourhoods from which all of PointPCA+'s predictors follow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline
from pcqa_dist.simd import WIDE, convert, fma, full, join, load, shuffler, store, unzip

# The rows of the table of sums, which has a triple for each anchor. A is the anchor's own cloud and
# B the other; "mixed" are the products xy, yz, zx. PAIRED multiplies the n-th neighbour in A by the
# n-th in B.
(
    SUM_A, SUM_B, SQUARES_A, SQUARES_B, MIXED_A, MIXED_B,
    PAIRED, PAIRED_MIXED, STEP,
    COLOUR_A, COLOUR_SQUARES_A, COLOUR_B, COLOUR_SQUARES_B, COLOUR_PAIRED,
) = range(14)  # fmt: skip
SUMS = 14

# A vector of eight holds a point of A and one of B, each as x, y, z and a spare lane.
_of_a, _of_b = shuffler(range(4)), shuffler(range(4, 8))
_next_axes = shuffler([1, 2, 0, 3, 5, 6, 4, 7])
_swapped = shuffler([4, 5, 6, 7, 0, 1, 2, 3])
_PACKED = 4 * WIDE
_first_eight, _last_eight = shuffler(range(8)), shuffler(range(WIDE - 8, WIDE))


class Side(NamedTuple):
    """One cloud's part in the neighbourhoods of some anchors. Flat arrays are faster."""

    coordinates: NDArray[np.float64]  # x, y, z of each position, padded
    colours: NDArray[np.uint32]  # Y, Cb, Cr and 0 of each position, as four bytes
    neighbours: NDArray[np.int32]


@inline
def triple(sums: NDArray[np.float64], row: int, column: int) -> tuple[Any, Any, Any]:
    """One of the sums, for `WIDE` anchors from `column` on."""
    return unzip(load(sums, (row, column, 0), _PACKED))


@inline
def _put_sides(sums: NDArray[np.float64], row: int, column: int, vector: Any) -> None:
    store(sums, (row, column, 0), _of_a(vector))
    store(sums, (row + 1, column, 0), _of_b(vector))


@inline
def _points(a: Side, in_a: int, b: Side, in_b: int) -> Any:
    return join(load(a.coordinates, 3 * in_a, 4), load(b.coordinates, 3 * in_b, 4))


@inline
def sum_geometry(
    a: Side,
    b: Side,
    anchor: int,
    sums: NDArray[np.float64],
    column: int,
    colours: NDArray[np.uint32],
) -> None:
    """Each side is taken from its nearest point, so that neither offsets nor gaps cost digits.

    The neighbours' colours are copied to the two rows of `colours` on the way.
    """
    row = np.uint64(anchor)
    origins = _points(a, a.neighbours[row, 0], b, b.neighbours[row, 0])
    total = squares = mixed = crossed = full(0.0, 8)
    paired = full(0.0, 4)
    for rank in range(a.neighbours.shape[1]):
        in_a, in_b = np.uint32(a.neighbours[row, rank]), np.uint32(b.neighbours[row, rank])
        colours[0, rank], colours[1, rank] = a.colours[in_a], b.colours[in_b]
        back = origins - _points(a, in_a, b, in_b)  # this way round, the load is free
        following = _next_axes(back)
        total, squares = total - back, fma(back, back, squares)
        mixed, crossed = fma(back, following, mixed), fma(back, _swapped(following), crossed)
        paired = fma(_of_a(back), _of_b(back), paired)
    _put_sides(sums, SUM_A, column, total)
    _put_sides(sums, SQUARES_A, column, squares)
    _put_sides(sums, MIXED_A, column, mixed)
    store(sums, (PAIRED, column, 0), paired)
    store(sums, (PAIRED_MIXED, column, 0), (_of_a(crossed) + _of_b(crossed)) * 0.5)
    store(sums, (STEP, column, 0), _of_b(origins) - _of_a(origins))


@inline
def _put_channels(sums: NDArray[np.float64], row: int, column: int, vector: Any) -> None:
    """Add up the colours that a vector holds side by side."""
    eight = _first_eight(vector) + _last_eight(vector) if WIDE > 8 else vector
    store(sums, (row, column, 0), convert(_of_a(eight) + _of_b(eight), np.float64))


@inline
def sum_colours(channels: NDArray[np.uint8], sums: NDArray[np.float64], column: int) -> None:
    """From the bytes of the colours that `sum_geometry` has copied, a vector at a time."""
    sum_a = squares_a = sum_b = squares_b = paired = full(np.int32(0), WIDE)
    for vector in range(channels.shape[1] // WIDE):
        p = convert(load(channels, (0, WIDE * vector), WIDE), np.int32)
        q = convert(load(channels, (1, WIDE * vector), WIDE), np.int32)
        sum_a, squares_a = sum_a + p, squares_a + p * p
        sum_b, squares_b, paired = sum_b + q, squares_b + q * q, paired + p * q
    _put_channels(sums, COLOUR_A, column, sum_a)
    _put_channels(sums, COLOUR_SQUARES_A, column, squares_a)
    _put_channels(sums, COLOUR_B, column, sum_b)
    _put_channels(sums, COLOUR_SQUARES_B, column, squares_b)
    _put_channels(sums, COLOUR_PAIRED, column, paired)
