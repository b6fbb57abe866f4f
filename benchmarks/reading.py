"""How fast clouds are read on one core, and in how much memory.

    python benchmarks/reading.py [--points 800000] [--scale 10]

The clouds are synthetic. Each form is read at the given size and at `scale` times that, to show
that both costs are linear. Times are the best of three, in CPU seconds, with the file in the
page cache and the kernels loaded. Memory is the traced peak over the size of the result.
"""

import argparse
import gzip
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pcqa_dist.io.clouds import read_cloud

# Files repeat one run of points, which costs the readers the same and is quicker to write.
RUN = 20_000
random = np.random.default_rng(0)
VOXELS = random.integers(0, 1024, (RUN, 3))
REALS = random.normal(0, 100, (RUN, 3))
COLOURS = random.integers(0, 256, (RUN, 3))


def header(encoding: str, count: int) -> bytes:
    lines = ["ply", f"format {encoding} 1.0", f"element vertex {count}"]
    lines += [f"property float {name}" for name in "xyz"]
    lines += [f"property uchar {name}" for name in ("red", "green", "blue")]
    return "\n".join([*lines, "end_header\n"]).encode()


def binary_ply(order: str, runs: int) -> bytes:
    rows = np.empty(RUN, [("xyz", f"{order}f4", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = REALS, COLOURS
    encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
    return header(encoding, RUN * runs) + rows.tobytes() * runs


def lines(xyz: np.ndarray, number: str, runs: int, delimiter: str = " ") -> bytes:
    file = io.BytesIO()
    np.savetxt(file, np.hstack([xyz, COLOURS]), [number] * 3 + ["%d"] * 3, delimiter)
    return file.getvalue() * runs


def ascii_ply(xyz: np.ndarray, number: str, runs: int) -> bytes:
    return header("ascii", RUN * runs) + lines(xyz, number, runs)


FORMS: dict[str, Callable[[int], bytes]] = {
    "little-endian.ply": partial(binary_ply, "<"),
    "big-endian.ply": partial(binary_ply, ">"),
    "ascii-integers.ply": partial(ascii_ply, VOXELS, "%d"),
    "ascii-6-decimals.ply": partial(ascii_ply, REALS, "%.6f"),
    "ascii-17-digits.ply": partial(ascii_ply, REALS, "%.17g"),
    "ascii-integers.ply.gz": lambda runs: gzip.compress(ascii_ply(VOXELS, "%d", runs), 1),
    "3-decimals.csv": partial(lines, REALS, "%.3f", delimiter=","),
}


def measure(path: Path) -> tuple[int, float, float]:
    """The points, the seconds, and the peak memory as a multiple of the cloud's."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        read_cloud(path)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    cloud = read_cloud(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return len(cloud), min(seconds), peak / (cloud.xyz.nbytes + cloud.rgb.nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--points", type=int, default=800_000)
    parser.add_argument("--scale", type=int, default=10)
    options = parser.parse_args()
    runs = max(1, options.points // RUN)
    print(f"{'form':24}{'points':>12}{'ms':>10}{'million/s':>11}{'memory':>8}")
    with tempfile.TemporaryDirectory() as folder:
        for form, write in FORMS.items():
            path = Path(folder, form)
            for size in (runs, runs * options.scale):
                path.write_bytes(write(size))
                points, seconds, memory = measure(path)
                rate = points / seconds / 1e6
                print(f"{form:24}{points:12,}{seconds * 1e3:10.1f}{rate:11.1f}{memory:7.2f}×")
            path.unlink()


if __name__ == "__main__":
    main()
