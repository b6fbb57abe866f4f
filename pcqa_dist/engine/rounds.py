"""Turning the stages that a batch's metrics wait for into one Dask graph, round after round."""

import math
import operator
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dask.task_spec import TaskRef
from dask.tokenize import tokenize

from pcqa_dist.engine import jobs
from pcqa_dist.engine.chunks import Job, Sweep, merge_chunks, run_chunk
from pcqa_dist.engine.clouds import Clouds
from pcqa_dist.engine.graph import Graph, attempt
from pcqa_dist.engine.inputs import digest
from pcqa_dist.engine.resources import Resources
from pcqa_dist.metrics.stages import AddFields, CloudRef, Pass, Pool, Stage

_SMALLEST_CHUNK = 12_000
_CHUNKS_PER_SLOT = 12
_MERGE_FAN_IN = 8


@dataclass(frozen=True)
class Places:
    """Where a batch writes; each is None if it does not.

    Attributes
    ----------
    work : str or None
        A folder for fields, rebuilt clouds and checkpoints, which goes when the batch is done.
    maps : str or None
        The prefix of the groups for per-point values.
    resumable : bool
        Whether chunks leave records.
    """

    work: str | None = None
    maps: str | None = None
    resumable: bool = False


class Rounds:
    """Runs each distinct stage once. `outcomes`, `chunks` and `maps` go by the key of a stage."""

    def __init__(
        self, clouds: Clouds, resources: Resources, places: Places, field_bytes: int
    ) -> None:
        self._clouds, self._resources, self._places = clouds, resources, places
        self._field_bytes = field_bytes
        self.outcomes: dict[str, Any] = {}
        self.chunks: dict[str, dict[str, Any]] = {}
        self.maps: dict[str, dict[str, str]] = {}

    def run(self, stages: Sequence[Stage[Any]]) -> list[str]:
        """Compute the stages that are new, and return the keys of all."""
        keys = [tokenize(type(stage).__name__, vars(stage)) for stage in stages]
        new = {key: s for key, s in zip(keys, stages, strict=True) if key not in self.outcomes}
        sweeps: dict[CloudRef, dict[str, Pass[Any]]] = defaultdict(dict)
        self._graph, self._askers = Graph(), Counter(keys)
        self._fetch: dict[str, TaskRef] = {}
        self._keep: dict[str, tuple[str, TaskRef]] = {}
        for key, stage in new.items():
            if isinstance(stage, Pass):
                sweeps[stage.cloud][key] = stage
            else:
                self._fetch[key] = self._graph.attempt(_title(stage), stage.function, *stage.args)
        for cloud, passes in sweeps.items():
            self._add_sweep(cloud, passes, sum(cloud.positions for cloud in sweeps))
        if new:
            made, fetched = self._clouds.compute(
                self._graph, self._keep, list(self._fetch.values())
            )
            self.outcomes |= made
            for key, outcome in zip(self._fetch, fetched, strict=True):
                self.outcomes[key] = attempt(self._receive, key, new[key], outcome)
        return keys

    def _add_sweep(self, cloud: CloudRef, passes: dict[str, Pass[Any]], all_positions: int) -> None:
        args = (arg for stage in passes.values() for arg in stage.args)
        keys = list(dict.fromkeys([cloud.key, *(a.key for a in args if isinstance(a, CloudRef))]))
        on_disk = len(self._clouds.tiled.intersection(keys))
        size = self._chunk_points(cloud, all_positions, on_disk)
        count = math.ceil(cloud.positions / size)
        resumable = self._places.resumable and count > 1
        sweep = Sweep(
            [self._job(key, stage, size) for key, stage in passes.items()],
            keys,
            cloud.positions,
            size,
            self._resources.halo_points(on_disk, self._field_bytes),
            self._shelf("checkpoints", *passes, size).create(count) if resumable else None,
        )
        # As a task of its own, the sweep travels to each worker once and not with every chunk.
        shared = self._graph.add("plan", _unchanged, sweep)
        sources = [self._clouds.handles[key] for key in keys]
        title = _title(next(iter(passes.values())))
        steps = sum(self._askers[key] for key in passes) / count
        tasks = [
            self._graph.add(title, run_chunk, shared, number, *sources, steps=steps)
            for number in range(count)
        ]
        while len(tasks) > 1:
            groups = [tasks[at : at + _MERGE_FAN_IN] for at in range(0, len(tasks), _MERGE_FAN_IN)]
            tasks = [self._graph.add("merge", merge_chunks, shared, *group) for group in groups]
        for place, ((key, stage), job) in enumerate(zip(passes.items(), sweep.jobs, strict=True)):
            self._add_ending(
                key, stage, job, self._graph.add("pick", operator.getitem, tasks[0], place)
            )

    def _chunk_points(self, cloud: CloudRef, all_positions: int, on_disk: int) -> int:
        """Equal chunks: a few for each slot, unless memory asks for more."""
        if self._resources.chunk_points:
            return min(self._resources.chunk_points, cloud.positions)
        slots = self._resources.slots
        wanted = _CHUNKS_PER_SLOT * slots * cloud.positions / all_positions if slots > 1 else 1
        count = max(
            math.ceil(cloud.positions / self._resources.largest_chunk(on_disk, self._field_bytes)),
            min(round(wanted), cloud.positions // _SMALLEST_CHUNK),
        )
        return math.ceil(cloud.positions / count)

    def _job(self, key: str, stage: Pass[Any], size: int) -> Job:
        if isinstance(stage, Pool):
            writer = None
            if self._places.maps and stage.maps:
                from pcqa_dist.engine.maps import MapWriter

                path = f"{self._places.maps}-{digest(key, size)[:12]}"
                writer = MapWriter(path, stage.maps, size).create(stage.cloud.positions)
                self.maps[key] = {"side": stage.side, "group": path.rpartition("/")[2]}
            keep_chunks = self._places.resumable
            return jobs.PoolJob(stage.function, stage.args, stage.reducers, writer, keep_chunks)
        if stage.cloud.key not in self._clouds.tiled:
            return jobs.HeldColumnsJob(stage.function, stage.args)
        shelf = self._shelf("columns", key, size).create(tables=True)
        if isinstance(stage, AddFields):
            return jobs.StoredFieldsJob(stage.function, stage.args, shelf, size)
        return jobs.StoredRowsJob(stage.function, stage.args, shelf)

    def _add_ending(self, key: str, stage: Pass[Any], job: Job, merged: TaskRef) -> None:
        graph, name, source = self._graph, stage.cloud.name, self._clouds.handles[stage.cloud.key]
        if isinstance(job, jobs.PoolJob | jobs.StoredRowsJob):
            self._fetch[key] = graph.attempt("finish", job.finish, merged)
        elif isinstance(job, jobs.StoredFieldsJob):
            self._clouds.tiled.add(key)
            self._keep[key] = name, graph.attempt("attach", job.attach, source, merged)
        elif isinstance(stage, AddFields):
            self._keep[key] = name, graph.attempt("attach", jobs.attach_fields, source, merged)
        else:
            self._keep[key] = name, graph.attempt("order", jobs.hold_rows, name, merged)

    def _receive(self, key: str, stage: Stage[Any], outcome: Any) -> Any:
        if isinstance(stage, Pool):
            results, chunks = outcome
            self.chunks[key] = {"stage": _title(stage), "side": stage.side, "chunks": chunks}
            return results
        if isinstance(stage, Pass):
            path = f"{self._places.work}/cloud-{digest(key, outcome)}"
            return self._clouds.gather_stored_rows(key, stage.cloud.name, path, outcome)
        return outcome

    def _shelf(self, kind: str, *identity: Any) -> Any:
        from pcqa_dist.engine.shelf import Shelf

        return Shelf(f"{self._places.work}/{kind}-{digest(*identity)}")


def _title(stage: Stage[Any]) -> str:
    """A name for the dashboard, such as `mpeg_errors`."""
    module = stage.function.__module__.removeprefix("pcqa_dist.metrics.").removeprefix("shared.")
    return f"{module.partition('.')[0]}_{stage.function.__name__.strip('_')}"


def _unchanged(value: Any) -> Any:
    return value
