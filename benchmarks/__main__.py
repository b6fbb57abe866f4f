"""Run benchmark suites and print their tables as Markdown."""

import os
import tempfile
from pathlib import Path

import click

from benchmarks import graph, growth, huge, measure, terrain, verbs
from pcqa_dist.metrics.registry import metric_names

_BESIDE_PEER = ("pointpca_plus", "commands", "metrics", "sample", "sample_accuracy")
_ORDINARY = (*_BESIDE_PEER, "growth", "interfaces", "verbs", "workers", "graph")


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice([*_ORDINARY, "large", "huge"]))
@click.option(
    "--data",
    type=Path,
    default=os.environ.get("PCQA_TEST_DATA"),
    help="The folder of real clouds, for the suites beside the peer.  [default: $PCQA_TEST_DATA]",
)
@click.option("--keep", type=Path, help="Write the generated clouds here, or reuse them.")
@click.option("--size", "sizes", type=int, multiple=True, default=(20_000, 10**6, 10**7))
@click.option("--kind", "kinds", type=click.Choice(terrain.KINDS), multiple=True)
@click.option("-m", "--metric", "metrics", multiple=True, help="For growth; by default all.")
def main(
    suites: tuple[str, ...],
    data: Path | None,
    keep: Path | None,
    sizes: tuple[int, ...],
    kinds: tuple[str, ...],
    metrics: tuple[str, ...],
) -> None:
    """By default every suite but `large` (20 million points) and `huge` (200 million)."""
    suites, kinds = suites or _ORDINARY, kinds or terrain.KINDS
    print(measure.describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if beside_peer := [suite for suite in suites if suite in _BESIDE_PEER]:
            if data is None:
                raise click.UsageError(f"{beside_peer[0]} needs the real clouds; give --data.")
            from benchmarks.peer import Peer

            peer = Peer(data, folder)
            for suite in beside_peer:
                getattr(peer, suite)()
        if "growth" in suites:
            growth.metrics(folder, metrics or metric_names(), kinds, sizes)
        if "interfaces" in suites:
            growth.interfaces(folder, kinds, sizes)
        if "verbs" in suites:
            for size in sizes:
                verbs.run(folder, size)
        if "workers" in suites:
            growth.workers(folder)
        if "graph" in suites:
            graph.run()
        if "large" in suites:
            ways = ["in memory", "threads", "processes"]
            huge.run(folder, 20_000_000, {"voxel": ways, "half": ways[:2]})
        if "huge" in suites:
            huge.run(folder, 200_000_000, {"voxel": ["threads", "processes"]})


if __name__ == "__main__":
    main()
