"""Scoring one batch: stepping its metrics through their stages, side by side."""

import traceback
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa_dist.engine.clouds import HOLDING_STEPS, TILING_STEPS, Clouds
from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import FATAL
from pcqa_dist.engine.plan import Batch, field_bytes
from pcqa_dist.engine.progress import Advance
from pcqa_dist.engine.rounds import Places, Rounds
from pcqa_dist.errors import PcqaError
from pcqa_dist.metrics.base import Metric
from pcqa_dist.metrics.stages import CloudRef, Waiter

if TYPE_CHECKING:
    from pcqa_dist.engine.journal import Journal


@dataclass
class Outcome:
    """One metric on one pair: its columns and the groups of its maps, or why it failed."""

    values: dict[str, Any] = field(default_factory=dict)
    maps: list[dict[str, str]] | None = None
    error: Exception | None = None


Outcomes = dict[str, Outcome]  # by result key


@dataclass(frozen=True)
class Destination:
    """Where a batch's results and working files go. Each is None if there is no such place.

    `slot` is the number of the batch's record in the journal.
    """

    journal: "Journal | None" = None
    slot: int = 0
    work: str | None = None
    maps: str | None = None

    def tiles(self, cloud_key: str) -> str:
        return f"{self.work}/tiles-{cloud_key}"

    def batch_work(self, batch: Batch) -> str:
        return f"{self.work}/batch-{batch.key}"


def steps_of(batch: Batch) -> float:
    """The progress that `score_batch` reports in all, roughly."""
    loading = HOLDING_STEPS * len(batch.points) + TILING_STEPS * len(batch.to_tile)
    return loading + sum(metric.passes for pair in batch.pairs for metric in pair.metrics)


def score_batch(
    batch: Batch, destination: Destination, executor: Executor, advance: Advance = lambda _: None
) -> Outcomes:
    """Compute a batch and commit it to the journal."""
    clouds = Clouds(executor, advance)
    refs = clouds.load(batch.inputs, {key: destination.tiles(key) for key in batch.to_tile})
    places = Places(
        work=destination.work and f"{destination.batch_work(batch)}/{bool(destination.maps):d}",
        maps=destination.maps and f"{destination.maps}/{batch.key[:12]}",
        resumable=destination.journal is not None,
    )
    rounds = Rounds(clouds, executor.resources, places, field_bytes(batch.pairs))
    waiters = {
        pair.key(metric): Waiter(
            _measure(metric, refs[pair.reference.key], refs[pair.distorted.key])
        )
        for pair in batch.pairs
        for metric in pair.metrics
    }
    stages_of: dict[str, dict[str, None]] = {key: {} for key in waiters}
    while waiting := {key: waiter for key, waiter in waiters.items() if waiter.requests}:
        keys = iter(rounds.run([stage for waiter in waiting.values() for stage in waiter.requests]))
        for key, waiter in waiting.items():
            own = [next(keys) for _ in waiter.requests]
            stages_of[key] |= dict.fromkeys(own)
            waiter.resume([rounds.outcomes[stage] for stage in own])

    outcomes, chunks = {}, {}
    for key, waiter in waiters.items():
        if isinstance(waiter.outcome, FATAL):
            raise waiter.outcome
        if isinstance(waiter.outcome, Exception):
            outcomes[key] = Outcome(error=_detached(waiter.outcome))
            continue
        maps = [rounds.maps[stage] for stage in stages_of[key] if stage in rounds.maps]
        outcomes[key] = Outcome(waiter.outcome, maps if destination.maps else None)
        chunks[key] = [rounds.chunks[stage] for stage in stages_of[key] if stage in rounds.chunks]
    if destination.journal:
        destination.journal.commit(destination.slot, outcomes, chunks)
    return outcomes


def _detached(error: Exception) -> Exception:
    """An error without its frames, which would keep the batch's clouds in memory."""
    if error.__traceback__ and not isinstance(error, PcqaError):
        error.add_note("".join(traceback.format_tb(error.__traceback__)))
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


async def _measure(
    metric: Metric, reference: CloudRef | Exception, distorted: CloudRef | Exception
) -> dict[str, Any]:
    if isinstance(reference, Exception):
        raise reference
    if isinstance(distorted, Exception):
        raise distorted
    result = await metric.measure(reference, distorted)
    values = {name: v.item() if isinstance(v, np.generic) else v for name, v in result.items()}
    settings = {name: value for name, value in metric.settings().items() if name not in values}
    return values | settings | {"version": metric.version}
