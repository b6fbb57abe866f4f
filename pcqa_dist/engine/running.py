"""Running many batches: a few at a time, and again alone if one kills its worker."""

import itertools
import logging
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from pcqa_dist.engine.batch import Destination, Outcome, score_batch, steps_of
from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import attempt
from pcqa_dist.engine.plan import Batch, Pair, make_batch, plan_batches
from pcqa_dist.engine.progress import Advance, Share, progress_bar
from pcqa_dist.engine.resources import Resources
from pcqa_dist.engine.scratch import work_folder
from pcqa_dist.errors import PcqaError

_log = logging.getLogger(__name__)


def compute_pairs(
    pairs: Sequence[Pair], executor: Executor, store: Any = None, *, maps: bool = False
) -> dict[str, Outcome]:
    """Every metric's outcome on every pair, by result key. Each is committed to the store."""
    clouds = {cloud.key: cloud for pair in pairs for cloud in (pair.reference, pair.distorted)}
    points = {key: attempt(cloud.count) for key, cloud in clouds.items()}
    outcomes: dict[str, Outcome] = {}
    readable = []
    for pair in pairs:
        error = attempt(max, points[pair.reference.key], points[pair.distorted.key])
        if isinstance(error, Exception):
            outcomes |= _failed(pair, error)
        else:
            readable.append(pair)
    batches = plan_batches(readable, points, executor.resources, remote=executor.remote)
    files = [cloud.origin for cloud in clouds.values() if isinstance(cloud.origin, str)]
    executor.check_access(files, [store.path] if store else [])
    with (
        work_folder(batches, executor, store) as work,
        progress_bar("Scoring", sum(batch.weight for batch in batches)) as advance,
    ):
        destination = Destination(store and store.journal, 0, work, store.maps if maps else None)
        run = _Run(executor, destination, advance, outcomes)
        run.all_of(batches)
    return outcomes


class _Run:
    def __init__(
        self,
        executor: Executor,
        destination: Destination,
        advance: Advance,
        outcomes: dict[str, Outcome],
    ) -> None:
        self._executor, self._destination, self._advance = executor, destination, advance
        self._outcomes, self._slots = outcomes, itertools.count()
        self._tile_users: Counter[str] = Counter()

    def all_of(self, batches: list[Batch]) -> None:
        self._fail_now(dict(self._outcomes))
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
            self._fail_now(_failed(pair, error))

    def _run(self, batches: list[Batch], *, alone: bool) -> list[Batch]:
        """Returns the batches that killed their workers."""
        self._tile_users.update(key for batch in batches for key in batch.to_tile)
        waiting, killers = deque(batches), []
        running: dict[Future[Any], tuple[Batch, Share]] = {}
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
                    if not done:
                        self._executor.watch()
                    for future in done:
                        batch, share = running.pop(future)
                        if self._executor.is_worker_death(future.exception()):
                            killers.append(batch)
                            continue
                        self._outcomes |= future.result()
                        self._clear_away(batch)
                        share.finish()
            except BaseException:
                self._executor.cancel()
                raise
        return killers

    def _may_start(self, batch: Batch, running: list[Batch], alone: bool) -> bool:
        if not running or alone:
            return not running
        if batch.whole:  # the cluster queues these itself
            return all(other.whole for other in running[:2])
        # A second batch fills the cores that the first leaves idle while it reads.
        fits = batch.memory + running[0].memory <= self._executor.resources.process_memory
        return len(running) == 1 and fits and not batch.out_of_core

    def _start(self, batch: Batch, share: Share, drivers: ThreadPoolExecutor) -> Future[Any]:
        destination = replace(self._destination, slot=next(self._slots))
        if batch.whole:
            resources = self._executor.resources
            own = replace(resources, slots=1, process_memory=resources.slot_memory)
            return self._executor.submit(score_pairs, batch, destination, own)
        return drivers.submit(score_batch, batch, destination, self._executor, share.step)

    def _fail_now(self, outcomes: dict[str, Outcome]) -> None:
        self._outcomes |= outcomes
        if outcomes and self._destination.journal:
            self._destination.journal.commit(next(self._slots), outcomes, {})

    def _clear_away(self, batch: Batch) -> None:
        if self._destination.work is None:
            return
        from pcqa_dist.engine.folders import remove

        remove(self._destination.batch_work(batch))
        self._tile_users.subtract(batch.to_tile)
        for key in batch.to_tile:
            if not self._tile_users[key]:
                remove(self._destination.tiles(key))


def score_pairs(batch: Batch, destination: Destination, resources: Resources) -> dict[str, Outcome]:
    """The task that runs a whole batch, with the same graphs, inside one worker."""
    # A worker that was lost may have committed the batch without being able to say so.
    done = destination.journal and destination.journal.shelf("results").recall(destination.slot)
    if done and all("values" in record for record in done.values()):
        return {key: Outcome(record["values"], record["maps"]) for key, record in done.items()}
    return score_batch(batch, destination, Executor(resources))


def _failed(pair: Pair, error: Exception) -> dict[str, Outcome]:
    return {pair.key(metric): Outcome(error=error) for metric in pair.metrics}
