"""Reductions, each as a per-chunk state, a merge of states and a final step."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.simd import LANES, full, lane, load, where

State = NDArray[Any]


@dataclass(frozen=True)
class Reducer:
    """A state is one plain array. The result must not depend on how the points were divided."""

    def partial(self, values: Any) -> State:
        """The state of some points."""
        raise NotImplementedError

    def merge(self, state: State, other: State) -> State:
        """Two states as one. Neither is changed."""
        raise NotImplementedError

    def add(self, state: State | None, values: Any) -> State:
        """Take more points into a chunk's state, which this may change in place."""
        return self.partial(values) if state is None else self.merge(state, self.partial(values))

    def finish(self, state: State) -> Any:
        return state.copy()[()]


@dataclass(frozen=True)
class Sum(Reducer):
    """The sum of the finite values along the last axis.

    The state is (sum, rounding error of that sum, count). Carrying the error makes the result
    correct to the last bit or so, whatever the chunks.
    """

    def partial(self, values: Any) -> State:
        rows = np.ascontiguousarray(values, np.float64)
        state = np.empty((3, *rows.shape[:-1]))
        _sum_finite(rows.reshape(state.size // 3, rows.shape[-1]), state.reshape(3, -1))
        return state

    def merge(self, state: State, other: State) -> State:
        total, error = _two_sum.py_func(state[0], other[0])
        return np.array([total, state[1] + other[1] + error, state[2] + other[2]])

    def finish(self, state: State) -> Any:
        return state[0] + state[1]


@dataclass(frozen=True)
class Mean(Sum):
    """The mean of the finite values along the last axis; NaN if there are none."""

    def finish(self, state: State) -> Any:
        with np.errstate(invalid="ignore"):
            return (state[0] + state[1]) / state[2]


@dataclass(frozen=True)
class Maximum(Reducer):
    """The largest value along the last axis, NaN aside; NaN if there is none."""

    def partial(self, values: Any) -> State:
        return np.asarray(np.fmax.reduce(np.asarray(values, np.float64), axis=-1, initial=np.nan))

    def merge(self, state: State, other: State) -> State:
        return np.asarray(np.fmax(state, other))


@dataclass(frozen=True)
class Histogram(Reducer):
    """How often each whole number from 0 to `bins - 1` occurs."""

    bins: int

    def partial(self, values: Any) -> State:
        return np.bincount(values, minlength=self.bins)

    def merge(self, state: State, other: State) -> State:
        return state + other


@dataclass(frozen=True)
class Smallest(Reducer):
    """The `count` first rows of a 2-D array in lexicographic order, such as a sample by hash."""

    count: int

    def partial(self, values: Any) -> State:
        if len(values) > self.count:
            last = np.partition(values[:, 0], self.count - 1)[self.count - 1]
            values = values[values[:, 0] <= last]
        return values

    def merge(self, state: State, other: State) -> State:
        both = np.concatenate([state, other])
        return self.partial(both) if len(both) > 2 * self.count else both

    def finish(self, state: State) -> Any:
        rows = self.partial(state)
        return rows[np.lexsort(rows.T[::-1])[: self.count]]


@inline
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """a + b, and exactly what its rounding lost (Knuth)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@kernel
def _sum_finite(rows: NDArray[np.float64], state: NDArray[np.float64]) -> None:
    whole = rows.shape[1] // LANES * LANES
    for row in range(len(rows)):
        totals = errors = counts = full(0.0, 8)
        for vector in range(whole // LANES):
            values = load(rows, (row, vector * LANES), 8)
            finite = abs(values) < np.inf
            totals, lost = _two_sum(totals, where(finite, values, 0.0))
            errors, counts = errors + lost, counts + where(finite, 1.0, 0.0)
        total = error = count = 0.0
        for place in range(LANES):
            total, loss = _two_sum(total, lane(totals, place))
            error, count = error + loss + lane(errors, place), count + lane(counts, place)
        for place in range(whole, rows.shape[1]):
            if abs(rows[row, place]) < np.inf:
                total, loss = _two_sum(total, rows[row, place])
                error, count = error + loss, count + 1
        state[0, row], state[1, row], state[2, row] = total, error, count
