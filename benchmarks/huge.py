"""A pair that exceeds the memory limit, beside the same work in memory."""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import Row, run_pcqa, show
from benchmarks.terrain import write_pair

_METRICS = ("-m", "pointpca_plus", "-m", "mpeg", "--format", "json")
_WAYS = {
    "in memory": (),
    "threads": ("--memory-limit", "2GB"),
    "processes": ("--memory-limit", "2GB", "--scheduler", "processes"),
}


def large(bench: Bench) -> None:
    _show(bench.folder, 20_000_000, {"voxel": list(_WAYS), "half": ["in memory", "threads"]})


def huge(bench: Bench) -> None:
    _show(bench.folder, 200_000_000, {"voxel": ["threads", "processes"]})


def _show(folder: Path, points: int, ways_by_kind: dict[str, list[str]]) -> None:
    rows = (row for kind, ways in ways_by_kind.items() for row in _rows(folder, points, kind, ways))
    show(f"pointpca_plus and mpeg on {points:,} shuffled points, under 2GB", rows)


def _rows(folder: Path, points: int, kind: str, ways: list[str]) -> Iterator[Row]:
    """The values of each way are compared with those of the first."""
    files, first = write_pair(folder, points, kind), None
    for way in ways:
        result = run_pcqa("score", *files, *_METRICS, *_WAYS[way], "--scratch", folder)
        (values,) = json.loads(result.output)
        first = first or values
        yield {
            "pair": kind,
            "way": way,
            "seconds": result.seconds,
            "µs per point": 1e6 * result.seconds / points,
            "peak MB": result.peak_mb,
            "largest relative difference": _difference(values, first),
        }


def _difference(values: Row, other: Row) -> float:
    numbers = [name for name, value in values.items() if isinstance(value, float)]
    return max(abs(values[n] - other[n]) / max(abs(other[n]), math.ulp(0)) for n in numbers)
