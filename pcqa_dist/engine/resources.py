"""How many cores and how much memory a job has, and the sizes that follow from them."""

import ctypes
import functools
import logging
import os
import platform
from dataclasses import dataclass
from pathlib import Path

import psutil
from dask.utils import format_bytes, parse_bytes

from pcqa_dist.errors import InputError

_log = logging.getLogger(__name__)

# What Python, numba, Dask and Zarr take in a process before it holds any points.
PROCESS_BYTES = 300_000_000
_SMALLEST_LIMIT = 16_000_000
_SMALLEST_SLOT = 100_000_000
# Peak bytes per point, measured, with some room: while a cloud is read and ordered, and while a
# block sits in a halo.
INDEXING_BYTES = 130
ROW_BYTES = 40  # of a file's point: float64 coordinates, a colour and a normal
_HALO_BYTES = 60
_HALO_PER_CHUNK = 4
_LARGEST_CHUNK = 2**20
_LARGEST_TILE = 2**21


@dataclass(frozen=True)
class Resources:
    """What the plan may count on.

    Attributes
    ----------
    slots : int
        Tasks that run at once, in all.
    process_memory, slot_memory : int
        Bytes for points, in one process and in one of its running tasks.
    chunk_points : int or None
        The user's choice of chunk size.
    scratch : str or None
        The user's choice of scratch folder.
    """

    slots: int
    process_memory: int
    slot_memory: int
    chunk_points: int | None = None
    scratch: str | None = None

    def tile_points(self, row_bytes: int = ROW_BYTES) -> int:
        """How many rows one task may order at once; tiles can come out half as large again."""
        fitting = self.slot_memory / (INDEXING_BYTES + 2 * row_bytes) / 1.5
        return max(1024, min(_LARGEST_TILE, int(fitting)))

    def halo_points(self, clouds: int, field_bytes: int) -> int:
        """How many positions of each of several clouds one task may hold, with one being copied."""
        return self.slot_memory // ((clouds + 1) * (_HALO_BYTES + field_bytes))

    def largest_chunk(self, clouds: int, field_bytes: int) -> int:
        fitting = self.halo_points(clouds, field_bytes) // _HALO_PER_CHUNK
        return max(1024, min(_LARGEST_CHUNK, fitting))


def parse_memory(limit: str | int) -> int:
    try:
        size = parse_bytes(limit)
    except (ValueError, OverflowError):
        size = 0
    if size < _SMALLEST_LIMIT:
        raise InputError(f"The memory limit {limit!r} is unusable; give a size such as 8GB.")
    if size < PROCESS_BYTES + _SMALLEST_SLOT:
        _log.warning(
            "The memory limit of %s cannot be kept: Python and its libraries take about %s.",
            format_bytes(size),
            format_bytes(PROCESS_BYTES),
        )
    return size


def memory_for_points(process_limit: float) -> int:
    return int(max(process_limit - PROCESS_BYTES, process_limit / 4))


def threads_that_fit(threads: int, memory: int) -> int:
    return max(1, min(threads, memory // _SMALLEST_SLOT))


@functools.cache
def reuse_freed_memory() -> None:
    """Undo the setting with which Dask starts workers, unless the user has chosen another.

    It makes glibc give every large array back to the system at once, and faulting the pages in
    again then takes as long as the work. These are the limits that glibc reaches by itself.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 64 * 2**20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 * 2**20)


def default_memory() -> int:
    """Four fifths of the least that the machine, the control groups and SLURM allow."""
    limits = [psutil.virtual_memory().total, *cgroup_limits(), *_slurm_limits()]
    return int(0.8 * min(limits))


def cgroup_limits(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> list[int]:
    """The limits of this process's groups and of their parents, where a job's limit often is."""
    files = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            if not controllers:
                files.append(root / folder / "memory.max")
            elif "memory" in controllers.split(","):
                files.append(root / "memory" / folder / "memory.limit_in_bytes")
    texts = (file.read_text().strip() for file in files if os.access(file, os.R_OK))
    return [int(text) for text in texts if text.isdigit()]


def _slurm_limits() -> list[int]:
    def number(name: str) -> int:
        text = os.environ.get(name, "")
        return int(text) if text.isdigit() else 0

    cores = number("SLURM_CPUS_PER_TASK") or number("SLURM_CPUS_ON_NODE") or 1
    mebibytes = number("SLURM_MEM_PER_NODE"), number("SLURM_MEM_PER_CPU") * cores
    return [size * 2**20 for size in mebibytes if size]  # SLURM's 0 means the whole node
