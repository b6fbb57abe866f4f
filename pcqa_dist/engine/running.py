"""Running many batches: a few at a time, and again alone if one kills its worker."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TYPE_CHECKING

from pcqa_dist.engine.batch import Destination, Outcome, Outcomes, score_batch, steps_of
from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import attempt
from pcqa_dist.engine.plan import Batch, Pair, make_batch, plan_batches, task_bytes
from pcqa_dist.engine.progress import Advance, Share, progress_bar
from pcqa_dist.engine.resources import Resources
from pcqa_dist.engine.scratch import work_folder
from pcqa_dist.errors import PcqaError

if TYPE_CHECKING:
    from pcqa_dist.engine.store import Store

_log = logging.getLogger(__name__)


def compute_pairs(
    pairs: Sequence[Pair], executor: Executor, store: "Store | None" = None, *, maps: bool = False
) -> Outcomes:
    """Every metric's outcome on every pair, by result key. Each is committed to the store."""
    clouds = {cloud.key: cloud for pair in pairs for cloud in (pair.reference, pair.distorted)}
    points = {key: attempt(cloud.count) for key, cloud in clouds.items()}
    unreadable: Outcomes = {}
    readable = []
    for pair in pairs:
        error = attempt(max, points[pair.reference.key], points[pair.distorted.key])
        if isinstance(error, Exception):
            unreadable |= _failed(pair, error)
        else:
            readable.append(pair)
    executor.set_aside(task_bytes(readable))
    batches = plan_batches(readable, points, executor.resources, remote=executor.remote)
    files = [cloud.origin for cloud in clouds.values() if isinstance(cloud.origin, str)]
    executor.check_access(files, [store.path] if store else [])
    with (
        work_folder(batches, executor, store) as work,
        progress_bar("Scoring", sum(batch.weight for batch in batches)) as advance,
    ):
        journal = store.journal if store else None
        maps_folder = store.make_maps_folder() if store and maps else None
        run = _Run(executor, Destination(journal, work=work, maps=maps_folder), advance)
        run.record_failures(unreadable)
        run.all_of(batches)
    return run.outcomes


class _Run:
    def __init__(self, executor: Executor, destination: Destination, advance: Advance) -> None:
        self._executor, self._destination, self._advance = executor, destination, advance
        self._slots = itertools.count()
        self._tile_users: Counter[str] = Counter()
        self.outcomes: Outcomes = {}

    def record_failures(self, outcomes: Outcomes) -> None:
        self.outcomes |= outcomes
        if outcomes and self._destination.journal:
            self._destination.journal.commit(next(self._slots), outcomes, {})

    def all_of(self, batches: list[Batch]) -> None:
        resources = self._executor.resources
        suspects = [
            make_batch([pair], batch.points, resources)
            for batch in self._run(batches, alone=False)
            for pair in batch.pairs
        ]
        if suspects:
            _log.warning(
                "Workers died; trying the %d pairs that they ran one by one.", len(suspects)
            )
        for batch in self._run(suspects, alone=True):
            (pair,) = batch.pairs
            error = PcqaError(
                f"{pair.distorted.name}: its workers died, also when it ran alone; give them more "
                "memory, or a lower --memory-limit so that the clouds are tiled."
            )
            self.record_failures(_failed(pair, error))

    def _run(self, batches: list[Batch], *, alone: bool) -> list[Batch]:
        """Returns the batches that killed their workers."""
        self._tile_users.update(key for batch in batches for key in batch.to_tile)
        waiting, killers = deque(batches), []
        running: dict[Future[Outcomes], tuple[Batch, Share]] = {}
        with ThreadPoolExecutor(2, thread_name_prefix="pcqa-batch") as drivers:
            try:
                while waiting or running:
                    while waiting and self._may_start(
                        waiting[0], [b for b, _ in running.values()], alone
                    ):
                        batch = waiting.popleft()
                        share = Share(self._advance, batch.weight, steps_of(batch))
                        running[self._start(batch, share, drivers)] = batch, share
                    done, _ = wait(running, timeout=2, return_when=FIRST_COMPLETED)
                    self._executor.watch()
                    for future in done:
                        batch, share = running.pop(future)
                        if self._executor.is_worker_death(future.exception()):
                            killers.append(batch)
                            continue
                        self.outcomes |= future.result()
                        self._clear_away(batch)
                        share.finish()
            except BaseException:
                self._executor.cancel()
                raise
        return killers

    def _may_start(self, batch: Batch, running: list[Batch], alone: bool) -> bool:
        if not running or alone:
            return not running
        if batch.whole:  # the cluster queues these itself; others could only be the first two
            return all(other.whole for other in running[:2])
        # A second batch fills the cores that the first leaves idle while it reads.
        fits = batch.memory + running[0].memory <= self._executor.resources.process_memory
        return len(running) == 1 and fits and not batch.out_of_core

    def _start(self, batch: Batch, share: Share, drivers: ThreadPoolExecutor) -> Future[Outcomes]:
        destination = replace(self._destination, slot=next(self._slots))
        if batch.whole:
            resources = self._executor.resources
            own = replace(resources, slots=1, process_memory=resources.slot_memory)
            return self._executor.submit(score_pairs, batch, destination, own)
        return drivers.submit(score_batch, batch, destination, self._executor, share.step)

    def _clear_away(self, batch: Batch) -> None:
        if self._destination.work is None:
            return
        from pcqa_dist.engine.folders import remove

        remove(self._destination.batch_work(batch))
        self._tile_users.subtract(batch.to_tile)
        for key in batch.to_tile:
            if not self._tile_users[key]:
                remove(self._destination.tiles(key))


def score_pairs(batch: Batch, destination: Destination, resources: Resources) -> Outcomes:
    """The task that runs a whole batch, with the same graphs, inside one worker."""
    # A worker that was lost may have committed the batch without being able to say so.
    journal = destination.journal
    done = journal.shelf("results").recall(destination.slot) if journal else None
    if done and all("values" in record for record in done.values()):
        return {key: Outcome(record["values"], record["maps"]) for key, record in done.items()}
    return score_batch(batch, destination, Executor(resources))


def _failed(pair: Pair, error: Exception) -> Outcomes:
    return {pair.key(metric): Outcome(error=error) for metric in pair.metrics}
