"""Running on a Dask cluster: connecting, starting a local one, and checking its workers."""

import logging
import os
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from dask.task_spec import TaskRef
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from pcqa_dist.engine import resources as sizing
from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.graph import Graph, in_version
from pcqa_dist.engine.locations import exists
from pcqa_dist.engine.progress import Advance
from pcqa_dist.engine.resources import PROCESS_BYTES, Resources
from pcqa_dist.errors import ClusterError
from pcqa_dist.version import __version__

_log = logging.getLogger(__name__)

# Dask pauses a worker at 80% of its limit, and a paused worker may never resume.
_SAFE_SHARE = 0.75
_SMALLEST_WORKER = 2 * PROCESS_BYTES
_CONNECT_SECONDS = 10
_NO_WORKERS_TIMEOUT = "1h"  # a batch queue can take a while
_NO_SCHEDULER = (
    "The scheduler has gone or has dropped the run; see that it is up, and run the same command "
    "to resume."
)


def local_cluster(
    workers: int | None = None, memory_limit: str | int | None = None, *, dashboard_port: int = 0
) -> Client:
    """Start worker processes and a dashboard on this machine, listening on loopback only.

    The client becomes Dask's default, so later calls of `score`, `run` and `evaluate` use it. Its
    `dashboard_link` is the page to open, and closing it stops the workers. In a script, call this
    under ``if __name__ == "__main__":``.

    Parameters
    ----------
    workers : int, optional
        Processes, of one thread each. Fewer start if the memory does not suffice.
    memory_limit : str or int, optional
        For all processes together, this one included.
    dashboard_port : int
        By default any free port.
    """
    total = sizing.parse_memory(memory_limit) if memory_limit else sizing.default_memory()
    memory = max(total - PROCESS_BYTES, _SMALLEST_WORKER)
    count = min(workers or CPU_COUNT, memory // _SMALLEST_WORKER)
    # Left to their defaults, the scheduler's and the workers' pages listen on every interface.
    client = Client(
        n_workers=count,
        threads_per_worker=1,
        memory_limit=memory // count,
        host="127.0.0.1",
        dashboard_address=f"127.0.0.1:{dashboard_port}",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=logging.ERROR,
    )
    # Otherwise Dask gives up for good on a worker that takes over 15 s to restart.
    client.cluster.adapt(minimum=count, maximum=count)
    return client


@contextmanager
def open_cluster(
    client: Client | None,
    scheduler: str | os.PathLike[str] | None,
    workers: int | None,
    memory: int | None,
    chunk_points: int | None,
    scratch: str | None,
) -> Iterator["ClusterExecutor"]:
    is_local = client is None and scheduler == "processes"
    with ExitStack() as stack:
        if is_local:
            client = stack.enter_context(local_cluster(workers, memory))
            _log.info("Dashboard: %s", client.dashboard_link)
        elif client is None:
            client = stack.enter_context(_connect(os.fspath(scheduler or "")))
        stack.enter_context(_reporting_loss(client))
        executor = ClusterExecutor(
            client, None if is_local else workers, memory, chunk_points, scratch
        )
        stack.callback(executor.cancel)
        yield executor


def _connect(scheduler: str) -> Client:
    is_file = Path(scheduler).is_file()
    if not is_file and ":" not in scheduler:
        raise ClusterError(
            f"{scheduler}: no such scheduler file; give one that exists, an address such as "
            "tcp://HOST:8786, or 'processes'."
        )
    target: dict[str, Any] = {"scheduler_file" if is_file else "address": scheduler}
    try:
        return Client(**target, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            f"{scheduler}: cannot reach a Dask scheduler there ({error}); check the address, "
            "that it is running, and Dask's TLS settings."
        ) from error


class _WorkersDiedError(ClusterError):
    """Unlike Dask's own error, this is not taken for a metric's failure on its way up."""


@contextmanager
def _reporting_loss(client: Any) -> Iterator[None]:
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
        client: Any,
        cores: int | None,
        memory: int | None,
        chunk_points: int | None,
        scratch: str | None,
    ) -> None:
        self._client, self._cancelled = client, False
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()
        self._submitter = client.get_executor(pure=False)
        self._deserted_since: float | None = None
        workers = self._first_workers()
        self._check_versions()
        limit = min(worker["memory_limit"] or sizing.default_memory() for worker in workers)
        limit = min(_SAFE_SHARE * limit, memory / len(workers) if memory else limit)
        usable = sizing.memory_for_points(limit)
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
        with _reporting_loss(self._client):
            futures = self._client.get(graph.tasks, [*wanted, *graph.steps], sync=False)
            self._futures.update(futures)
            while advance and len(futures) > len(wanted):
                futures.pop().add_done_callback(lambda done: advance(graph.steps[done.key]))
            fetched, kept = futures[: len(fetch)], futures[len(fetch) : len(wanted)]
            self._wait(fetched)
            return self._client.gather(fetched), kept

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        return self._submitter.submit(_named(function), __version__, function, *args)

    def share(self, value: Any) -> Any:
        # As a task, unlike scattered data, the value outlives the loss of a worker.
        return self._client.submit(_shared, _Opaque(value), pure=False)

    def on_every_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        futures = {
            address: self._client.submit(function, workers=[address], pure=False)
            for address in self._client.nthreads()
        }
        self._wait(list(futures.values()))
        return self._client.gather(futures)

    def check_access(self, files: Sequence[str], folders: Sequence[str]) -> None:
        for address, unseen in self._ask_workers(_first_unseen, [*folders, *files]).items():
            if unseen:
                raise ClusterError(
                    f"{unseen}: the worker {address} cannot see this; keep inputs, store and "
                    "scratch on a file system or at a URL that all workers share."
                )

    def is_worker_death(self, error: BaseException | None) -> bool:
        return isinstance(error, KilledWorker | _WorkersDiedError)

    def watch(self) -> None:
        if self._cancelled:
            raise ClusterError("The run was stopped.")
        if self._client.status != "running":
            raise ClusterError(_NO_SCHEDULER)
        if self._client.nthreads():
            self._deserted_since = None
            return
        setting = "distributed.scheduler.no-workers-timeout"
        patience = parse_timedelta(dask.config.get(setting) or _NO_WORKERS_TIMEOUT)
        if self._deserted_since is None:
            self._deserted_since = time.monotonic()
            _log.warning("The cluster has no workers; waiting up to %d s for one.", patience)
        elif time.monotonic() - self._deserted_since > patience:
            raise ClusterError(
                f"The cluster had no workers for {patience:.0f} s; start some, or raise Dask's "
                f"{setting}."
            )

    def cancel(self) -> None:
        self._cancelled = True
        if self._client.status == "running":
            self._submitter.shutdown(wait=False)
            # Not `Client.cancel`: the scheduler drops a client that cancels an inner task's input.
            for future in list(self._futures):
                future.release()

    def _wait(self, futures: list[Any]) -> None:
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

    def _ask_workers(self, function: Callable[..., Any], *args: Any) -> dict[str, Any]:
        """Each worker's answer, but for those that are dying or cut off, which Dask will drop."""
        answers = self._client.run(function, *args, on_error="return")
        for address, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise ClusterError(
                    f"The worker {address} cannot run our code ({answer!r}); install the same "
                    "Python and packages on every node."
                ) from answer
        return {address: a for address, a in answers.items() if not isinstance(a, OSError)}

    def _check_versions(self) -> None:
        def installed() -> str:  # local, so that it travels to a worker that lacks the package
            try:
                return f"pcqa_dist {__import__('pcqa_dist').__version__}"
            except ImportError:
                return "no pcqa_dist"

        for address, version in self._ask_workers(installed).items():
            if version != f"pcqa_dist {__version__}":
                raise ClusterError(
                    f"The worker {address} has {version}, but this is pcqa_dist {__version__}; "
                    "install the same version on every node."
                )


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


def _first_unseen(paths: Sequence[str]) -> str | None:
    return next((path for path in paths if not exists(path)), None)
