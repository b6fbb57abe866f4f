"""How the time and the memory of scoring grow with size, on synthetic clouds of four kinds."""

import math
from collections.abc import Iterator, Mapping, Sequence

from benchmarks.bench import Bench
from benchmarks.interfaces import INTERFACES, WARM_UP_POINTS, by_size, call, time_verb
from benchmarks.measure import Row, Run, show
from benchmarks.terrain import write_pair
from pcqa_dist.metrics.registry import metric_names

# Radii tied to the bounding box make some metrics quadratic, and hours long on the largest clouds.
_LONGEST_SECONDS = 300
_LONGEST_REPEATED_SECONDS = 15


def of_metrics(bench: Bench) -> None:
    _show(bench, bench.metrics or ["each"], bench.interfaces or ["python"])


def of_interfaces(bench: Bench) -> None:
    _show(bench, bench.metrics or ["default"], bench.interfaces or INTERFACES)


def _show(bench: Bench, choices: Sequence[str], interfaces: Sequence[str]) -> None:
    metrics = [name for each in choices for name in (metric_names() if each == "each" else [each])]
    for kind in bench.kinds:
        show(f"Scoring {kind} clouds, from files", _rows(bench, kind, metrics, interfaces))


def _rows(
    bench: Bench, kind: str, metrics: Sequence[str], interfaces: Sequence[str]
) -> Iterator[Row]:
    def score(metric: str, size: int) -> list[object]:
        options = [] if metric == "default" else ["-m", metric]
        return ["score", *write_pair(bench.folder, size, kind), *options]

    for metric in metrics:
        warm_up = score(metric, WARM_UP_POINTS)
        call(warm_up)  # compiles, which must count neither as time nor as memory
        for interface in interfaces:
            runs: dict[int, Run] = {}
            for size in bench.sizes:
                expected = _expected_seconds(runs, size)
                if expected < _LONGEST_SECONDS:
                    repeats = 2 if expected < _LONGEST_REPEATED_SECONDS else 1
                    runs[size] = time_verb(interface, score(metric, size), warm_up, repeats)
            yield {"metric": metric, "interface": interface} | by_size(runs)


def _expected_seconds(runs: Mapping[int, Run], size: int) -> float:
    """If time goes on rising as the power of size that it did between the last two runs."""
    if len(runs) < 2:
        return 0
    (small, before), (large, last) = list(runs.items())[-2:]
    power = math.log(last.seconds / before.seconds) / math.log(large / small)
    return last.seconds * (size / large) ** max(power, 1)
