"""Where graphs run: on threads of this process, or on a cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral
from sys import modules
from typing import TYPE_CHECKING, Any

import dask
from dask.local import get_async, synchronous_executor
from dask.system import CPU_COUNT
from dask.task_spec import TaskRef

from pcqa_dist.engine.graph import Graph
from pcqa_dist.engine.limits import default_memory, parse_memory
from pcqa_dist.engine.progress import Advance, progress_bar
from pcqa_dist.engine.resources import Resources, memory_for_points, threads_that_fit
from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import absolute

if TYPE_CHECKING:
    from distributed import Client


class Executor:
    """Runs graphs in the calling thread. Subclasses use a pool of threads, or a cluster."""

    remote = False

    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    def set_aside(self, task_bytes: int) -> None:
        """Before the work, allow for what each running task will take beside its points."""
        self.resources = self.resources.without(task_bytes)

    def compute(
        self,
        graph: Graph,
        fetch: Sequence[TaskRef],
        keep: Sequence[TaskRef] = (),
        advance: Advance | None = None,
    ) -> tuple[list[Any], list[Any]]:
        """The results of `fetch`, and handles to those of `keep`, for tasks of later graphs."""

        def after_task(key: Any, *_: Any) -> None:
            if advance and key in graph.steps:
                advance(graph.steps[key])

        results = get_async(
            self._start_task,
            self.resources.slots,
            graph.tasks,
            [task.key for task in (*fetch, *keep)],
            callbacks=[(None, None, None, after_task, None)],
            chunksize=1,
        )
        return list(results[: len(fetch)]), list(results[len(fetch) :])

    def share(self, value: Any) -> Any:
        """A handle to a large value that several tasks need."""
        return value

    def map(
        self, name: str, function: Callable[..., Any], items: Iterable[Any], *shared: Any
    ) -> list[Any]:
        """`function(item, *shared)` for each item, as one task each, with a progress bar."""
        graph, handles = Graph(), [self.share(value) for value in shared]
        tasks = [graph.add(name, function, item, *handles, steps=1) for item in items]
        with progress_bar(name, len(tasks)) as advance:
            return self.compute(graph, tasks, advance=advance)[0]

    def on_every_worker(self, function: Callable[[], Any]) -> dict[str, Any]:
        """`function()` in each process that computes, by its address."""
        return {"this process": function()}

    def check_access(self, files: Sequence[str], folders: Sequence[str]) -> None:
        """See that workers can reach these files and folders, before they need to."""

    def submit(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        """Run `function(*args)` as a single task. Only a `remote` executor is asked to."""
        raise NotImplementedError

    def is_worker_death(self, error: BaseException | None) -> bool:
        return False

    def watch(self) -> None:
        """Raises if the work cannot go on. Called during long waits, and as results come in."""

    def cancel(self) -> None:
        """Drop the tasks that have not started."""

    def _start_task(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        return synchronous_executor.submit(function, *args)


class ThreadExecutor(Executor):
    """Runs graphs on as many threads as the memory allows. Graphs that run at once share them."""

    def __init__(self, resources: Resources) -> None:
        super().__init__(resources)
        self.set_aside(0)

    def set_aside(self, task_bytes: int) -> None:
        threads = threads_that_fit(self.resources.slots, self.resources.process_memory, task_bytes)
        self.resources = self.resources.on_threads(threads).without(task_bytes)
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="pcqa")

    def cancel(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _start_task(self, function: Callable[..., Any], *args: Any) -> Future[Any]:
        return self._pool.submit(function, *args)


@contextmanager
def open_executor(
    workers: int | None = None,
    memory_limit: str | int | None = None,
    chunk_points: int | None = None,
    scheduler: str | os.PathLike[str] | None = None,
    scratch: str | os.PathLike[str] | None = None,
    client: "Client | None" = None,
) -> Iterator[Executor]:
    """Use `client`, or `scheduler`, or the current Dask client, or else threads."""
    for name, number in (("workers", workers), ("chunk_points", chunk_points)):
        if number is not None and not (isinstance(number, Integral) and number >= 1):
            raise InputError(f"{name}={number!r} is unusable; give a whole number from 1 up.")
    memory = None if memory_limit is None else parse_memory(memory_limit)
    folder = None if scratch is None else absolute(scratch)
    if client is None and scheduler is None:
        client = _current_client()
    if client is not None or scheduler is not None:
        from pcqa_dist.engine.cluster import open_cluster

        with open_cluster(client, scheduler, workers, memory, chunk_points, folder) as cluster:
            yield cluster
        return
    usable = memory_for_points(memory or default_memory())
    executor = ThreadExecutor(Resources(workers or CPU_COUNT, usable, usable, chunk_points, folder))
    try:
        yield executor
    finally:
        executor.cancel()


def _current_client() -> "Client | None":
    """The user's default client. If there is one, `distributed` is already imported."""
    if "distributed" not in modules or dask.config.get("scheduler", None) != "dask.distributed":
        return None
    return modules["distributed"].default_client()
