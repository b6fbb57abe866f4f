"""The task that runs stages over one chunk of a cloud.

All stages of a round that visit the same cloud share one task per chunk. They take turns on each
slab of anchors, so a search that several of them need is made once, while it is in cache.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pcqa_dist.engine.graph import attempt
from pcqa_dist.metrics.stages import CloudRef
from pcqa_dist.spatial.halo import Halo, Source
from pcqa_dist.spatial.points import Points

# A slab has enough anchors to dwarf the cost of calling a kernel, and few enough that its table of
# neighbours stays in cache.
_SMALLEST_SLAB, _LARGEST_SLAB = 4096, 16_384
_SLAB_NEIGHBOURS = 320_000


@dataclass(frozen=True)
class Job:
    """A stage over a cloud, and what becomes of the columns that it returns."""

    function: Callable[..., Mapping[str, Any]]
    args: tuple[Any, ...]

    def add(self, gathered: Any, columns: Mapping[str, Any]) -> Any:
        """Take in one slab. `gathered` is None for the first of a chunk."""
        return [*(gathered or []), columns]

    def close(self, gathered: Any, number: int, chunk: Points) -> Any:
        """The outcome of a chunk."""
        raise NotImplementedError

    def merge(self, outcome: Any, later: Any) -> Any:
        return outcome + later

    def record(self, outcome: Any) -> Any:
        """A chunk's outcome as JSON, or None if it is too large to keep."""
        return None

    def restore(self, record: Any) -> Any:
        return record


@dataclass(frozen=True)
class Sweep:
    """Jobs over one cloud. `clouds` are the keys of that cloud and of those that they search."""

    jobs: Sequence[Job]
    clouds: Sequence[str]
    positions: int
    chunk_points: int
    halo_points: int
    checkpoints: Any  # a Shelf, or None


def run_chunk(sweep: Sweep, number: int, *sources: Source) -> list[Any]:
    """Each job's outcome or exception for one chunk, unless an earlier run has left them."""
    records = sweep.checkpoints.recall(number) if sweep.checkpoints else None
    records = records or [None] * len(sweep.jobs)
    missing = [job for job, record in zip(sweep.jobs, records, strict=True) if record is None]
    computed = iter(_compute(sweep, missing, number, sources) if missing else [])
    outcomes = [
        next(computed) if record is None else job.restore(record)
        for job, record in zip(sweep.jobs, records, strict=True)
    ]
    if missing and sweep.checkpoints:
        pairs = zip(sweep.jobs, outcomes, strict=True)
        records = [None if isinstance(o, Exception) else job.record(o) for job, o in pairs]
        if any(record is not None for record in records):
            sweep.checkpoints.put(number, records)
    return outcomes


def _compute(sweep: Sweep, jobs: list[Job], number: int, sources: Sequence[Source]) -> list[Any]:
    start = number * sweep.chunk_points
    chunk = attempt(sources[0].read, start, min(start + sweep.chunk_points, sweep.positions))
    if isinstance(chunk, Exception):
        return [chunk] * len(jobs)
    halos = {
        key: Halo(source, chunk, sweep.halo_points)
        for key, source in zip(sweep.clouds, sources, strict=True)
    }
    arguments = [[halos[a.key] if isinstance(a, CloudRef) else a for a in job.args] for job in jobs]
    last_user = {a: place for place, args in enumerate(arguments) for a in args if type(a) is Halo}
    gathered: list[Any] = [None] * len(jobs)
    for slab in _slabs(chunk, halos.values()):
        for place, job in enumerate(jobs):
            gathered[place] = attempt(_take_slab, job, gathered[place], slab, *arguments[place])
            for halo, user in last_user.items():
                if user == place:  # the next search can then have this one's memory, still in cache
                    halo.forget()
    return [attempt(job.close, g, number, chunk) for job, g in zip(jobs, gathered, strict=True)]


def _slabs(chunk: Points, halos: Collection[Halo]) -> Iterator[Points]:
    """Runs of whole leaves. The first shows how many neighbours the stages ask for."""
    start, size = 0, _SMALLEST_SLAB
    while start < len(chunk):
        stop = int(chunk.leaves[chunk.leaves.searchsorted(min(start + size, len(chunk)))])
        yield chunk.slice(start, stop)
        fitting = _SLAB_NEIGHBOURS // max(halo.largest_k for halo in halos)
        start, size = stop, min(max(fitting, _SMALLEST_SLAB), _LARGEST_SLAB)


def _take_slab(job: Job, gathered: Any, slab: Points, *args: Any) -> Any:
    return job.add(gathered, job.function(slab, *args))


def merge_chunks(sweep: Sweep, *chunks: list[Any]) -> list[Any]:
    """The outcomes of consecutive chunks as one, always in the same order."""
    merged = chunks[0]
    for chunk in chunks[1:]:
        merged = [
            attempt(job.merge, a, b) for job, a, b in zip(sweep.jobs, merged, chunk, strict=True)
        ]
    return merged
