"""A pair that exceeds the memory limit, beside the same work in memory."""

import json
import math
from pathlib import Path
from typing import Any

from benchmarks.measure import run_pcqa, show
from benchmarks.terrain import write_pair

_METRICS = ("-m", "pointpca_plus", "-m", "mpeg", "--format", "json")
_WAYS = {
    "in memory": (),
    "threads": ("--memory-limit", "2GB"),
    "processes": ("--memory-limit", "2GB", "--scheduler", "processes"),
}


def run(folder: Path, points: int, ways_by_kind: dict[str, list[str]]) -> None:
    """The values of each way are compared with those of the first."""
    rows = []
    for kind, ways in ways_by_kind.items():
        files, first = write_pair(folder, points, kind), None
        for way in ways:
            result = run_pcqa("score", *files, *_METRICS, *_WAYS[way], "--scratch", folder)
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
    show(f"pointpca_plus and mpeg on {points:,} shuffled points, under 2GB", rows)


def _difference(values: dict[str, Any], other: dict[str, Any]) -> float:
    numbers = [name for name, value in values.items() if isinstance(value, float)]
    return max(abs(values[n] - other[n]) / max(abs(other[n]), math.ulp(0)) for n in numbers)
