"""Timing a verb through the command line, Python or a cluster.

Each timing has a new process, so that the peak memory is its own. `command` is the whole command.
`python` is the call in a process that has made a small one before, and `cluster` is the same with
a running cluster of a worker process per core.
"""

import json
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import pairwise

from click.testing import CliRunner

import pcqa_dist
from benchmarks.measure import Row, Run, best_of, run_pcqa, run_python
from pcqa_dist.cli import main

INTERFACES = ("command", "python", "cluster")
WARM_UP_POINTS = 20_000


def time_verb(
    interface: str, arguments: Sequence[object], warm_up: Sequence[object], repeats: int = 1
) -> Run:
    if interface == "command":
        return run_pcqa(*arguments, repeats=repeats)
    order = json.dumps([interface, arguments, warm_up, repeats], default=str)
    run = run_python("-m", __name__, order)
    return replace(run, seconds=float(run.output))


def call(arguments: Sequence[object]) -> None:
    """Call a verb in this process. The command line adds only its parsing and printing."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    if result.exit_code:
        sys.exit(f"{arguments} failed:\n{result.stderr}")


def by_size(runs: Mapping[int, Run]) -> Row:
    """The columns for one job at several sizes. Growth is that of the time per point."""
    row: Row = {f"s at {size:,}": run.seconds for size, run in runs.items()}
    for small, large in pairwise(runs):
        row[f"growth to {large:,}"] = (runs[large].seconds / large) / (runs[small].seconds / small)
    return row | {f"peak MB at {size:,}": run.peak_mb for size, run in runs.items()}


def _time_here(interface: str, arguments: list[str], warm_up: list[str], repeats: int) -> float:
    with pcqa_dist.local_cluster() if interface == "cluster" else nullcontext() as client:
        if client:  # or only the worker that gets the warm-up's one chunk would load the kernels
            warm_up += ["--chunk-points", str(WARM_UP_POINTS // 10)]
        call(warm_up)
        return best_of(repeats, call, arguments)


if __name__ == "__main__":
    print(_time_here(*json.loads(sys.argv[1])))
