"""Timing calls and commands, and printing what was measured."""

import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil
from llvmlite.binding import get_host_cpu_name

from pcqa_dist.io.export import format_rows

Row = dict[str, Any]


def best_of(repeats: int, function: Callable[..., Any], *args: Any, **options: Any) -> float:
    """The shortest time in seconds. The first call may be cold, so give two or more."""
    return min(_seconds(partial(function, *args, **options)) for _ in range(repeats))


def _seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float  # the resident memory of all its processes together
    output: str


def run_python(*args: Any, env: dict[str, str] | None = None) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start, peak = time.perf_counter(), 0
        command = [sys.executable, *map(str, args)]
        process = psutil.Popen(command, stdout=output, stderr=messages, env=env)
        family, ticks = [process], 0
        while process.poll() is None:
            with suppress(psutil.Error):
                if ticks % 25 == 0:
                    family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            ticks += 1
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        output.seek(0)
        messages.seek(0)
        if process.returncode:
            raise subprocess.SubprocessError(f"{command} failed:\n{messages.read()}")
        return Run(seconds, peak / 1e6, output.read())


def run_pcqa(*args: Any, repeats: int = 1, env: dict[str, str] | None = None) -> Run:
    runs = [run_python("-m", "pcqa_dist", *args, env=env) for _ in range(repeats)]
    return min(runs, key=lambda run: run.seconds)


def show(title: str, rows: Iterable[Row]) -> list[Row]:
    """Print a Markdown table, each row as soon as `rows` yields it. Returns the rows."""
    print(f"\n## {title}", flush=True)
    shown: list[Row] = []
    for row in rows:
        rounded = {n: float(f"{v:.3g}") if isinstance(v, float) else v for n, v in row.items()}
        *header, line = format_rows([rounded], "markdown").splitlines()
        if not shown or list(row) != list(shown[-1]):
            print("", *header, sep="\n")
        print(line, flush=True)
        shown.append(row)
    return shown


def describe_machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    processor = f"{psutil.cpu_count()} cores of {get_host_cpu_name()}"
    return f"{processor}, {memory:.0f} GiB, Python {platform.python_version()}"
