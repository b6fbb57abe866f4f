"""Scratch space for clouds that exceed the memory: chosen, checked, and cleared away."""

import logging
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dask.utils import format_bytes

from pcqa_dist.engine.executors import Executor
from pcqa_dist.engine.inputs import digest
from pcqa_dist.engine.plan import Batch, field_bytes
from pcqa_dist.engine.resources import ROW_BYTES
from pcqa_dist.errors import StorageError
from pcqa_dist.io.paths import is_url

if TYPE_CHECKING:
    from pcqa_dist.engine.store import Store

_log = logging.getLogger(__name__)

TILING_DISK_BYTES = 2 * ROW_BYTES  # a point is in a bucket, and then in its tile


@contextmanager
def work_folder(
    batches: Sequence[Batch], executor: Executor, store: "Store | None"
) -> Iterator[str | None]:
    """A folder of our own for what is half done; None if nothing needs one.

    With a store, it outlives a run that is stopped, and the next run finds it again.
    """
    on_disk = [batch for batch in batches if batch.out_of_core]
    if not on_disk and store is None:
        yield None
        return
    from pcqa_dist.engine.folders import make_group, remove

    scratch = executor.resources.scratch if on_disk else None
    if store is not None:
        path = _claim(f"{scratch}/pcqa-{digest(store.id)}", store) if scratch else store.work
    elif scratch:
        path = f"{scratch}/pcqa-{uuid.uuid4().hex}"
    else:
        path = tempfile.mkdtemp(prefix="pcqa-")  # which other users of the machine cannot read
    finished = False
    try:
        if on_disk:
            _log.info("Clouds that exceed the memory go through %s.", path)
            require_room(path, max(map(_disk_bytes, on_disk)))
            make_group(path)
            executor.check_access([], [path])
        yield path
        finished = True
    except BaseException:
        executor.cancel()  # or its tasks would go on writing here
        raise
    finally:
        if finished or store is None:
            with suppress(StorageError):
                remove(path)
                if store:
                    remove(store.work)


def _claim(path: str, store: "Store") -> str:
    """Work outside a store stands only as long as its mark in `_work`, as half-written maps do."""
    from pcqa_dist.engine.folders import make_group, names_in, remove

    mark = f"{store.work}/scratch-{digest(path)}"
    if not names_in(mark):
        remove(path)
        make_group(mark)
    return path


def require_room(path: str, needed: int) -> None:
    """Refuse a disk that is too small, counting what an interrupted run has put there as ours."""
    if is_url(path):
        return
    folder = Path(path)
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if free < needed:
        free += sum(file.stat().st_size for file in folder.rglob("*"))
    if free < needed:
        raise StorageError(
            f"{path}: tiling may take {format_bytes(needed)} here, but {format_bytes(free)} are "
            "free; make room, or choose a larger disk with --scratch."
        )


def _disk_bytes(batch: Batch) -> int:
    tiled = [batch.points[key] for key in batch.to_tile]
    tiling = TILING_DISK_BYTES * (sum(tiled) + max(tiled, default=0)) // 2
    return tiling + field_bytes(batch.pairs) * sum(batch.points.values())
