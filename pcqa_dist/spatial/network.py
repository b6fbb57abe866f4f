"""A sorting network that sorts the `WIDE` columns of a table of integer keys side by side.

A network has no branches, and one vector minimum and maximum make a comparison for all the columns.
This is a bitonic sort in which up to 16 rows at a time stay in registers for several steps.
The table is a flat array, row after row, so that the compiler knows the length of a row.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from pcqa_dist.jit import inline, subroutine
from pcqa_dist.simd import WIDE, Vector, full, load, maximum, minimum, shuffler, store, where

LARGEST_KEY = 2**31 - 1
_BLOCK = 16
LANE_NUMBERS = np.arange(WIDE, dtype=np.int32)
_swap_ones, _swap_twos, _swap_fours, _swap_eights = (
    shuffler([(lane ^ bit) % WIDE for lane in range(WIDE)]) for bit in (1, 2, 4, 8)
)

Pairs = list[tuple[int, int]]


@inline
def load_row(table: NDArray[Any], row: int) -> Any:
    return load(table, row * WIDE, WIDE)


@inline
def store_row(table: NDArray[Any], row: int, vector: Any) -> None:
    store(table, row * WIDE, vector)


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
            row_type = context.get_value_type(Vector(types.int32, WIDE))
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


_exchange = _in_registers([(0, 1)])
_sort_16 = _in_registers(_batcher(_BLOCK))
_start_merge_8 = _in_registers(
    [(row, 7 - row) for row in range(4)] + _halving(range(4)) + _halving(range(4, 8))
)
_halve_4, _halve_8, _halve_16 = (_in_registers(_halving(range(size))) for size in (4, 8, 16))


@subroutine
def _finish_merge(keys: NDArray[np.int32], start: int, stop: int, size: int) -> None:
    """Sort each bitonic block of `size` rows that begins between `start` and `stop`."""
    while size > 1:
        radix, step = (size, 1) if size <= 16 else (4, 8) if size == 32 else (8, size // 8)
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
def _sort_block(keys: NDArray[np.int32], start: int, stop: int) -> int:
    """Sort the columns of some rows. Returns where they end with the padding that this adds."""
    padded = stop
    size = _BLOCK
    while True:
        for block in range(start, stop - (size // 2 if size > _BLOCK else 0), size):
            for row in range(padded, block + size):
                store_row(keys, row, full(np.int32(LARGEST_KEY), WIDE))
            padded, step = max(padded, block + size), size // 8
            if size == _BLOCK:
                _sort_16(keys, block, block + 8, 1)
                continue
            for offset in range(step):
                _start_merge_8(keys, block + offset, block + 5 * step - 1 - offset, step)
            _finish_merge(keys, block, min(block + size, stop), step)
        if size >= stop - start:
            return padded
        size *= 2


@inline
def rows_for(count: int) -> int:
    """The power of two of rows that the network needs for `count` of them."""
    rows = _BLOCK
    while rows < count:
        rows *= 2
    return rows


@subroutine
def sort_columns(keys: NDArray[np.int32], rows: int, wanted: int) -> int:
    """Bring the `wanted` smallest of each column's first `rows` keys to the top, in order.

    `keys` needs room for `rows_for(rows)`. Returns how many rows may now hold keys.
    """
    size = rows_for(wanted)
    used = _sort_block(keys, np.int64(0), min(size, rows))
    for block in range(size, rows, size):
        # Against the mirror image of another sorted block, the first keeps the smaller half.
        stop = min(block + size, rows)
        used = _sort_block(keys, block, stop)
        for offset in range(stop - block):
            _exchange(keys, size - 1 - offset, block + offset, 0)
        _finish_merge(keys, np.int64(0), wanted if stop == rows else size, size)
    return used


@inline
def _order_lanes(row: Any, partner: Any, bit: int) -> Any:
    """Lanes whose number has `bit` set take the larger of themselves and their partner."""
    lower = load_row(LANE_NUMBERS, 0) & bit == 0
    return where(lower, minimum(row, partner), maximum(row, partner))


@inline
def _partners(row: Any, flipped: int) -> Any:
    """Each lane exchanged for the one whose number differs in the bits of `flipped`."""
    row = _swap_ones(row) if flipped & 1 else row
    row = _swap_twos(row) if flipped & 2 else row
    row = _swap_fours(row) if flipped & 4 else row
    return _swap_eights(row) if flipped & 8 else row


@inline
def _merge_columns(keys: NDArray[np.int32], rows: int, bit: int) -> None:
    """Merge sorted runs of `bit` columns in pairs."""
    for top in range(rows // 2):
        upper, lower = load_row(keys, top), load_row(keys, rows - 1 - top)
        upper, lower = (
            _order_lanes(upper, _partners(lower, 2 * bit - 1), bit),
            _order_lanes(lower, _partners(upper, 2 * bit - 1), bit),
        )
        smaller = bit // 2
        while smaller:
            upper = _order_lanes(upper, _partners(upper, smaller), smaller)
            lower = _order_lanes(lower, _partners(lower, smaller), smaller)
            smaller //= 2
        store_row(keys, top, upper)
        store_row(keys, rows - 1 - top, lower)
    _finish_merge(keys, np.int64(0), rows, rows)


@subroutine
def sort_keys(keys: NDArray[np.int32], count: int, mask: int, order: NDArray[np.uint32]) -> None:
    """Sort the first `count` keys as one list, and put their `mask` bits in `order`."""
    rows = rows_for((count + WIDE - 1) // WIDE)
    for row in range(count // WIDE, rows):
        beyond = load_row(LANE_NUMBERS, 0) >= count - row * WIDE
        store_row(keys, row, where(beyond, LARGEST_KEY, load_row(keys, row)))
    _sort_block(keys, np.int64(0), rows)
    _merge_columns(keys, rows, 1)
    _merge_columns(keys, rows, 2)
    _merge_columns(keys, rows, 4)
    if WIDE > 8:
        _merge_columns(keys, rows, 8)
    for row in range(rows):
        store_row(keys, row, load_row(keys, row) & mask)
    for column in range((count + rows - 1) // rows):
        for row in range(min(rows, count - column * rows)):
            order[np.uint64(column * rows + row)] = keys[np.uint64(row * WIDE + column)]


def make_table(rows: int, dtype: type) -> NDArray[Any]:
    """A table whose rows never straddle more cache lines than they must."""
    flat: NDArray[Any] = np.empty(rows * WIDE + 16, dtype)
    skip = -flat.ctypes.data % 64 // flat.itemsize
    return flat[skip : skip + rows * WIDE]
