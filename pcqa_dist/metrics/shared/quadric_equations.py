"""The normal equations of a quadric fit: summing them over a neighbourhood, and solving them.

The fit is z = a·x² + b·y² + c·xy + d·x + e·y + f. Sums run over four neighbours at a time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.metrics.shared.axes import Triple
from pcqa_dist.simd import fma, full, lane, load, store

# A product is named by its factors, so "" is 1.
_TERMS = ("xx", "yy", "xy", "x", "y", "")
TERM_COUNT = len(_TERMS)
_X, _Y, _ONE = map(_TERMS.index, ("x", "y", ""))
# `equations` has a row for each term, and after their columns one for the right side.
RIGHT_SIDE = TERM_COUNT

# The weighted sums, in triples: (x², y², xy) times each of six factors, (x, y, z), and z·(x, y, z).
_SUMS = [term + by for by in ("", "x", "y", "z", "xx", "yy") for term in _TERMS[:3]]
_SUMS += ["x", "y", "z", "xz", "yz", "zz", ""]
_PLAIN, _BY_X, _BY_Y, _BY_Z, _BY_XX, _BY_YY, _LINEAR, _HEIGHTS, _WEIGHTS = range(0, len(_SUMS), 3)
SUM_COUNT, _SQUARED_HEIGHTS = len(_SUMS), _SUMS.index("zz")
# Where each entry of the equations is among the sums.
_EQUATIONS = np.array(
    [[[*map(sorted, _SUMS)].index(sorted(a + b)) for b in (*_TERMS, "z")] for a in _TERMS]
)

# The rows of the scratch table: offsets from the anchor, weights, and local x, y, z.
_OFFSET, _WEIGHT, _LOCAL, SCRATCH_ROWS = 0, 3, 4, 7
# An offset's local x, y, z is its product with the first three rows of `transform`, plus this row.
SHIFT = 3

# A term that earlier ones explain but for this share of its squared norm adds only round-off.
_DEPENDENT = 1e-11
# So does one whose squared norm is this small beside the extent of the neighbourhood.
_VANISHING = 1e-22


@inline
def gather(
    padded: NDArray[np.float64],
    first: NDArray[np.int64],
    neighbours: NDArray[np.int32],
    origin: tuple[float, float, float],
    scratch: NDArray[np.float64],
) -> None:
    """Fill the offsets and weights of `scratch`, with zeros up to a whole vector."""
    for place in range(len(neighbours)):
        row = np.uint32(neighbours[place])
        x, y, z = padded[row, 0] - origin[0], padded[row, 1] - origin[1], padded[row, 2] - origin[2]
        scratch[0, place], scratch[1, place], scratch[2, place] = x, y, z
        scratch[_WEIGHT, place] = 1.0
    for place in range(len(neighbours) if len(first) else 0):
        row = np.uint32(neighbours[place])
        scratch[_WEIGHT, place] = first[row + 1] - first[row]
    for filled in range(_LOCAL):
        store(scratch, (filled, len(neighbours)), full(0.0, 4))


@inline
def _along(transform: NDArray[np.float64], axis: int, offset: Triple) -> Any:
    local = fma(offset[2], transform[2, axis], transform[SHIFT, axis])
    local = fma(offset[1], transform[1, axis], local)
    return fma(offset[0], transform[0, axis], local)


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
def sum_powers(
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
    _put(sums, _LINEAR, linear)
    _put(sums, _HEIGHTS, heights)
    sums[_WEIGHTS] = _total(weights)
    for vector in range(vectors):
        terms, (x, y, z) = _quadratic_terms(scratch, vector)
        plain, by_x, by_y = _add(plain, terms, 1.0), _add(by_x, terms, x), _add(by_y, terms, y)
    _put(sums, _PLAIN, plain)
    _put(sums, _BY_X, by_x)
    _put(sums, _BY_Y, by_y)
    for vector in range(vectors):
        terms, (x, y, z) = _quadratic_terms(scratch, vector)
        by_z, by_xx = _add(by_z, terms, z), _add(by_xx, terms, x * x)
        by_yy = _add(by_yy, terms, y * y)
    _put(sums, _BY_Z, by_z)
    _put(sums, _BY_XX, by_xx)
    _put(sums, _BY_YY, by_yy)


@subroutine
def solve(
    sums: NDArray[np.float64],
    count: int,
    equations: NDArray[np.float64],
    floors: NDArray[np.float64],
) -> int:
    """Gauss–Jordan elimination, whose pivots are the squared norms of a column-pivoted QR.

    Returns a bit for each term that was used; its coefficient is on the right side of `equations`.
    """
    for term in range(TERM_COUNT):
        for column in range(RIGHT_SIDE + 1):
            equations[term, column] = sums[np.uint64(_EQUATIONS[term, column])]
    extent = equations[_X, _X] + equations[_Y, _Y] + sums[_SQUARED_HEIGHTS]
    flat = sums[_SQUARED_HEIGHTS] <= _VANISHING * extent
    for term in range(TERM_COUNT):
        if term < _X:  # of the second degree
            size = extent * extent / equations[_ONE, _ONE]
        else:
            size = extent if term < _ONE else 0.0
        floors[term] = max(_DEPENDENT * equations[term, term], _VANISHING * size)
        if flat:
            equations[term, RIGHT_SIDE] = 0.0
    used = 0
    for _ in range(min(count, TERM_COUNT)):
        pivot, largest = 0, 0.0
        for term in range(TERM_COUNT):
            # Of terms that differ by round-off, the earlier goes first.
            norm = equations[term, term]
            better = (norm > floors[term]) & (norm > largest * (1 + _DEPENDENT))
            pivot, largest = (term, norm) if better else (pivot, largest)
        if largest == 0:
            break
        row = load(equations, (pivot, 0), 8) * (1 / largest)
        for term in range(TERM_COUNT):
            share = equations[term, np.uint64(pivot)]
            store(equations, (term, 0), fma(row, -share, load(equations, (term, 0), 8)))
        store(equations, (pivot, 0), row)
        floors[pivot], used = np.inf, used | 1 << pivot
    return used
