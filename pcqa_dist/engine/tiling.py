"""Ordering a cloud that no process can hold: sample, deal into buckets, and sort each bucket.

Every step leaves a record on a shelf, so an interrupted tiling goes on where it stopped.
"""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.folders import make_group, names_in, remove
from pcqa_dist.engine.graph import Graph
from pcqa_dist.engine.held import facts_of, order_rows, rows_of
from pcqa_dist.engine.progress import Advance
from pcqa_dist.engine.resources import ROW_BYTES
from pcqa_dist.engine.shelf import Shelf
from pcqa_dist.engine.tiled import FORMAT, is_tiled, pack
from pcqa_dist.io.clouds import Part, open_cloud
from pcqa_dist.io.surveys import Rules
from pcqa_dist.spatial.points import Columns, join_columns, take_rows
from pcqa_dist.spatial.splits import Splits, choose_splits, cut_into_blocks, route

# More buckets than this at once would mean too many small files; large buckets are dealt again.
_FAN_OUT = 512
_SAMPLES_PER_BUCKET = 400
_LARGEST_BLOCK = 32768
# Task t numbers what it writes from t << _TASK_BITS on.
_TASK_BITS = 24


class Feed(Protocol):
    """Some rows of a cloud, which one task can read."""

    def tables(self) -> Iterator[Columns]: ...


@dataclass(frozen=True)
class _FilePart:
    part: Part
    rules: Rules

    def tables(self) -> Iterator[Columns]:
        return map(rows_of, self.part.blocks(self.rules))


