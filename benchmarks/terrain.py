"""Synthetic pairs of any size, written in shuffled order without ever being held."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pcqa_dist import Cloud, write_ply

KINDS = ("voxel", "float", "lidar", "damaged")
_BLOCK = 1_000_000


def write_pair(folder: Path, points: int, kind: str = "voxel") -> tuple[Path, Path]:
    """Write a reference and a distorted cloud, unless they are there already.

    `voxel` is a hilly surface on a grid, with noise. `float` is the same off the grid, in metres.
    `lidar` is rings whose density falls with range, in centimetres at map coordinates. `damaged`
    has lost half of the surface, is coarse on the rest, and has scattered outliers. `half` is
    `voxel` with half of the surface missing.
    """
    side = math.isqrt(points)
    files = folder / f"{kind}-{points}-a.ply", folder / f"{kind}-{points}-b.ply"
    for distorted, file in enumerate(files):
        count = side**2 // 2 if distorted and kind in ("damaged", "half") else side**2
        if not file.exists():
            write_ply(file, _blocks(side, count, kind, bool(distorted)), count=count)
    return files


def _blocks(side: int, count: int, kind: str, distorted: bool) -> Iterator[Cloud]:
    # A stride near the golden section, with no factor in common, visits every cell once and
    # scatters neighbours all over the file.
    stride = next(s for s in range(int(0.618 * count), 2 * count) if math.gcd(s, count) == 1)
    for start in range(0, count, _BLOCK):
        random = np.random.default_rng([start, distorted])
        cells = (start * stride % count + np.arange(min(_BLOCK, count - start)) * stride) % count
        u, v = (part.astype(np.float32) for part in np.divmod(cells, side))
        shade = 128 + 50 * np.sin(u / 9) * np.cos(v / 14) + 30 * np.sin((u + v) / 70)
        rgb = shade[:, None] * np.float32([1, 0.8, 0.6])
        rgb += random.integers(-8 if distorted else -2, 8 if distorted else 2, rgb.shape)
        yield Cloud(_place(u, v, side, kind, distorted, random), rgb.astype(np.uint8))


def _place(
    u: NDArray[np.float32],
    v: NDArray[np.float32],
    side: int,
    kind: str,
    distorted: bool,
    random: np.random.Generator,
) -> NDArray[np.float64]:
    if kind == "lidar":
        radius, angle = 20 + u * (1 + 4 * u / side), v * (2 * np.pi / side)
        u, v = radius * np.cos(angle), radius * np.sin(angle)
    height = 60 + 25 * np.sin(u / 61) * np.cos(v / 47) + 20 * np.sin((u - 2 * v) / 173)
    xyz = np.column_stack([u, v, height]).astype(np.float64)
    if distorted:
        xyz[:, 2] += random.standard_normal(len(xyz), np.float32)
    if kind == "float":
        return (0.0013 * (xyz + random.uniform(-0.5, 0.5, xyz.shape))).astype(np.float32)
    if kind == "lidar":
        return (0.2 * xyz + random.normal(0, 0.02, xyz.shape) + [500_000, 5_000_000, 0]).round(2)
    if kind == "damaged" and distorted:
        xyz = xyz // 3 * 3
        xyz[::20] = random.uniform(0, [side, side, 300], xyz[::20].shape)
    return xyz.round()
