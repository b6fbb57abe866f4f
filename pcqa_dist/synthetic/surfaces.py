"""Seeded, coloured surfaces that stand in for scanned objects."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.io.cloud import Cloud

# Distinct voxels per squared radius that a bumpy sphere fills, at eight samples to a voxel.
_VOXELS_PER_SQUARED_RADIUS = 18.5
_SAMPLES_PER_VOXEL = 8


def textured_surface(points: int, seed: int = 0, voxelised: bool = True) -> Cloud:
    """A closed, bumpy surface of about `points` points, with patches, stripes and grain.

    Voxelised, it is a nearly gapless shell on a grid of step 1. Otherwise its points are scattered
    over the same surface.
    """
    random = np.random.default_rng(seed)
    radius = np.sqrt(points / _VOXELS_PER_SQUARED_RADIUS)
    shape = np.random.default_rng([seed, 1])
    directions = random.normal(size=(points * (_SAMPLES_PER_VOXEL if voxelised else 1), 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    relief = 1 + 0.13 * _waves(directions, 2.0, shape) + 0.02 * _waves(directions, 8.0, shape)
    xyz = radius * (directions * relief[:, None] + 1.5)
    if voxelised:
        side = (int(4 * radius) + 2,) * 3
        cells = np.unique(np.ravel_multi_index(xyz.round().astype(np.int64).T, side, mode="clip"))
        xyz = np.column_stack(np.unravel_index(cells, side)).astype(np.float64)
    return Cloud(xyz, _paint(xyz / radius, radius, shape, random), name=f"surface-{seed}")


def _waves(
    places: NDArray[np.float64], frequency: float, random: np.random.Generator
) -> NDArray[np.float64]:
    """Smooth noise with a standard deviation of about 0.7."""
    phases = places @ random.normal(scale=frequency, size=(3, 6)) + random.uniform(0, 7, 6)
    return np.sin(phases.astype(np.float32)).sum(axis=1, dtype=np.float64) / np.sqrt(6)


def _paint(
    places: NDArray[np.float64],
    radius: float,
    shape: np.random.Generator,
    grain: np.random.Generator,
) -> NDArray[np.uint8]:
    palette = shape.uniform(50, 205, (4, 3))
    patches = palette[np.digitize(_waves(places, 2.5, shape), [-0.5, 0, 0.5])]
    shading = 14 * _waves(places, 6.0, shape) + 10 * _waves(places, radius / 3, shape)
    colours = patches + shading[:, None] + grain.normal(scale=2.0, size=patches.shape)
    return colours.round().clip(0, 255).astype(np.uint8)
