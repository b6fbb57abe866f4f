"""Tie sets: for each anchor, the nearest point of the other cloud and all that are as near."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.mpeg.rules import Rules
from pcqa_dist.metrics.shared.neighbourhoods import squared_distances
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points

# Few anchors have many ties, so only those whose last neighbour still ties are searched again.
_SEARCHES = (4, 12, 30)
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
        return np.concatenate(taken)

    def by_position(self, table: Callable[[Points], NDArray[Any]]) -> NDArray[Any]:
        """For each entry, its row of a table of positions, which is made once for each cloud."""
        taken = [p.points.derived(table).take(p.positions, axis=0) for p in self.parts]
        return np.concatenate(taken)

    @property
    def xyz(self) -> NDArray[np.float64]:
        return np.concatenate([p.points.padded.take(p.positions, axis=0) for p in self.parts])

    def labels(self) -> NDArray[np.int64]:
        """A number for each entry. Entries with the same number have the same position."""
        clouds = [part.points for part in self.parts]
        return np.concatenate(
            [p.positions + np.int64(clouds.index(p.points) << 32) for p in self.parts]
        )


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
            squared = squared_distances(anchors, found.points, found.index)
            first = found.points.derived(_first_rows) if rules.keep else _ONE_ROW_EACH
            entries = np.empty((2, len(anchors) * (longest if rules.keep else k)), np.int32)
            limits = _Limits(float(rules.tie_tolerance), longest, k >= len(other))
            count = _list_ties(
                found.index, squared, first, limits, pending, taken, ties.spans, entries
            )
            ties.squared[pending] = squared[:, 0]
            ties.parts.append(Part(found.points, *entries[:, :count]))
            unfinished = ties.spans[pending, START] == _UNFINISHED
            if not unfinished.any():
                break
            anchors, pending, taken = anchors.select(unfinished), pending[unfinished], taken + count
        return ties


def _first_rows(points: Points) -> NDArray[np.int64]:
    """As `Points.first`; but a rebuilt cloud has the `copies` of the one that it stands for."""
    if "copies" not in points.members:
        return points.first
    return np.concatenate([[0], points.members["copies"][points.first[:-1]].cumsum()])


class _Limits(NamedTuple):
    tolerance: float
    longest: int
    whole_cloud: bool  # whether there are no further neighbours


@kernel
def _list_ties(
    index: NDArray[np.int32],
    squared: NDArray[np.float64],
    first: NDArray[np.int64],
    limits: _Limits,
    anchors: NDArray[np.int64],
    taken: int,
    spans: NDArray[np.int64],
    entries: NDArray[np.int32],
) -> int:
    """Write the position and row of each entry, and the spans of `anchors` from `taken` on."""
    count = 0
    for query in range(len(index)):
        length = exact = 0
        ended = False
        for rank in range(index.shape[1]):
            is_exact = squared[query, rank] == squared[query, 0]
            if ended or not (
                is_exact or squared[query, rank] - squared[query, rank - 1] < limits.tolerance
            ):
                ended = True
                break
            position = np.int64(index[query, rank])
            start, stop = position, position + 1
            if len(first):
                start, stop = first[start], first[stop]
            for row in range(start, stop):
                entries[0, count + length], entries[1, count + length] = position, row
                length, exact = length + 1, exact + is_exact
                if length >= _FIRST_LIST and length % _LIST_STEP == 0:
                    ended = length == limits.longest or not is_exact
                    if ended:
                        break
        anchor, start = anchors[query], taken + count
        if ended or limits.whole_cloud:
            spans[anchor, START], spans[anchor, EXACT_STOP] = start, start + exact
            spans[anchor, STOP] = start + length
            count += length
        else:
            spans[anchor, START] = _UNFINISHED
    return count
