"""Pairs made with integer arithmetic alone, and so the same to the bit on every platform."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.io.cloud import Cloud

_REACH = 24
_JITTER_STEPS = 2**16


def exact_pairs() -> dict[str, tuple[Cloud, Cloud]]:
    """A pair on a voxel grid, full of tied distances and with duplicates, and a scattered one."""
    x, y, z = np.indices((2 * _REACH + 1,) * 3, np.int64).reshape(3, -1) - _REACH
    level = 4 * x * x + 5 * y * y + 7 * z * z + x * y + x * y * z // 6
    xyz = np.column_stack([x, y, z])[(level >= 1150) & (level < 1350)] + _REACH
    x, y, z = xyz.T
    patterns = [40 + 4 * x, 60 + 90 * ((y + z) // 7 % 2), 50 + (x * z + 5 * y) // 6 % 150]
    rgb = np.column_stack(patterns) + _noise(len(xyz), 6, stream=0)

    kept = (_noise(len(xyz), 5, stream=1)[:, 0] > -4) & (x + y + z < 95)
    count = int(kept.sum())
    moved = xyz[kept] + _noise(count, 4, stream=2) // 4 * (x[kept, None] > _REACH)
    stained = np.clip(rgb[kept] + _noise(count, 20, stream=3), 0, 255)
    return {
        "voxels": (_cloud(xyz, rgb), _cloud(moved, stained)),
        "scattered": (_cloud(_jittered(xyz, 4), rgb), _cloud(_jittered(moved, 5), stained)),
    }


def _noise(count: int, amplitude: int, stream: int) -> NDArray[np.int64]:
    """(count, 3) whole numbers within ±amplitude, from the SplitMix64 hash of a counter."""
    bits = (np.arange(3 * count, dtype=np.uint64) + np.uint64(stream << 32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(32)).astype(np.int64).reshape(-1, 3) % (2 * amplitude + 1) - amplitude


def _jittered(xyz: NDArray[np.int64], stream: int) -> NDArray[np.float64]:
    # Dividing by a power of two is exact.
    return (xyz * _JITTER_STEPS + _noise(len(xyz), _JITTER_STEPS // 3, stream)) / _JITTER_STEPS


def _cloud(xyz: np.ndarray, rgb: np.ndarray) -> Cloud:
    return Cloud(xyz, rgb.astype(np.uint8), name="the self-check's cloud")
