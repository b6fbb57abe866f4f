"""Grouping a slab's rows by a label, so that a `rebuild` gets one row for each group."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel

_EMPTY = -1


def distinct(labels: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The first row of each group of equal labels, and the group of each row.

    Unlike `numpy.unique` it does not sort, which takes several times as long.
    """
    table = np.full(2 << len(labels).bit_length(), _EMPTY, np.int32)
    firsts, groups = np.empty((2, len(labels)), np.int64)
    return firsts[: _group(labels, table, firsts, groups)], groups


@kernel
def _group(
    labels: NDArray[np.int64],
    table: NDArray[np.int32],
    firsts: NDArray[np.int64],
    groups: NDArray[np.int64],
) -> int:
    count, mask = 0, len(table) - 1
    for row in range(len(labels)):
        slot = (labels[row] * 0x2545F4914F6CDD1D) >> 32 & mask
        while table[slot] != _EMPTY and labels[firsts[table[slot]]] != labels[row]:
            slot = (slot + 1) & mask
        if table[slot] == _EMPTY:
            table[slot], firsts[count] = count, row
            count += 1
        groups[row] = table[slot]
    return count
