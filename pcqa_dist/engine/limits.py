"""The memory limit: the user's, or else that of the machine, the control group or the SLURM job."""

import logging
import os
from pathlib import Path

import psutil
from dask.utils import format_bytes, parse_bytes

from pcqa_dist.engine.resources import PROCESS_BYTES, SMALLEST_SLOT
from pcqa_dist.errors import InputError

_log = logging.getLogger(__name__)

_SMALLEST_LIMIT = 16_000_000


def parse_memory(limit: str | int) -> int:
    try:
        size = parse_bytes(limit)
    except (ValueError, OverflowError):
        size = 0
    if size < _SMALLEST_LIMIT:
        raise InputError(f"The memory limit {limit!r} is unusable; give a size such as 8GB.")
    if size < PROCESS_BYTES + SMALLEST_SLOT:
        _log.warning(
            "The memory limit of %s cannot be kept: Python and its libraries take about %s.",
            format_bytes(size),
            format_bytes(PROCESS_BYTES),
        )
    return size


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
