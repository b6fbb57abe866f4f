"""Running graphs on a Dask cluster, and telling a lost node from a pair's failure."""

import asyncio
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

import distributed
from dask.task_spec import TaskRef
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import Graph, in_version
from pcqa_dist.engine.limits import default_memory
from pcqa_dist.engine.progress import Advance
from pcqa_dist.engine.resources import Resources, memory_for_points
from pcqa_dist.engine.workers import Roster
from pcqa_dist.errors import ClusterError
from pcqa_dist.version import __version__

# Dask pauses a worker at 80% of its limit, and a paused worker may never resume.
_SAFE_SHARE = 0.75
_NO_SCHEDULER = (
    "The scheduler has gone or has dropped the run; see that it is up, and run the same command "
    "to resume."
)


class _WorkersDiedError(ClusterError):
    """Unlike Dask's own error, this is not taken for a metric's failure on its way up."""


@contextmanager
def reporting_loss(client: Client) -> Iterator[None]:
    """Dask shows a lost scheduler as any of several errors, for which no pair is to blame."""
    try:
        yield
    except KilledWorker as error:
        raise _WorkersDiedError(
            "Workers keep dying on one task; see their logs, and give them more memory."
        ) from error
    except Exception as error:
        if isinstance(error, CancelledError | CommClosedError) or client.status != "running":
            raise ClusterError(_NO_SCHEDULER) from error
        raise


class ClusterExecutor(Executor):
    """Runs graphs through a client, whose workers have been checked.

    The work is divided for the cores that are there, or for `cores` if more are expected.
    """

    remote = True

    def __init__(
        self,
        client: Client,
        cores: int | None,
        memory: int | None,
        chunk_points: int | None,
        scratch: str | None,
    ) -> None:
        self._client, self._cancelled = client, False
        self._futures: weakref.WeakSet[distributed.Future] = weakref.WeakSet()
        self._submitter = client.get_executor(pure=False)
        self._roster = Roster(client)
        workers = self._first_workers()
        self._roster.review()
        limit = min(worker["memory_limit"] or default_memory() for worker in workers)
        limit = min(_SAFE_SHARE * limit, memory / len(workers) if memory else limit)
        usable = memory_for_points(limit)
        threads = [worker["nthreads"] for worker in workers]
        slots = max(sum(threads), cores or 0)
        super().__init__(Resources(slots, usable, usable // max(threads), chunk_points, scratch))

    def compute(
        self,
        graph: Graph,
        fetch: Sequence[TaskRef],
        keep: Sequence[TaskRef] = (),
        advance: Advance | None = None,
    ) -> tuple[list[Any], list[Any]]:
        if self._cancelled:
            raise ClusterError("The run was stopped.")
        wanted = [task.key for task in (*fetch, *keep)]
        with reporting_loss(self._client):
            futures = self._client.get(graph.tasks, [*wanted, *graph.steps], sync=False)
            self._futures.update(futures)
            while advance and len(futures) > len(wanted):
                futures.pop().add_done_callback(lambda done: advance(graph.steps[done.key]))
            fetched, kept = futures[: len(fetch)], futures[len(fetch) : len(wanted)]
            self._wait(fetched)
            self.watch()  # a worker may have joined, and failed for want of the files
            return self._client.gather(fetched), kept

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        return self._submitter.submit(_named(function), __version__, function, *args)

    def share(self, value: Any) -> Any:
        # As a task, unlike scattered data, the value outlives the loss of a worker.
        return self._client.submit(_shared, _Opaque(value), pure=False)

    def on_every_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        # Not as tasks: one that is tied to a worker would wait for ever for a dead one's return.
        answers = self._client.run(asyncio.to_thread, function, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, Exception):
                raise ClusterError(
                    f"The worker {address} died or failed before it answered "
                    f"({type(answer).__name__}); see its log, and run the command again."
                ) from answer
        return answers

    def check_access(self, files: Sequence[str], folders: Sequence[str]) -> None:
        self._roster.require_access([*folders, *files])

    def is_worker_death(self, error: BaseException | None) -> bool:
        return isinstance(error, KilledWorker | _WorkersDiedError)

    def watch(self) -> None:
        if self._cancelled:
            raise ClusterError("The run was stopped.")
        if self._client.status != "running":
            raise ClusterError(_NO_SCHEDULER)
        self._roster.review()

    def cancel(self) -> None:
        self._cancelled = True
        if self._client.status == "running":
            self._submitter.shutdown(wait=False)
            # Not `Client.cancel`: the scheduler drops a client that cancels an inner task's input.
            for future in list(self._futures):
                future.release()

    def _wait(self, futures: list[distributed.Future]) -> None:
        for future in futures:
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(timeout=2)
                    break
                self.watch()

    def _first_workers(self) -> list[dict[str, Any]]:
        while not (workers := self._client.scheduler_info(n_workers=-1)["workers"]):
            # An adaptive cluster starts workers only when it sees a task.
            self._wait([self._client.submit(int, pure=False)])
        return list(workers.values())


class _Opaque:
    """Keeps Dask from looking for tasks inside a value."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _shared(wrapped: _Opaque) -> Any:
    return wrapped.value


def _named(function: Callable[..., Any]) -> Callable[..., Any]:
    """`in_version` under the name of `function`, for the dashboard."""

    def task(*args: Any) -> Any:
        return in_version(*args)

    task.__name__ = function.__name__
    return task
