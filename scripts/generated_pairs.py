"""Synthetic pairs that show the model `general` what no subjective database holds.

Nobody has rated them. They carry features only; the training script says how they are labelled.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import pcqa_dist
from pcqa_dist import Cloud
from pcqa_dist.synthetic.surfaces import textured_surface

SHAPES = ("shell", "scattered shell", "sheet", "scattered sheet", "sphere", "plane", "volume")
PAINTS = ("textured", "smooth", "grainy", "plain", "textured")
STEPS = 8
FEWEST_POINTS = 90


def generated_features(references: int, seed: int) -> pd.DataFrame:
    """The reverse PointPCA+ features of each reference against itself and along its ladders."""
    tables = []
    for number in range(references):
        random = np.random.default_rng([seed, number])
        shape, paint = SHAPES[number % len(SHAPES)], PAINTS[number % len(PAINTS)]
        reference = _painted(_shaped(shape, random), paint, random)
        ladders, clouds = map(list, zip(*_ladders(reference, random), strict=True))
        scored = pcqa_dist.score(reference, clouds, metrics=["pointpca_plus_reverse"], workers=1)
        tables.append(scored.to_dataframe().assign(content=number, ladder=ladders))
    return pd.concat(tables, ignore_index=True)


def _shaped(shape: str, random: np.random.Generator) -> Cloud:
    """A cloud with about one point to the unit of area."""
    count = int(np.exp(random.uniform(np.log(1500), np.log(7000))))
    surface = textured_surface(count, int(random.integers(2**31)), voxelised=shape == "shell")
    if shape.endswith("shell"):
        return surface
    side = int(np.sqrt(count))
    grid = np.indices((side, side), dtype=float).reshape(2, -1).T
    flat = random.uniform(0, side, grid.shape) if shape == "scattered sheet" else grid
    if shape == "sphere":
        xyz = random.normal(size=(count, 3))
        xyz *= np.sqrt(count / (4 * np.pi)) / np.linalg.norm(xyz, axis=1, keepdims=True)
        xyz = np.unique(xyz.round(), axis=0) if random.random() < 0.5 else xyz
    elif shape == "volume":
        xyz = random.uniform(0, np.cbrt(count), (count, 3))
    else:
        waves = np.sin(flat @ random.normal(scale=0.1, size=(2, 3))).sum(axis=1)
        height = waves * (0 if shape == "plane" else random.uniform(0.5, 4))
        is_rounded = shape == "sheet" and random.random() < 0.7
        xyz = np.column_stack([flat, height.round() if is_rounded else height])
    waves = np.sin(xyz @ random.normal(scale=0.3, size=(3, 3)))
    return _cloud(xyz, 128 + random.uniform(20, 100) * waves + random.normal(0, 3, xyz.shape))


def _painted(cloud: Cloud, paint: str, random: np.random.Generator) -> Cloud:
    xyz = cloud.xyz
    if paint == "smooth":
        return _cloud(xyz, 128 + 100 * np.sin(xyz @ random.normal(scale=0.04, size=(3, 3))))
    if paint == "grainy":
        return _cloud(xyz, cloud.rgb + random.normal(0, random.uniform(8, 70), xyz.shape))
    if paint == "plain":
        patches = np.sin(xyz @ random.normal(scale=0.05, size=3)) > random.uniform(-1.5, 0.5)
        return _cloud(xyz, random.uniform(30, 225, (2, 3))[patches.astype(int)])
    return cloud


def _ladders(reference: Cloud, random: np.random.Generator) -> Iterator[tuple[str, Cloud]]:
    """Each kind of damage, from the lightest to the heaviest."""
    xyz, rgb = reference.xyz, reference.rgb

    def levels(least: float, most: float, steps: int = STEPS) -> np.ndarray:
        places = (np.arange(steps) + random.random(steps)) / steps
        return least * (most / least) ** places

    yield "none", reference
    for spread in levels(0.3, 120, 2 * STEPS):
        channels = 1 if random.random() < 0.25 else 3
        yield "colour noise", _cloud(xyz, rgb + random.normal(0, spread, (len(xyz), channels)))
    for spread in levels(0.005, 20, STEPS + 2):
        yield "geometry noise", _cloud(xyz + random.normal(0, spread, xyz.shape), rgb)
    for step in levels(0.1, 10):
        snapped = (np.floor if random.random() < 0.3 else np.round)(xyz / step) * step
        cells, first = np.unique(snapped, axis=0, return_index=True)
        if len(cells) > FEWEST_POINTS:
            # The metric gives coincident points their mean colour.
            is_averaged = random.random() < 0.5
            yield "voxels", _cloud(snapped, rgb) if is_averaged else _cloud(cells, rgb[first])
    for share in levels(0.01, 1.5, 3):
        count = int(share * len(xyz))
        reach = random.uniform(0.5, 1.5) * np.ptp(xyz, axis=0).max()
        strays = xyz.mean(axis=0) + random.uniform(-reach, reach, (count, 3))
        colours = rgb[random.integers(len(xyz), size=count)]
        yield "outliers", _cloud(np.vstack([xyz, strays]), np.vstack([rgb, colours]))


def _cloud(xyz: np.ndarray, rgb: np.ndarray) -> Cloud:
    return Cloud(xyz, np.clip(np.round(rgb), 0, 255).astype(np.uint8))
