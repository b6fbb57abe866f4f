"""The sums over a pair of neighbourhoods from which all of PointPCA+'s predictors follow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline
from pcqa_dist.simd import convert, fma, full, lane, load, shuffler

# The rows of the table of sums, three each. A is the anchor's own cloud and B the other; "mixed"
# are the products xy, yz, zx. PAIRED multiplies the n-th neighbour in A by the n-th in B.
(
    SUM_A, SQUARES_A, MIXED_A,
    SUM_B, SQUARES_B, MIXED_B,
    PAIRED, PAIRED_MIXED, STEP,
    COLOUR_A, COLOUR_SQUARES_A, COLOUR_B, COLOUR_SQUARES_B, COLOUR_PAIRED,
) = range(14)  # fmt: skip
SUMS = 14

_rolled = shuffler([1, 2, 0, 3])
_lower_half, _upper_half = shuffler(range(4)), shuffler(range(4, 8))


class Side(NamedTuple):
    """One cloud's part in the neighbourhoods of some anchors. Flat arrays are faster."""

    coordinates: NDArray[np.float64]  # x, y, z of each position, padded
    colours: NDArray[np.uint32]  # Y, Cb, Cr and 0 of each position, as four bytes
    neighbours: NDArray[np.int32]


@inline
def _put(sums: NDArray[np.float64], row: int, column: int, vector: Any) -> None:
    for axis in range(3):
        sums[row, axis, column] = lane(vector, axis)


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
    origin_a = load(a.coordinates, 3 * a.neighbours[row, 0], 4)
    origin_b = load(b.coordinates, 3 * b.neighbours[row, 0], 4)
    sum_a = squares_a = mixed_a = sum_b = squares_b = mixed_b = full(0.0, 4)
    paired = forward = backward = full(0.0, 4)
    for rank in range(a.neighbours.shape[1]):
        in_a, in_b = np.uint32(a.neighbours[row, rank]), np.uint32(b.neighbours[row, rank])
        colours[0, rank], colours[1, rank] = a.colours[in_a], b.colours[in_b]
        p = load(a.coordinates, 3 * in_a, 4) - origin_a
        q = load(b.coordinates, 3 * in_b, 4) - origin_b
        next_p, next_q = _rolled(p), _rolled(q)
        sum_a, squares_a, mixed_a = sum_a + p, fma(p, p, squares_a), fma(p, next_p, mixed_a)
        sum_b, squares_b, mixed_b = sum_b + q, fma(q, q, squares_b), fma(q, next_q, mixed_b)
        paired, forward = fma(p, q, paired), fma(p, next_q, forward)
        backward = fma(next_p, q, backward)
    _put(sums, SUM_A, column, sum_a)
    _put(sums, SQUARES_A, column, squares_a)
    _put(sums, MIXED_A, column, mixed_a)
    _put(sums, SUM_B, column, sum_b)
    _put(sums, SQUARES_B, column, squares_b)
    _put(sums, MIXED_B, column, mixed_b)
    _put(sums, PAIRED, column, paired)
    _put(sums, PAIRED_MIXED, column, (forward + backward) * 0.5)
    _put(sums, STEP, column, origin_b - origin_a)


@inline
def _put_halves(sums: NDArray[np.float64], row: int, column: int, vector: Any) -> None:
    _put(sums, row, column, convert(_lower_half(vector) + _upper_half(vector), np.float64))


@inline
def sum_colours(channels: NDArray[np.uint8], sums: NDArray[np.float64], column: int) -> None:
    """From the bytes of the colours that `sum_geometry` has copied, two neighbours at a time."""
    sum_a = squares_a = sum_b = squares_b = paired = full(np.int32(0), 8)
    for pair in range(channels.shape[1] // 8):
        p = convert(load(channels, (0, 8 * pair), 8), np.int32)
        q = convert(load(channels, (1, 8 * pair), 8), np.int32)
        sum_a, squares_a = sum_a + p, squares_a + p * p
        sum_b, squares_b, paired = sum_b + q, squares_b + q * q, paired + p * q
    _put_halves(sums, COLOUR_A, column, sum_a)
    _put_halves(sums, COLOUR_SQUARES_A, column, squares_a)
    _put_halves(sums, COLOUR_B, column, sum_b)
    _put_halves(sums, COLOUR_SQUARES_B, column, squares_b)
    _put_halves(sums, COLOUR_PAIRED, column, paired)