@dataclass(frozen=True)
class Pieces:
    """Tables of rows on a shelf, each as (its number, its length)."""

    shelf: Shelf
    pieces: Sequence[Sequence[int]]

    @property
    def count(self) -> int:
        return sum(count for _, count in self.pieces)

    def row_bytes(self) -> int:
        number, count = max(self.pieces, key=lambda piece: piece[1])
        return sum(column.nbytes for column in self.shelf.get_table(number).values()) // count

    def tables(self) -> Iterator[Columns]:
        return (self.shelf.get_table(number) for number, _ in self.pieces)

    def divided(self, points: int) -> list["Pieces"]:
        groups, total = defaultdict(list), 0
        for piece in self.pieces:
            groups[total // points].append(piece)
            total += piece[1]
        return [Pieces(self.shelf, group) for group in groups.values()]


class Tiler:
    """Writes one tiled cloud to `path`. All its steps together advance the progress by about 1."""

    def __init__(
        self, path: str, name: str, executor: Executor, advance: Advance, row_bytes: int = ROW_BYTES
    ) -> None:
        self._path, self._name, self._executor, self._advance = path, name, executor, advance
        self._tile_points = executor.resources.tile_points(row_bytes)
        # What is half done is of use only to a tiling with the same sizes.
        self._work = f"{path}/_work/{self._tile_points}"

    def is_done(self) -> bool:
        return Shelf(f"{self._path}/summary").recall(0) is not None

    def _begin(self) -> None:
        if not is_tiled(self._path):
            make_group(self._path, FORMAT)
        for name in names_in(f"{self._path}/_work"):
            if name != str(self._tile_points):
                remove(f"{self._path}/_work/{name}")
                remove(f"{self._path}/blocks")

    def tile_file(self, file_path: str) -> None:
        self._begin()
        file = open_cloud(file_path)
        parts, graph = file.split(self._tile_points), Graph()
        every, steps = self._sample_step(file.count), 0.15 / len(parts)
        surveys = [graph.add("survey", part.survey, every, steps=steps) for part in parts]
        found, _ = self._executor.compute(graph, surveys, advance=self._advance)
        rules = file.settle(found)
        splits = _split(self._buckets_for(file.count), *(survey.sample for survey in found))
        (buckets,) = self._deal(0, [([_FilePart(part, rules) for part in parts], splits)])
        self.tile_buckets(buckets)

    def tile_buckets(self, buckets: list[Pieces]) -> None:
        """Deal the buckets that are too large until none is, then sort them all."""
        self._begin()
        undividable: set[int] = set()
        level = 0
        while large := [
            bucket
            for bucket in buckets
            if bucket.count > 1.5 * self._tile_points and id(bucket) not in undividable
        ]:
            level += 1
            feeds = [bucket.divided(self._tile_points) for bucket in large]
            dealt = self._deal(level, list(zip(feeds, self._sample(large, feeds), strict=True)))
            undividable |= {id(parts[0]) for parts in dealt if len(parts) == 1}  # one position
            parts_of = {id(bucket): parts for bucket, parts in zip(large, dealt, strict=True)}
            buckets = [part for bucket in buckets for part in parts_of.get(id(bucket), [bucket])]
        self._sort(buckets)
        remove(f"{self._path}/_work")

    def _buckets_for(self, count: int) -> int:
        return min(_FAN_OUT, max(1, math.ceil(count / self._tile_points)))

    def _sample_step(self, count: int) -> int:
        return max(1, count // (self._buckets_for(count) * _SAMPLES_PER_BUCKET))

    def _sample(self, buckets: list[Pieces], feeds: list[list[Pieces]]) -> list[Splits]:
        graph, tasks = Graph(), []
        for bucket, own_feeds in zip(buckets, feeds, strict=True):
            every = self._sample_step(bucket.count)
            samples = [graph.add("survey", _sample, feed, every) for feed in own_feeds]
            tasks.append(graph.add("split", _split, self._buckets_for(bucket.count), *samples))
        return self._executor.compute(graph, tasks)[0]

    def _deal(self, level: int, jobs: list[tuple[Sequence[Feed], Splits]]) -> list[list[Pieces]]:
        """For each job, the buckets into which its splits divide its feeds."""
        pieces = Shelf(f"{self._work}/pieces-{level}").create(tables=True)
        receipts = Shelf(f"{self._work}/dealt-{level}").create()
        work = [(job, feed, splits) for job, (feeds, splits) in enumerate(jobs) for feed in feeds]
        graph, steps = Graph(), 0 if level else 0.35 / len(work)
        tasks = [
            graph.add(
                "deal", receipts.once, task, _deal, feed, splits, pieces, task, self._tile_points,
                steps=steps,
            )
            for task, (_, feed, splits) in enumerate(work)
        ]  # fmt: skip
        written, _ = self._executor.compute(graph, tasks, advance=self._advance)
        buckets: list[dict[int, list[list[int]]]] = [defaultdict(list) for _ in jobs]
        for (job, _, _), receipt in zip(work, written, strict=True):
            for bucket, *piece in receipt:
                buckets[job][bucket].append(piece)
        return [[Pieces(pieces, own[bucket]) for bucket in sorted(own)] for own in buckets]

    def _sort(self, buckets: list[Pieces]) -> None:
        blocks = Shelf(f"{self._path}/blocks").create(tables=True)
        receipts = Shelf(f"{self._work}/sorted").create()
        graph, largest = Graph(), min(_LARGEST_BLOCK, self._tile_points // 16)
        tiles = [
            graph.add(
                "sort_tile", receipts.once, task, _sort, self._name, bucket, blocks, task, largest,
                steps=0.5 / len(buckets),
            )
            for task, bucket in enumerate(buckets)
        ]  # fmt: skip
        summary = Shelf(f"{self._path}/summary").create(1)
        index = graph.add("index_tiles", summary.once, 0, _write_index, self._path, *tiles)
        self._executor.compute(graph, [index], advance=self._advance)


def _sample(feed: Feed, every: int) -> NDArray[np.float64]:
    return np.concatenate([table["xyz"][::every].astype(np.float64) for table in feed.tables()])


def _split(buckets: int, *samples: NDArray[np.float64]) -> Splits:
    return choose_splits(np.concatenate(samples), buckets)


def _deal(feed: Feed, splits: Splits, shelf: Shelf, task: int, most: int) -> list[list[int]]:
    """Write a feed's rows by bucket. Returns (bucket, number, length) for each table written."""
    written: list[list[int]] = []
    for rows in _joined(feed.tables(), most):
        buckets = route(splits, rows["xyz"])
        order, counts = np.argsort(buckets, kind="stable"), np.bincount(buckets)
        for bucket, own in enumerate(np.split(order, counts.cumsum()[:-1])):
            if len(own):
                number = task << _TASK_BITS | len(written)
                shelf.put_table(number, {name: take_rows(rows[name], own) for name in rows})
                written.append([bucket, number, len(own)])
    return written


def _joined(tables: Iterator[Columns], least: int) -> Iterator[Columns]:
    """The same rows in tables of `least` or more, as float32 where that loses nothing."""
    waiting: list[Columns] = []
    for table in tables:
        with np.errstate(over="ignore"):
            narrow = table["xyz"].astype(np.float32)
        waiting.append(table | {"xyz": narrow} if np.array_equal(narrow, table["xyz"]) else table)
        if sum(len(rows["xyz"]) for rows in waiting) >= least:
            joined, waiting = join_columns(waiting), []
            yield joined
    if waiting:
        yield join_columns(waiting)


def _sort(name: str, bucket: Pieces, blocks: Shelf, task: int, largest: int) -> dict[str, Any]:
    points = order_rows(name, join_columns(list(bucket.tables())))
    written = []
    for block, (start, stop) in enumerate(cut_into_blocks(points, largest)):
        number, part = task << _TASK_BITS | block, points.slice(start, stop)
        blocks.put_table(number, pack(part))
        written.append([number, len(part), part.box.tolist()])
    return {"facts": facts_of(points), "blocks": written}


def _write_index(path: str, *tiles: dict[str, Any]) -> dict[str, Any]:
    """Returns the cloud's summary."""
    numbers, sizes, boxes = zip(*(block for tile in tiles for block in tile["blocks"]), strict=True)
    index = {"numbers": numbers, "starts": np.cumsum([0, *sizes]), "boxes": boxes}
    arrays = {name: np.array(values) for name, values in index.items()}
    Shelf(f"{path}/index").create(1, tables=True).put_table(0, arrays)
    each = {name: [tile["facts"][name] for tile in tiles] for name in tiles[0]["facts"]}
    facts = {
        "points": sum(each["points"]),
        "positions": sum(each["positions"]),
        "low": np.min(each["low"], axis=0).tolist(),
        "high": np.max(each["high"], axis=0).tolist(),
        "on_grid": all(each["on_grid"]),
        "single_precision": all(each["single_precision"]),
        "columns": each["columns"][0],
    }
    return {"facts": facts, "id": uuid.uuid4().hex}
