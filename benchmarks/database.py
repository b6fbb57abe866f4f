"""Runs of whole databases, on synthetic stand-ins."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

import pcqa_dist
from benchmarks.bench import Bench
from benchmarks.measure import Row, best_of, run_pcqa, show
from benchmarks.terrain import write_pair
from pcqa_dist import Cloud, write_ply
from pcqa_dist.databases.known import BASICS
from pcqa_dist.synthetic.surfaces import textured_surface

_METRIC = "pointpca_plus"


def run(bench: Bench, points: int = 20_000) -> None:
    root = bench.folder / "BASICS"
    if not root.exists():
        _write_basics(root, points)
    with tempfile.TemporaryDirectory(dir=bench.folder) as out:
        title = f"pcqa run -m {_METRIC} on {len(BASICS.stimuli)} stimuli of {points:,} points"
        show(title, _run_and_rerun(root, Path(out)))


def workers(bench: Bench, points: int = 250_000, versions: int = 48) -> None:
    """A run on one worker process and on two, and what it costs the scheduler."""
    pair = write_pair(bench.folder, points)
    with tempfile.TemporaryDirectory(dir=bench.folder) as out:
        manifest = _write_copies(Path(out), *pair, versions)
        show(f"{_METRIC} on {versions} stimuli of {points:,} points", _by_workers(manifest, *pair))


def _run_and_rerun(root: Path, out: Path) -> Iterator[Row]:
    command, store = ("run", root, "-m", _METRIC, "--store"), out / "store.zarr"
    run_pcqa(*command, out / "warm-up.zarr", "--content", "p01")
    for case in ("run", "rerun, with nothing to do"):
        run = run_pcqa(*command, store)
        sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
        stored = {"store, MB": sum(sizes) / 1e6, "files": len(sizes)}
        yield {"case": case, "seconds": run.seconds, "peak MB": run.peak_mb} | stored


def _by_workers(manifest: Path, reference: Path, distorted: Path, runs: int = 3) -> Iterator[Row]:
    seconds = {}
    for count in (1, 2):
        with pcqa_dist.local_cluster(count):
            pcqa_dist.score(reference, [distorted, reference], metrics=_METRIC)
            before = time.process_time()
            seconds[count] = best_of(runs, pcqa_dist.run, manifest, metrics=_METRIC)
            load = (time.process_time() - before) / runs
        yield {
            "workers": count,
            "seconds": seconds[count],
            "client and scheduler, CPU s": load,
            "speed-up": seconds[1] / seconds[count],
        }


def _write_copies(folder: Path, reference: Path, distorted: Path, versions: int) -> Path:
    """A manifest of one pair under many names, twelve to a content."""
    lines = ["reference,distorted"]
    for version in range(versions):
        content = shutil.copy(reference, folder / f"content-{version // 12}.ply")
        stimulus = shutil.copy(distorted, folder / f"stimulus-{version}.ply")
        lines.append(f"{content},{stimulus}")
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


def _write_basics(root: Path, points: int) -> None:
    """BASICS's names, with generated clouds that all have as many points."""
    (root / "SRC").mkdir(parents=True)
    (root / "PPC").mkdir()
    contents = groupby(BASICS.stimuli.values(), key=lambda labels: labels["content"])
    for seed, (content, stimuli) in enumerate(contents):
        random = np.random.default_rng(seed)
        reference = textured_surface(points, seed)
        write_ply(root / "SRC" / f"{content}.ply", reference)
        for labels in stimuli:
            strength = 1 - int(labels["stimulus"][-2:]) / 7
            xyz = reference.xyz + random.normal(scale=0.6 * strength, size=reference.xyz.shape)
            rgb = reference.rgb + random.normal(scale=20 * strength, size=reference.rgb.shape)
            xyz = xyz.round() if labels["distortion"] == "vpcc" else xyz.astype(np.float32)
            cloud = Cloud(xyz, rgb.round().clip(0, 255).astype(np.uint8))
            write_ply(root / "PPC" / f"{labels['stimulus']}.ply", cloud)
