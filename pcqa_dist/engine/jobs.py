"""What becomes of a stage's columns: they are reduced, attached to the cloud, or made a new one."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.engine.chunks import Job
from pcqa_dist.engine.held import HeldCloud, order_rows
from pcqa_dist.metrics.reducers import Reducer, State
from pcqa_dist.spatial.points import Points, join_columns

_LARGEST_RECORD = 20_000  # numbers
_LARGEST_FIELD_TABLE = 32_768  # positions


@dataclass
class Pooled:
    """The reducers' states, and for the store the record of each chunk that went into them."""

    states: dict[str, State] = field(default_factory=dict)
    chunks: list[Any] = field(default_factory=list)
    mapped: list[NDArray[np.float32]] = field(default_factory=list)

    def __sizeof__(self) -> int:
        return sum(state.nbytes for state in self.states.values())


@dataclass(frozen=True)
class PoolJob(Job):
    reducers: Mapping[str, Reducer]
    maps: Any  # a MapWriter, or None
    keep_chunks: bool

    def add(self, gathered: Pooled | None, columns: Mapping[str, Any]) -> Pooled:
        pooled = gathered or Pooled()
        for name, reducer in self.reducers.items():
            pooled.states[name] = reducer.add(pooled.states.get(name), columns[name])
        if self.maps:
            pooled.mapped.append(self.maps.select(columns))
        return pooled

    def close(self, gathered: Pooled, number: int, chunk: Points) -> Pooled:
        if self.maps:
            self.maps.write(number, chunk.xyz, np.concatenate(gathered.mapped))
        small = sum(state.size for state in gathered.states.values()) <= _LARGEST_RECORD
        if not (self.keep_chunks and small):
            return Pooled(gathered.states)
        record = {
            name: {"dtype": state.dtype.name, "shape": state.shape, "data": state.tolist()}
            for name, state in gathered.states.items()
        }
        return Pooled(gathered.states, [record])

    def merge(self, outcome: Pooled, later: Pooled) -> Pooled:
        states = {
            name: reducer.merge(outcome.states[name], later.states[name])
            for name, reducer in self.reducers.items()
        }
        return Pooled(states, outcome.chunks + later.chunks)

    def record(self, outcome: Pooled) -> Any:
        return outcome.chunks[0] if outcome.chunks else None

    def restore(self, record: Any) -> Pooled:
        states = {
            name: np.array(state["data"], state["dtype"]).reshape(state["shape"])
            for name, state in record.items()
        }
        return Pooled(states, [record])

    def finish(self, outcome: Pooled) -> tuple[dict[str, Any], list[Any]]:
        results = {name: self.reducers[name].finish(s) for name, s in outcome.states.items()}
        return results, outcome.chunks


class HeldColumnsJob(Job):
    """For a cloud in memory, the columns of all slabs travel to the task that joins them."""

    def close(self, gathered: Any, number: int, chunk: Points) -> list[Any]:
        return gathered


@dataclass(frozen=True)
class StoredFieldsJob(Job):
    """For a tiled cloud, each chunk stores its fields as tables that a halo can read singly."""

    shelf: Any
    chunk_points: int

    def table_starts(self, positions: int) -> NDArray[np.int64]:
        offsets = np.arange(0, self.chunk_points, _LARGEST_FIELD_TABLE)
        starts = np.add.outer(np.arange(0, positions, self.chunk_points), offsets).ravel()
        return np.append(starts[starts < positions], positions)

    def close(self, gathered: Any, number: int, chunk: Points) -> list[Any]:
        fields = join_columns(gathered)
        first = number * (len(self.table_starts(self.chunk_points)) - 1)
        for table, (start, stop) in enumerate(itertools.pairwise(self.table_starts(len(chunk)))):
            self.shelf.put_table(first + table, {n: f[start:stop] for n, f in fields.items()})
        return []

    def attach(self, cloud: Any, _: list[Any]) -> Any:
        return cloud.with_fields(self.shelf, self.table_starts(int(cloud.starts[-1])))

    def record(self, outcome: list[Any]) -> Any:
        return outcome


@dataclass(frozen=True)
class StoredRowsJob(Job):
    """For a tiled cloud, each chunk stores its rows, and hands on only their number and length."""

    shelf: Any

    def close(self, gathered: Any, number: int, chunk: Points) -> list[Any]:
        rows = join_columns(gathered)
        self.shelf.put_table(number, rows)
        return [[number, len(rows["xyz"])]]

    def finish(self, pieces: list[Any]) -> Any:
        from pcqa_dist.engine.tiling import Pieces

        return Pieces(self.shelf, pieces)

    def record(self, outcome: list[Any]) -> Any:
        return outcome


def attach_fields(cloud: HeldCloud, tables: list[Any]) -> HeldCloud:
    return HeldCloud(cloud.points.with_fields(join_columns(tables)))


def hold_rows(name: str, tables: Any) -> HeldCloud:
    return HeldCloud(order_rows(name, *tables))
