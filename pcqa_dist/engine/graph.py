"""Dask graphs in which one pair's failure is a value, and stops nothing else."""

import uuid
from collections.abc import Callable
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from pcqa_dist.engine.allocator import reuse_freed_memory
from pcqa_dist.errors import ClusterError, StorageError
from pcqa_dist.version import __version__

# These concern the whole run.
FATAL = (StorageError, ClusterError)


class Graph:
    """Tasks, and the share of the progress that some of them stand for."""

    def __init__(self) -> None:
        self.tasks: dict[Key, Task] = {}
        self.steps: dict[Key, float] = {}
        # Keys are never reused, so a cluster cannot answer with a result from an older file.
        self._token = uuid.uuid4().hex

    def add(self, name: str, function: Callable[..., Any], *args: Any, steps: float = 0) -> TaskRef:
        """Add a task. `name` is what the dashboard shows. Exceptions end the computation."""
        key = (f"{name}-{self._token}", len(self.tasks))
        self.tasks[key] = Task(key, in_version, __version__, function, *args)
        if steps:
            self.steps[key] = steps
        return TaskRef(key)

    def attempt(
        self, name: str, function: Callable[..., Any], *args: Any, steps: float = 0
    ) -> TaskRef:
        """Add a task whose result is its exception, or that of an argument, if there is one."""
        return self.add(name, attempt, function, *args, steps=steps)


def attempt(function: Callable[..., Any], *args: Any) -> Any:
    for argument in args:
        if isinstance(argument, Exception):
            return argument
    try:
        return function(*args)
    except FATAL:
        raise
    except Exception as error:
        return error


def in_version(version: str, function: Callable[..., Any], *args: Any) -> Any:
    """A worker that has only just joined must not compute with another version."""
    if version != __version__:
        raise ClusterError(
            f"A worker runs pcqa_dist {__version__}, not {version}; install one version everywhere."
        )
    reuse_freed_memory()
    return function(*args)
