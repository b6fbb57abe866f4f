"""Reaching a Dask cluster: connecting to one, or starting one on this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client

from pcqa_dist.engine.limits import default_memory, parse_memory
from pcqa_dist.engine.remote import ClusterExecutor, reporting_loss
from pcqa_dist.engine.resources import PROCESS_BYTES
from pcqa_dist.errors import ClusterError

_log = logging.getLogger(__name__)

_SMALLEST_WORKER = 2 * PROCESS_BYTES
_CONNECT_SECONDS = 10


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
    total = parse_memory(memory_limit) if memory_limit else default_memory()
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
) -> Iterator[ClusterExecutor]:
    is_local = client is None and scheduler == "processes"
    with ExitStack() as stack:
        if is_local:
            client = stack.enter_context(local_cluster(workers, memory))
            _log.info("Dashboard: %s", client.dashboard_link)
        elif client is None:
            client = stack.enter_context(_connect(os.fspath(scheduler or "")))
        stack.enter_context(reporting_loss(client))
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
