"""`Points`: a cloud, or a part of one, in the form that searches and metrics work on."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.simd import LANES
from pcqa_dist.spatial.leaves import arrange, order_rows
from pcqa_dist.spatial.tree import Tree, build_tree

Columns = dict[str, NDArray[Any]]
T = TypeVar("T")
_TAKEN_AT_ONCE = 256
_CHECKED_AT_ONCE = 32_768


@dataclass(frozen=True, eq=False)
class Points:
    """Distinct positions in spatial order, each with the points of the cloud that lie on it.

    Metrics merge coincident points in different ways, so none are dropped: they are the *members*
    of their position, ordered by their columns (R, G, B, normal, ...).

    Attributes
    ----------
    padded : (positions + LANES, 3) float64
        `xyz`, and a few finite rows beyond it so that kernels can read whole vectors.
    leaves : (leaves + 1,) int64
        Where each leaf of neighbouring positions starts.
    first : (positions + 1,) int64
        Position i has the members `first[i]:first[i + 1]`.
    members : dict of arrays, with a row per member
        `rgb` (uint8), `normals` (float32) and `reflectance` (uint16), as far as the cloud has them.
    fields : dict of arrays, with a row per position
        What earlier stages of a metric have added.
    on_grid : bool
        Whether every coordinate of the whole cloud is a whole number.
    """

    padded: NDArray[np.float64]
    leaves: NDArray[np.int64]
    first: NDArray[np.int64]
    members: Columns
    fields: Columns
    on_grid: bool
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    _lock: threading.RLock = field(default_factory=threading.RLock, init=False, repr=False)

    @classmethod
    def from_rows(cls, xyz: NDArray[np.float64], columns: Mapping[str, NDArray[Any]]) -> "Points":
        """Order a cloud's rows. The result does not depend on the order in which they come."""
        padded, leaves, rows, first, on_grid = arrange(np.ascontiguousarray(xyz, np.float64))
        if len(first) <= len(rows) and columns:
            _order_members(rows, first, columns)
        members = {name: take_rows(column, rows) for name, column in columns.items()}
        return cls(padded, leaves, first, members, {}, on_grid)

    @classmethod
    def concatenate(cls, parts: Sequence["Points"]) -> "Points":
        """Join parts of one cloud that share no position."""
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([*(part.xyz for part in parts), np.zeros((LANES, 3))]),
            _join_offsets([part.leaves for part in parts]),
            _join_offsets([part.first for part in parts]),
            join_columns([part.members for part in parts]),
            join_columns([part.fields for part in parts]),
            all(part.on_grid for part in parts),
        )

    def __len__(self) -> int:
        return len(self.first) - 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (
            self.padded, self.leaves, self.first, self.members, self.fields, self.on_grid
        )  # fmt: skip

    def __sizeof__(self) -> int:
        arrays = (self.padded, self.first, *self.members.values(), *self.fields.values())
        return sum(array.nbytes for array in arrays)

    @property
    def xyz(self) -> NDArray[np.float64]:
        """(positions, 3) float64."""
        return self.padded[: len(self)]

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of members of each position."""
        return np.diff(self.first)

    @property
    def tree(self) -> Tree:
        return self.derived(_tree_of)

    @property
    def box(self) -> NDArray[np.float64]:
        """The lowest x, y, z and the highest."""
        root = self.tree.boxes[-1]
        return np.concatenate([root[:3].min(axis=1), root[3:].max(axis=1)])

    @property
    def single_precision(self) -> bool:
        """Whether every coordinate is a float32."""
        return self.derived(_is_single_precision)

    def derived(self, function: Callable[["Points"], T]) -> T:
        """`function(self)`, computed once. For cheap per-point conversions, such as colours."""
        with self._lock:
            if function not in self._derived:
                self._derived[function] = function(self)
            return self._derived[function]

    def with_fields(self, fields: Columns) -> "Points":
        return replace(self, fields={**self.fields, **fields})

    def slice(self, start: int, stop: int) -> "Points":
        """A range of positions, without copying."""
        inner = self.leaves[
            self.leaves.searchsorted(start, "right") : self.leaves.searchsorted(stop)
        ]
        first = self.first[start : stop + 1]
        all_single = self.first[-1] == len(self)  # then `first` only counts up, and needs no copy
        return Points(
            self.padded[start : stop + LANES],
            np.concatenate([[start], inner, [stop]]) - start,
            self.first[: len(first)] if all_single else first - first[0],
            {name: column[first[0] : first[-1]] for name, column in self.members.items()},
            {name: column[start:stop] for name, column in self.fields.items()},
            self.on_grid,
        )

    def select(self, mask: NDArray[np.bool_]) -> "Points":
        """The positions where `mask` is true, in their order."""
        kept, counts = np.flatnonzero(mask), self.counts
        members = np.flatnonzero(np.repeat(mask, counts)) if self.first[-1] > len(self) else kept
        return Points(
            np.concatenate([take_rows(self.padded, kept), np.zeros((LANES, 3))]),
            _distinct(kept.searchsorted(self.leaves)),
            np.concatenate([[0], counts[kept].cumsum()]),
            {name: take_rows(column, members) for name, column in self.members.items()},
            {name: take_rows(column, kept) for name, column in self.fields.items()},
            self.on_grid,
        )


def join_columns(parts: Sequence[Columns]) -> Columns:
    """Stack tables that have the same columns."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def take_rows(column: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[Any]:
    """`column[rows]`, which NumPy is slow at for rows of a few bytes."""
    taken = np.empty((len(rows), *column.shape[1:]), column.dtype)
    width = column.itemsize * math.prod(column.shape[1:])
    word = np.uint8 if width % 4 else np.uint32
    words = width // np.dtype(word).itemsize
    source = np.ascontiguousarray(column).reshape(-1).view(word).reshape(-1, words)
    source.flags.writeable = False  # one compiled signature, whatever the caller's array allows
    _take_rows(source, rows, taken.reshape(-1).view(word).reshape(-1, words))
    return taken


