"""Exact ranks and medians over a cloud, in bounded memory.

A *series* is what a stage function gives under one name: a pair of (n,) or (n, columns) values and
(n,) whole weights, which say how often each counts. Rows of several columns are ordered
lexicographically.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.reducers import Reducer, State
from pcqa_dist.metrics.stages import CloudRef, pool

Series = tuple[NDArray[np.float64], NDArray[np.int64]]
Row = tuple[float, ...]

_MOST_BINS, _FEWEST_BINS, _BINS_PER_SERIES = 4096, 16, 32768
_BEFORE, _AFTER = -1, -2


class Box(NamedTuple):
    """Bounds on each column of some rows."""

    low: Row
    high: Row


async def at_ranks(
    function: Callable[..., Mapping[str, Series]],
    cloud: CloudRef,
    *args: Any,
    bounds: Mapping[str, Box],
    ranks: Sequence[int],
) -> dict[str, NDArray[np.float64]]:
    """For each series in `bounds`, the (ranks, columns) rows that sorting would put at `ranks`.

    Ranks count from 0. Each pass cuts the box that holds a wanted rank into bins, and goes on with
    the tight box of one of them, until that is a single row. A column takes one pass if it has a
    few thousand levels, and otherwise about three.
    """
    wanted = {name: [(box, rank) for rank in ranks] for name, box in bounds.items()}
    while True:
        reducers = {
            name: _Bins(tuple(sorted(boxes)))
            for name, targets in wanted.items()
            if (boxes := {box for box, _ in targets if box.low != box.high})
        }
        if not reducers:
            return {name: np.array([box.low for box, _ in wanted[name]]) for name in wanted}
        for name, bins in (await pool(function, cloud, *args, reducers=reducers)).items():
            by_box = dict(zip(reducers[name].boxes, bins, strict=True))
            wanted[name] = [
                _narrowed(by_box[box], rank) if box in by_box else (box, rank)
                for box, rank in wanted[name]
            ]


async def medians(
    function: Callable[..., Mapping[str, Series]],
    cloud: CloudRef,
    *args: Any,
    bounds: Mapping[str, tuple[float, float]],
    count: int,
) -> NDArray[np.float64]:
    """The median of each series in `bounds`, whose weights add up to `count`."""
    boxes = {name: Box((low,), (high,)) for name, (low, high) in bounds.items()}
    middle = (count - 1) // 2, count // 2
    found = await at_ranks(function, cloud, *args, bounds=boxes, ranks=middle)
    return np.array([found[name].mean() for name in bounds])


@dataclass(frozen=True)
class _Bins(Reducer):
    """Cuts each of some sorted boxes along its first column that has any extent.

    The state is (box, bin, weight | lowest of each column | negated highest of each column).
    """

    boxes: tuple[Box, ...]

    def partial(self, values: Series) -> State:
        bins = min(max(_BINS_PER_SERIES // len(self.boxes), _FEWEST_BINS), _MOST_BINS)
        state = np.full((len(self.boxes), bins, 1 + 2 * len(self.boxes[0].low)), np.inf)
        state[..., 0] = 0
        return self.add(state, values)

    def add(self, state: State | None, values: Series) -> State:
        if state is None:
            return self.partial(values)
        rows = np.require(values[0], np.float64, ["C", "W"])
        weights = np.require(values[1], np.int64, ["C", "W"])
        boxes = np.array(self.boxes, np.float64)
        _fill_bins(rows.reshape(-1, boxes.shape[2]), weights, boxes, state)
        return state

    def merge(self, state: State, other: State) -> State:
        merged = np.minimum(state, other)
        merged[..., 0] = state[..., 0] + other[..., 0]
        return merged


def _narrowed(bins: NDArray[np.float64], rank: int) -> tuple[Box, int]:
    """The box of the bin that holds a rank, and the rank within it."""
    ends = bins[:, 0].cumsum()
    place = ends.searchsorted(rank, "right")
    low, negated = np.split(bins[place, 1:], 2)
    box = Box(tuple(low.tolist()), tuple((-negated).tolist()))
    return box, rank - int(ends[place] - bins[place, 0])


@inline
def _order(rows: NDArray[np.float64], row: int, boxes: NDArray[np.float64], box: int) -> int:
    """`_BEFORE` or `_AFTER` for a row outside a box; else the column that the box is cut in."""
    for column in range(rows.shape[1]):
        if rows[row, column] < boxes[box, 0, column]:
            return _BEFORE
        if rows[row, column] > boxes[box, 1, column]:
            return _AFTER
        if boxes[box, 0, column] < boxes[box, 1, column]:
            return column
    return 0


@kernel
def _fill_bins(
    rows: NDArray[np.float64],
    weights: NDArray[np.int64],
    boxes: NDArray[np.float64],
    state: NDArray[np.float64],
) -> None:
    bins, columns = state.shape[1], rows.shape[1]
    first, last = boxes[0, 0, 0], boxes[-1, 1, 0]
    for row in range(len(rows)):
        # After the first pass this spares most rows a search, whose branches are hard to predict.
        if max(first - rows[row, 0], rows[row, 0] - last) > 0:
            continue
        start, stop, box, cut = 0, len(boxes), 0, _BEFORE
        while start < stop and cut < 0:
            box = (start + stop) >> 1
            cut = _order(rows, row, boxes, box)
            start, stop = (start, box) if cut == _BEFORE else (box + 1, stop)
        if cut < 0:
            continue
        low, high = boxes[box, 0, cut], boxes[box, 1, cut]
        place = min(int((rows[row, cut] - low) / (high - low) * bins), bins - 1)
        state[box, place, 0] += weights[row]
        for column in range(columns):
            value, lowest, highest = rows[row, column], 1 + column, 1 + columns + column
            state[box, place, lowest] = min(state[box, place, lowest], value)
            state[box, place, highest] = min(state[box, place, highest], -value)
