"""Tie sets: for each anchor, the nearest point of the other cloud and all that are as near."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import inline, kernel
from pcqa_dist.metrics.mpeg.rules import Rules
from pcqa_dist.metrics.shared.grouping import distinct
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points
from pcqa_dist.spatial.ranking import squared_distance

# Few anchors tie with more than the 8 corners of a cube, and only those are searched again.
_SEARCHES = (9, 30)
# pc_error lists 10 neighbours, then 5 more at a time while all of them are exactly tied.
_FIRST_LIST, _LIST_STEP, _LONGEST_LIST = 10, 5, 30
# The columns of `Ties.spans`.
START, EXACT_STOP, STOP = range(3)
_UNFINISHED = -1
_ONE_ROW_EACH = np.empty(0, np.int64)


class Part(NamedTuple):
    """The tied neighbours that one search found: their positions and rows in `points`."""

    points: Points
    positions: NDArray[np.int32]
    rows: NDArray[np.int32]


@dataclass(frozen=True)
class Ties:
    """The entries of all parts form one list, of which each anchor has a span.

    Attributes
    ----------
    spans : (positions, 3) int64
        Where an anchor's entries start, where those at exactly the least distance stop, and where
        all stop.
    squared : (positions,) float64
        That least distance².
    """

    spans: NDArray[np.int64]
    squared: NDArray[np.float64]
    parts: list[Part]
    rules: Rules

    def column(self, name: str) -> NDArray[Any]:
        """`Rules.column` for each entry."""
        taken = [self.rules.column(p.points, name).take(p.rows, axis=0) for p in self.parts]
        return _joined(taken)

    def by_position(self, table: Callable[[Points], NDArray[Any]]) -> NDArray[Any]:
        """For each entry, its row of a table of positions, which is made once for each cloud."""
        taken = [p.points.derived(table).take(p.positions, axis=0) for p in self.parts]
        return _joined(taken)

    @property
    def xyz(self) -> NDArray[np.float64]:
        return _joined([p.points.padded.take(p.positions, axis=0) for p in self.parts])

    def distinct(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """An entry for each position of each part, and which of these each entry has."""
        labels = _joined([p.positions + np.int64(n << 32) for n, p in enumerate(self.parts)])
        return distinct(labels)


def tie_sets(anchors: Points, other: Halo, rules: Rules) -> Ties:
    """Stages that take turns on the same anchors search only once."""
    return anchors.derived(_Search(weakref.ref(other), rules))


@dataclass(frozen=True)
class _Search:
    other: weakref.ref[Halo]  # which holds its last anchors, so a cycle would keep it in memory
    rules: Rules

    def __call__(self, anchors: Points) -> Ties:
        other, rules = self.other(), self.rules
        assert other is not None
        ties = Ties(np.empty((len(anchors), 3), np.int64), np.empty(len(anchors)), [], rules)
        longest = _LONGEST_LIST if rules.average_normals else _FIRST_LIST
        pending, taken = np.arange(len(anchors)), 0
        for k in _SEARCHES:
            found = other.nearest(anchors, k)
            first = found.points.derived(_first_rows) if rules.keep else _ONE_ROW_EACH
            candidates = _Candidates(anchors.padded, found.points.padded, found.index, first)
            limits = _Limits(float(rules.tie_tolerance), longest, k >= len(other))
            entries = np.empty((2, len(anchors) * (longest if rules.keep else k)), np.int32)
            count = _list_ties(
                candidates, limits, pending, taken, ties.spans, ties.squared, entries
            )
            ties.parts.append(Part(found.points, *entries[:, :count]))
            unfinished = ties.spans[:, START].take(pending) == _UNFINISHED
            if not unfinished.any():
                break
            anchors, pending, taken = anchors.select(unfinished), pending[unfinished], taken + count
        return ties


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _first_rows(points: Points) -> NDArray[np.int64]:
    """As `Points.first`; but a rebuilt cloud has the `copies` of the one that it stands for."""
    if "copies" not in points.members:
        return points.first
    return np.concatenate([[0], points.members["copies"][points.first[:-1]].cumsum()])


class _Candidates(NamedTuple):
    anchors: NDArray[np.float64]
    padded: NDArray[np.float64]
    neighbours: NDArray[np.int32]
    first: NDArray[np.int64]  # empty if each position is one row


class _Limits(NamedTuple):
    tolerance: float
    longest: int
    whole_cloud: bool  # whether there are no further neighbours


@kernel
def _list_ties(
    candidates: _Candidates,
    limits: _Limits,
    anchors: NDArray[np.int64],
    taken: int,
    spans: NDArray[np.int64],
    squared: NDArray[np.float64],
    entries: NDArray[np.int32],
) -> int:
    """Fill `entries`, which follow `taken` earlier ones, and count them."""
    count = 0
    for query in range(len(anchors)):
        anchor, start = anchors[query], taken + count
        squared[anchor], exact, length = _tie_set(candidates, query, limits, entries, count)
        spans[anchor, START] = start if length else _UNFINISHED
        spans[anchor, EXACT_STOP], spans[anchor, STOP] = start + exact, start + length
        count += length
    return count


@inline
def _tie_set(
    candidates: _Candidates, query: int, limits: _Limits, entries: NDArray[np.int32], place: int
) -> tuple[float, int, int]:
    """The least distance², and the numbers of exact and of all ties; 0 if more may follow."""
    anchors, padded, index, first = candidates
    least = previous = 0.0
    exact = length = 0
    for rank in range(index.shape[1]):
        position = np.int64(index[query, rank])
        squared = squared_distance(anchors, query, padded, position)
        if rank == 0:
            least = squared
        elif squared != least and squared - previous >= limits.tolerance:
            return least, exact, length
        start, stop, previous = position, position + 1, squared
        if len(first):
            start, stop = first[start], first[stop]
        for row in range(start, stop):
            entries[0, place + length], entries[1, place + length] = position, row
            exact, length = exact + (squared == least), length + 1
            is_full = length >= _FIRST_LIST and length % _LIST_STEP == 0
            if is_full and (length == limits.longest or exact < length):
                return least, exact, length
    return least, exact, length if limits.whole_cloud else 0
