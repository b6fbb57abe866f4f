"""How the time and the memory of scoring grow with size, on synthetic clouds of four kinds."""

from collections.abc import Iterator, Sequence

from benchmarks.bench import Bench
from benchmarks.interfaces import INTERFACES, WARM_UP_POINTS, by_size, call, time_verb
from benchmarks.measure import Row, show
from benchmarks.terrain import write_pair
from pcqa_dist.metrics.registry import metric_names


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
            runs = {
                size: time_verb(interface, score(metric, size), warm_up, 3 if size < 10**5 else 1)
                for size in bench.sizes
            }
            yield {"metric": metric, "interface": interface} | by_size(runs)
