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


class Side(NamedTuple):
    """One cloud's part in the neighbourhoods of some anchors."""

    padded: NDArray[np.float64]
    colours: NDArray[np.uint8]
    index: NDArray[np.int32]


@inline
def _put(sums: NDArray[np.float64], row: int, column: int, vector: Any) -> None:
    for axis in range(3):
        sums[row, axis, column] = lane(vector, axis)


@inline
def sum_geometry(a: Side, b: Side, anchor: int, sums: NDArray[np.float64], column: int) -> None:
    """Each side is taken from its nearest point, so that neither offsets nor gaps cost digits."""
    row = np.uint64(anchor)
    origin_a = load(a.padded, (a.index[row, 0], 0), 4)
    origin_b = load(b.padded, (b.index[row, 0], 0), 4)
    sum_a = squares_a = mixed_a = sum_b = squares_b = mixed_b = full(0.0, 4)
    paired = forward = backward = full(0.0, 4)
    for rank in range(a.index.shape[1]):
        p = load(a.padded, (a.index[row, rank], 0), 4) - origin_a
        q = load(b.padded, (b.index[row, rank], 0), 4) - origin_b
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
def sum_colours(a: Side, b: Side, anchor: int, sums: NDArray[np.float64], column: int) -> None:
    row = np.uint64(anchor)
    sum_a = squares_a = sum_b = squares_b = paired = full(np.int32(0), 4)
    for rank in range(a.index.shape[1]):
        p = convert(load(a.colours, (a.index[row, rank], 0), 4), np.int32)
        q = convert(load(b.colours, (b.index[row, rank], 0), 4), np.int32)
        sum_a, squares_a, sum_b, squares_b = (
            sum_a + p,
            squares_a + p * p,
            sum_b + q,
            squares_b + q * q,
        )
        paired += p * q
    _put(sums, COLOUR_A, column, convert(sum_a, np.float64))
    _put(sums, COLOUR_SQUARES_A, column, convert(squares_a, np.float64))
    _put(sums, COLOUR_B, column, convert(sum_b, np.float64))
    _put(sums, COLOUR_SQUARES_B, column, convert(squares_b, np.float64))
    _put(sums, COLOUR_PAIRED, column, convert(paired, np.float64))
