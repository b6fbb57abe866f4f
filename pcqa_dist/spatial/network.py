"""A sorting network that sorts the `LANES` columns of an integer array side by side.

A network has no branches, and one vector minimum and maximum make a comparison for all the columns.
This is a bitonic sort in which up to 16 rows at a time stay in registers for several steps.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from pcqa_dist.jit import subroutine
from pcqa_dist.simd import LANES, Vector, full, store

LARGEST_KEY = 2**31 - 1
_BLOCK = 16

Pairs = list[tuple[int, int]]


def _batcher(size: int) -> Pairs:
    """The comparisons of Batcher's odd-even merge sort."""
    powers = [2**exponent for exponent in range(size.bit_length() - 1)]
    return [
        (row, row + distance)
        for run in powers
        for distance in reversed(powers[: run.bit_length()])
        for block in range(distance % run, size - distance, 2 * distance)
        for row in range(block, block + distance)
        if row // (2 * run) == (row + distance) // (2 * run)
    ]


def _halving(rows: range) -> Pairs:
    """The comparisons that sort a bitonic sequence."""
    half = len(rows) // 2
    if not half:
        return []
    return [
        *zip(rows[:half], rows[half:], strict=True),
        *_halving(rows[:half]),
        *_halving(rows[half:]),
    ]


def _in_registers(pairs: Pairs) -> Any:
    """Make `apply(keys, lower, upper, step)`, which orders each pair of rows in turn.

    The first half of the network's rows are `step` apart from row `lower` of `keys` on, and the
    second half likewise from row `upper`.
    """
    half = (max(high for _, high in pairs) + 1) // 2

    @intrinsic
    def apply(typing: Any, keys: Any, lower: Any, upper: Any, step: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
            row_type = context.get_value_type(Vector(types.int32, LANES))
            data = context.make_array(keys)(context, builder, args[0]).data
            table = builder.bitcast(data, row_type.as_pointer())
            steps = [builder.mul(args[3], cgutils.intp_t(i)) for i in range(half)]
            places = [builder.gep(table, [builder.add(at, i)]) for at in args[1:3] for i in steps]
            rows = [builder.load(place, align=4) for place in places]
            for low, high in pairs:
                a, b = rows[low], rows[high]
                ordered = builder.icmp_signed("<", a, b)
                rows[low], rows[high] = builder.select(ordered, a, b), builder.select(ordered, b, a)
            for row, place in zip(rows, places, strict=True):
                builder.store(row, place, align=4)

        return types.none(keys, types.intp, types.intp, types.intp), emit

    return apply


_sort_16 = _in_registers(_batcher(_BLOCK))
_start_merge_8 = _in_registers(
    [(row, 7 - row) for row in range(4)] + _halving(range(4)) + _halving(range(4, 8))
)
_halve_4, _halve_8, _halve_16 = (_in_registers(_halving(range(size))) for size in (4, 8, 16))


@subroutine
def _finish_merge(keys: NDArray[np.int32], start: int, stop: int, size: int) -> None:
    """Sort each bitonic block of `size` rows that begins between `start` and `stop`."""
    while size > 1:
        radix = size if size <= 16 else 4 if size < 64 else 8
        step = size // radix
        block = start
        while block < stop:
            for lower in range(block, block + step):
                if radix == 4:
                    _halve_4(keys, lower, lower + size // 2, step)
                elif radix == 8:
                    _halve_8(keys, lower, lower + size // 2, step)
                else:
                    _halve_16(keys, lower, lower + size // 2, step)
            block += size
        size = step


@subroutine
def sort_columns(keys: NDArray[np.int32], rows: int, wanted: int) -> int:
    """Bring the `wanted` smallest of each column's first `rows` keys to the top, in order.

    `keys` needs room for the next power of two of rows. Returns how many rows may now hold keys.
    """
    padded = _BLOCK
    while padded < rows:
        padded *= 2
    for row in range(rows, padded):
        store(keys, (row, 0), full(np.int32(LARGEST_KEY), 8))
    for block in range(0, rows, _BLOCK):
        _sort_16(keys, block, block + 8, 1)
    size = 2 * _BLOCK
    while size <= padded:
        step, block = size // 8, 0
        while block + size // 2 < rows:
            for offset in range(step):
                _start_merge_8(keys, block + offset, block + 5 * step - 1 - offset, step)
            _finish_merge(keys, block, min(block + wanted, block + size, rows), step)
            block += size
        size *= 2
    return padded
