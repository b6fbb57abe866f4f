"""How time and memory grow with size, on synthetic clouds of four kinds."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pcqa_dist
from benchmarks.measure import best_of, run_pcqa, show
from benchmarks.terrain import write_pair


def metrics(folder: Path, names: Sequence[str], kinds: Sequence[str], sizes: Sequence[int]) -> None:
    """Each metric through Python, from files."""
    for kind in kinds:
        pairs, rows = {size: write_pair(folder, size, kind) for size in sizes}, []
        for name in names:
            pcqa_dist.score(*pairs[sizes[0]], metrics=name)
            times = [
                best_of(3 if size < 100_000 else 1, pcqa_dist.score, *pair, metrics=name) / size
                for size, pair in pairs.items()
            ]
            rows.append({"metric": name} | _per_point(sizes, times))
        show(f"µs per point on {kind} clouds, through Python", rows)


def interfaces(folder: Path, kinds: Sequence[str], sizes: Sequence[int]) -> None:
    """The default set through the command line, and through a running cluster of two workers."""
    rows = []
    with pcqa_dist.local_cluster(2) as client:
        pcqa_dist.score(*write_pair(folder, sizes[0]), chunk_points=2000)
        for kind in kinds:
            for size in sizes:
                pair = write_pair(folder, size, kind)
                command = run_pcqa("score", *pair)
                on_cluster = best_of(1, pcqa_dist.score, *pair, client=client)
                rows.append(
                    {
                        "kind": kind,
                        "points": size,
                        "command, s": command.seconds,
                        "its peak MB": command.peak_mb,
                        "cluster, s": on_cluster,
                    }
                )
    show("The default set", rows)


def workers(folder: Path, points: int = 250_000, versions: int = 48) -> None:
    """A database run on one worker process and on two, and what it costs the scheduler."""
    reference, distorted = write_pair(folder, points)
    lines = ["reference,distorted"]
    for version in range(versions):
        content, file = folder / f"content-{version // 12}.ply", folder / f"stimulus-{version}.ply"
        for link, target in ((content, reference), (file, distorted)):
            if not link.exists():
                link.write_bytes(target.read_bytes())
        lines.append(f"{content},{file}")
    (folder / "stimuli.csv").write_text("\n".join(lines))
    rows = []
    for count in (1, 2):
        with pcqa_dist.local_cluster(count):
            pcqa_dist.score(reference, [distorted, reference], metrics="pointpca_plus")
            before = time.process_time()
            seconds = best_of(1, pcqa_dist.run, folder / "stimuli.csv", metrics="pointpca_plus")
            load = time.process_time() - before
        rows.append({"workers": count, "seconds": seconds, "client and scheduler, CPU s": load})
    rows = [row | {"speed-up": rows[0]["seconds"] / row["seconds"]} for row in rows]
    show(f"pointpca_plus on {versions} stimuli of {points:,} points", rows)


def _per_point(sizes: Sequence[int], times: Sequence[float]) -> dict[str, Any]:
    row = {f"{size:,}": 1e6 * each for size, each in zip(sizes, times, strict=True)}
    return row | {"last step": times[-1] / times[-2]} if len(times) > 1 else row
