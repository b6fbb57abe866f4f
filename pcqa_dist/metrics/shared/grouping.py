"""A group-by through `rebuild`: a row for each group of a slab, and the sums of those rows."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.spatial.points import Points

_EMPTY = -1
# The top bits of a product with this depend on all bits of a label, such as those of a float.
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def distinct(labels: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each group of equal labels, and the group of each row.

    Unlike `numpy.unique` it does not sort, which takes several times as long.
    """
    bits = len(labels).bit_length() + 2
    table = np.full(1 << bits, _EMPTY, np.int32)
    firsts, groups = np.empty((2, len(labels)), np.int64)
    return firsts[: _group(labels, bits, table, firsts, groups)], groups


def member_sums(points: Points, column: str) -> NDArray[np.int64]:
    """A column of whole numbers, summed by position. `numpy.add.reduceat` is slow on short runs."""
    return np.diff(points.members[column].cumsum().take(points.first[1:] - 1), prepend=0)


@kernel
def _group(
    labels: NDArray[np.int64],
    bits: int,
    table: NDArray[np.int32],
    firsts: NDArray[np.int64],
    groups: NDArray[np.int64],
) -> int:
    count, mask = 0, len(table) - 1
    for row in range(len(labels)):
        slot = np.int64(np.uint64(labels[row]) * _SCRAMBLE >> np.uint64(64 - bits))
        while table[slot] != _EMPTY and labels[firsts[table[slot]]] != labels[row]:
            slot = (slot + 1) & mask
        if table[slot] == _EMPTY:
            table[slot], firsts[count] = count, row
            count += 1
        groups[row] = table[slot]
    return count
