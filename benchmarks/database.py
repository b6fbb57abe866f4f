"""Time `pcqa run` on a synthetic stand-in for BASICS: its 1494 names, with generated clouds.

    python benchmarks/database.py [--points 20000] [--workers 2] [--scores FOLDER] [--keep FOLDER]

Each time is the wall time of a whole command, after a small run has filled the kernel cache.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np

from pcqa_dist import Cloud, write_ply
from pcqa_dist.databases.known import BASICS
from pcqa_dist.synthetic.surfaces import textured_surface


def build(root: Path, points: int) -> None:
    """Write the stand-in. Every distorted cloud has as many points as its reference."""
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


def timed_run(root: Path, store: Path, *options: str) -> float:
    command = [sys.executable, "-m", "pcqa_dist", "run", str(root), "--store", str(store), *options]
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--points", type=int, default=20_000, help="points per cloud")
    parser.add_argument("--workers", default="2")
    parser.add_argument("--scheduler", help="as for pcqa run, such as 'processes'")
    parser.add_argument("--scores", type=Path, help="a folder of BASICS's score files to include")
    parser.add_argument("--keep", type=Path, help="build the stand-in here, or reuse it")
    arguments = parser.parse_args()
    options = ["-m", "pointpca_plus", "--workers", arguments.workers]
    if arguments.scheduler:
        options += ["--scheduler", arguments.scheduler]
    with tempfile.TemporaryDirectory() as scratch:
        root, store = arguments.keep or Path(scratch, "BASICS"), Path(scratch, "store.zarr")
        if not (root / "SRC").exists():
            build(root, arguments.points)
        if arguments.scores:
            shutil.copytree(arguments.scores, root / "scores", dirs_exist_ok=True)
        timed_run(root, Path(scratch, "warm.zarr"), *options, "--content", "p01")
        print(f"run of {len(BASICS.stimuli)} stimuli: {timed_run(root, store, *options):.1f} s")
        print(f"rerun with nothing to do: {timed_run(root, store, *options):.1f} s")
        sizes = [path.stat().st_size for path in store.rglob("*") if path.is_file()]
        print(f"store: {sum(sizes) / 1e6:.1f} MB in {len(sizes)} files")


if __name__ == "__main__":
    main()
