"""Run benchmark suites and print their tables as Markdown."""

import signal
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks import (
    chaos,
    cut_link,
    database,
    graph,
    growth,
    huge,
    reading,
    tables,
    tie_order,
    verbs,
)
from benchmarks.bench import Bench
from benchmarks.interfaces import INTERFACES
from benchmarks.measure import describe_machine
from benchmarks.terrain import KINDS

Suites = dict[str, tuple[Callable[[Bench], None], str]]

BY_DEFAULT: Suites = {
    "pointpca_plus": (lambda b: b.peer.pointpca_plus(), "PointPCA+ beside pointpca2."),
    "commands": (lambda b: b.peer.commands(), "Whole commands beside pointpca2."),
    "metrics": (lambda b: b.peer.metrics(), "The other metrics beside pointpca2."),
    "sample": (lambda b: b.peer.sample(), "sample=20000 beside pointpca3."),
    "sample_accuracy": (lambda b: b.peer.sample_accuracy(), "How far sample=20000 strays."),
    "growth": (growth.of_metrics, "Each metric at each size, through Python."),
    "interfaces": (growth.of_interfaces, "The default set at each size, through each interface."),
    "verbs": (verbs.run, "Each verb through each interface; on clouds, at each size."),
    "reading": (reading.run, "Reading each form of file."),
    "database": (database.run, "A run of as many stimuli as BASICS has, and its rerun."),
    "workers": (database.workers, "A run on one worker process and on two."),
    "report": (tables.report, "A report of as many stimuli as BASICS has."),
    "graph": (graph.run, "Scheduling a pair of ten billion points."),
}
WHEN_NAMED: Suites = {
    "large": (huge.large, "A pair of 20 million points, in memory and under 2GB."),
    "huge": (huge.huge, "A pair of 200 million points under 2GB."),
    "chaos": (chaos.run, "Drill: killed workers and clients, Ctrl-C and, as root, a full disk."),
    "cut_link": (cut_link.run, "Drill, as root: a worker is cut off from a cluster with TLS."),
    "tie_order": (tie_order.run, "How far the order of ties moves FRSVR on the real pairs."),
}
SUITES = BY_DEFAULT | WHEN_NAMED


def _listing(title: str, suites: Suites) -> str:
    lines = (f"  {name:16} {summary}" for name, (_, summary) in suites.items())
    return "\n".join(["\b", title, *lines])  # click leaves a paragraph after \b unwrapped


@click.command(
    epilog=f"{_listing('By default:', BY_DEFAULT)}\n\n{_listing('Only when named:', WHEN_NAMED)}",
    context_settings={"show_default": True},
)
@click.argument("suites", nargs=-1, type=click.Choice(SUITES), metavar="[SUITE]...")
@click.option(
    "--data",
    type=Path,
    envvar="PCQA_TEST_DATA",
    show_envvar=True,
    help="The folder of real clouds, for the suites beside a peer and for tie_order.",
)
@click.option("--keep", type=Path, help="Write the generated clouds here, or reuse them.")
@click.option(
    "--size",
    "sizes",
    type=click.IntRange(1000),
    multiple=True,
    default=(20_000, 10**6, 10**7),
    help="Points in a cloud; repeat for more, as with the options below.",
)
@click.option("--kind", "kinds", type=click.Choice(KINDS), multiple=True, default=KINDS)
@click.option(
    "-m",
    "--metric",
    "metrics",
    multiple=True,
    help="For growth and interfaces: a metric, 'default' for the default set, or 'each'.",
)
@click.option(
    "--interface",
    "interfaces",
    type=click.Choice(INTERFACES),
    multiple=True,
    help="For growth, interfaces and verbs.",
)
def main(suites: tuple[str, ...], keep: Path | None, **choices: Any) -> None:
    """Run the suites, and print each row as soon as it is measured."""
    # Suites clean up after either signal. A shell has its background jobs ignore Ctrl-C, and the
    # clients that `chaos` interrupts would inherit that.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((keep or Path(scratch)).absolute(), **choices)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in suites or BY_DEFAULT:
            run, _ = SUITES[name]
            run(bench)


if __name__ == "__main__":
    main()
