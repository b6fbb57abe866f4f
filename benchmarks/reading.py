"""How fast synthetic clouds are read on one core, and in how much memory.

Times are the best of three, with the file in the page cache. Memory is the traced peak over the
size of the result.
"""

import gzip
import io
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.measure import Row, best_of, show
from pcqa_dist.io.clouds import read_cloud

# Files repeat one run of points, which costs the readers the same and is quicker to write.
RUN = 20_000
random = np.random.default_rng(0)
VOXELS = random.integers(0, 1024, (RUN, 3))
REALS = random.normal(0, 100, (RUN, 3))
COLOURS = random.integers(0, 256, (RUN, 3))


def header(encoding: str, count: int, kind: str = "float", reals: Sequence[str] = "xyz") -> bytes:
    lines = ["ply", f"format {encoding} 1.0", f"element vertex {count}"]
    lines += [f"property {kind} {name}" for name in reals]
    lines += [f"property uchar {name}" for name in ("red", "green", "blue")]
    return "\n".join([*lines, "end_header\n"]).encode()


def binary_ply(order: str, runs: int) -> bytes:
    rows = np.empty(RUN, [("xyz", f"{order}f4", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = REALS, COLOURS
    encoding = "binary_little_endian" if order == "<" else "binary_big_endian"
    return header(encoding, RUN * runs) + rows.tobytes() * runs


def doubles_with_normals(runs: int) -> bytes:
    """As Open3D writes them."""
    rows = np.empty(RUN, [("xyz", "<f8", 3), ("normal", "<f8", 3), ("rgb", "u1", 3)])
    rows["xyz"], rows["rgb"] = REALS, COLOURS
    rows["normal"] = REALS / np.linalg.norm(REALS, axis=1, keepdims=True)
    names = "x", "y", "z", "nx", "ny", "nz"
    return header("binary_little_endian", RUN * runs, "double", names) + rows.tobytes() * runs


def lines(xyz: np.ndarray, number: str, runs: int, delimiter: str = " ") -> bytes:
    file = io.BytesIO()
    np.savetxt(file, np.hstack([xyz, COLOURS]), [number] * 3 + ["%d"] * 3, delimiter)
    return file.getvalue() * runs


def ascii_ply(xyz: np.ndarray, number: str, runs: int) -> bytes:
    return header("ascii", RUN * runs) + lines(xyz, number, runs)


FORMS: dict[str, Callable[[int], bytes]] = {
    "little-endian.ply": partial(binary_ply, "<"),
    "big-endian.ply": partial(binary_ply, ">"),
    "doubles-with-normals.ply": doubles_with_normals,
    "ascii-integers.ply": partial(ascii_ply, VOXELS, "%d"),
    "ascii-6-decimals.ply": partial(ascii_ply, REALS, "%.6f"),
    "ascii-17-digits.ply": partial(ascii_ply, REALS, "%.17g"),
    "ascii-integers.ply.gz": lambda runs: gzip.compress(ascii_ply(VOXELS, "%d", runs), 1),
    "3-decimals.csv": partial(lines, REALS, "%.3f", delimiter=","),
}


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
        show("Reading", _rows(Path(folder), bench.sizes))


def _rows(folder: Path, sizes: tuple[int, ...]) -> Iterator[Row]:
    for form, content in FORMS.items():
        path = folder / form
        for size in sizes:
            path.write_bytes(content(max(1, size // RUN)))
            seconds = best_of(3, read_cloud, path)
            tracemalloc.start()
            cloud = read_cloud(path)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            arrays = [each for each in (cloud.xyz, cloud.rgb, cloud.normals) if each is not None]
            yield {
                "form": form,
                "points": len(cloud),
                "million points per s": len(cloud) / seconds / 1e6,
                "peak memory over the cloud's": peak / sum(array.nbytes for array in arrays),
            }
        path.unlink()