@kernel
def _take_rows(source: NDArray[Any], rows: NDArray[np.int64], taken: NDArray[Any]) -> None:
    # Short loops let the processor wait for many scattered rows at once; a block stays in cache.
    for start in range(0, len(rows), _TAKEN_AT_ONCE):
        for word in range(source.shape[1]):
            for place in range(start, min(start + _TAKEN_AT_ONCE, len(rows))):
                taken[np.uint64(place), word] = source[np.uint64(rows[np.uint64(place)]), word]


def _received(
    padded: NDArray[np.float64],
    leaves: NDArray[np.int64],
    first: NDArray[np.int64],
    members: Columns,
    fields: Columns,
    on_grid: bool,
) -> Points:
    """Copies, because Dask delivers unaligned arrays, which `take` copies whole at every call."""
    members, fields = ({n: c.copy() for n, c in table.items()} for table in (members, fields))
    return Points(padded.copy(), leaves.copy(), first.copy(), members, fields, on_grid)


def _distinct(ascending: NDArray[np.int64]) -> NDArray[np.int64]:
    return ascending[np.append(True, ascending[1:] != ascending[:-1])]


def _tree_of(points: Points) -> Tree:
    return build_tree(points.padded, points.leaves)


def _is_single_precision(points: Points) -> bool:
    if points.on_grid and np.abs(points.box).max() <= 2**24:
        return True
    # The first block settles it for most clouds that are not, and none needs a large copy.
    blocks = np.array_split(points.xyz, len(points) // _CHECKED_AT_ONCE + 1)
    with np.errstate(over="ignore"):
        return all(np.array_equal(block.astype(np.float32), block) for block in blocks)


def _join_offsets(parts: Sequence[NDArray[np.int64]]) -> NDArray[np.int64]:
    bases = np.cumsum([0, *(part[-1] for part in parts)])
    moved = [part[:-1] + base for part, base in zip(parts, bases[:-1], strict=True)]
    return np.concatenate([*moved, bases[-1:]])


def _order_members(
    rows: NDArray[np.int64], first: NDArray[np.int64], columns: Mapping[str, NDArray[Any]]
) -> None:
    crowded = np.flatnonzero(np.diff(first) > 1)
    counts = first[crowded + 1] - first[crowded]
    places = np.repeat(first[crowded + 1] - counts.cumsum(), counts) + np.arange(counts.sum())
    shared = rows[places]
    names = sorted(columns, key=lambda name: (name != "rgb", name))
    keys = [np.repeat(crowded, counts), *(take_rows(columns[name], shared) for name in names)]
    rows[places] = shared[order_rows(keys)]
