"""Clouds that lie in a Zarr folder as blocks, and are never in memory whole."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.engine.folders import group_attributes
from pcqa_dist.engine.shelf import Shelf
from pcqa_dist.errors import InputError
from pcqa_dist.simd import LANES
from pcqa_dist.spatial.points import Columns, Points, join_columns

FORMAT = {"pcqa_format": "tiled cloud", "pcqa_format_version": 1}
_MEMBER = "members."


@dataclass(frozen=True)
class StoredFields:
    """Fields on a shelf, of which table i holds the positions from `starts[i]` on."""

    shelf: Shelf
    starts: NDArray[np.int64]

    def read(self, start: int, stop: int) -> Columns:
        pieces = _overlapping(self.starts, start, stop)
        table = join_columns([self.shelf.get_table(piece) for piece in pieces])
        base = self.starts[pieces.start]
        return {name: column[start - base : stop - base] for name, column in table.items()}


@dataclass(frozen=True)
class TiledCloud:
    """A `Source` that reads blocks as they are needed."""

    blocks: Shelf
    numbers: NDArray[np.int64]  # each block's place on the shelf
    boxes: NDArray[np.float64]
    starts: NDArray[np.int64]
    summary: dict[str, Any]
    fields: tuple[StoredFields, ...] = ()

    @classmethod
    def open(cls, path: str) -> "TiledCloud":
        summary = read_summary(path)
        index = Shelf(f"{path}/index").get_table(0)
        return cls(
            Shelf(f"{path}/blocks"), index["numbers"], index["boxes"], index["starts"], summary
        )

    def facts(self) -> dict[str, Any]:
        return self.summary["facts"]

    def with_fields(self, shelf: Shelf, starts: NDArray[np.int64]) -> "TiledCloud":
        return replace(self, fields=(*self.fields, StoredFields(shelf, starts)))

    def read(self, start: int, stop: int) -> Points:
        blocks, on_grid = _overlapping(self.starts, start, stop), self.facts()["on_grid"]
        tables = (self.blocks.get_table(int(self.numbers[block])) for block in blocks)
        base = int(self.starts[blocks.start])
        points = Points.concatenate([_unpack(table, on_grid) for table in tables])
        points = points.slice(start - base, stop - base)
        for fields in self.fields:
            points = points.with_fields(fields.read(start, stop))
        return points


def is_tiled(path: str) -> bool:
    return group_attributes(path).get("pcqa_format") == FORMAT["pcqa_format"]


def read_summary(path: str) -> dict[str, Any]:
    """The record that is written last, and so says that the cloud is complete."""
    version = group_attributes(path).get("pcqa_format_version")
    if version != FORMAT["pcqa_format_version"]:
        raise InputError(f"{path}: is a tiled cloud of format {version}; upgrade pcqa_dist.")
    summary = Shelf(f"{path}/summary").get(0)
    if summary is None:
        raise InputError(f"{path}: its tiling was interrupted; run `pcqa tile` again to finish it.")
    return summary


def pack(block: Points) -> Columns:
    """A block as a table of arrays, in as few bytes as lose nothing."""
    table = {
        "xyz": block.xyz.astype(np.float32) if block.single_precision else block.xyz,
        "leaves": block.leaves,
        **{_MEMBER + name: column for name, column in block.members.items()},
    }
    return table | {"first": block.first} if block.first[-1] > len(block) else table


def _unpack(table: Columns, on_grid: bool) -> Points:
    count = len(table["xyz"])
    members = {
        name.removeprefix(_MEMBER): column
        for name, column in table.items()
        if name.startswith(_MEMBER)
    }
    padded = np.concatenate([table["xyz"], np.zeros((LANES, 3))], dtype=np.float64)
    first = table["first"] if "first" in table else np.arange(count + 1)
    return Points(padded, table["leaves"], first, members, {}, on_grid)


def _overlapping(starts: NDArray[np.int64], start: int, stop: int) -> range:
    return range(starts.searchsorted(start, "right") - 1, starts.searchsorted(stop))
