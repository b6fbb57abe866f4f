"""A pair that exceeds the memory limit, beside the same work in memory."""

import json
import math
from pathlib import Path
from typing import Any

from benchmarks.measure import run_pcqa, show
from benchmarks.terrain import write_pair

_METRICS = ("-m", "pointpca_plus", "-m", "mpeg", "--format", "json")
_LIMIT = ("--memory-limit", "2GB")
_PROCESSES = ("--scheduler", "processes")


def run(folder: Path, points: int, *, in_memory: bool) -> None:
    """With `in_memory`, also compare the values, on a whole pair and with half of it missing."""
    rows = []
    for kind in ("voxel", "half") if in_memory else ("voxel",):
        files = write_pair(folder, points, kind)
        ways = {"in memory": ()} if in_memory else {}
        ways |= {"2GB, threads": _LIMIT}
        ways |= {"2GB, processes": _LIMIT + _PROCESSES} if kind == "voxel" else {}
        first = None
        for way, options in ways.items():
            result = run_pcqa("score", *files, *_METRICS, *options, "--scratch", folder)
            (values,) = json.loads(result.output)
            first = first or values
            rows.append(
                {
                    "pair": kind,
                    "way": way,
                    "seconds": result.seconds,
                    "µs per point": 1e6 * result.seconds / points,
                    "peak MB": result.peak_mb,
                    "largest relative difference": _difference(values, first),
                }
            )
    show(f"pointpca_plus and mpeg on {points:,} shuffled points", rows)


def _difference(values: dict[str, Any], other: dict[str, Any]) -> float:
    numbers = [name for name, value in values.items() if isinstance(value, float)]
    return max(abs(values[n] - other[n]) / max(abs(other[n]), math.ulp(0)) for n in numbers)
