"""A cloud's 21 features, and the comparison of two sets of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.pcm_rr.geometry import geometry_features
from pcqa_dist.metrics.pcm_rr.normals import normal_features
from pcqa_dist.metrics.pcm_rr.statistics import deviation, histogram_terms
from pcqa_dist.metrics.pcm_rr.values import NAMES, WEIGHTS
from pcqa_dist.metrics.reducers import Histogram
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, pool, together
from pcqa_dist.spatial.points import Columns, Points

_LEVELS = 256
# A small object may lie anywhere on a grid of up to 12 bits.
_USUAL_GRID = 4096


class Grid(NamedTuple):
    """The voxels in which both clouds are measured."""

    corner: tuple[float, ...]
    unit: float


async def grid_of(reference: CloudRef, unit: float | None, origin: str | None) -> Grid:
    """The authors' grid where the reference lies on it, and otherwise one fitted to its box."""
    unit = unit or (await spacing(reference)).unit
    # The largest coordinate stands in for the size of the cloud, so it must be of that order.
    near_zero = max(reference.high) <= max(2 * max(reference.sides), _USUAL_GRID) and all(
        high >= side / 4 for high, side in zip(reference.high, reference.sides, strict=True)
    )
    from_zero = origin == "zero" if origin else unit == 1 and near_zero
    return Grid((0.0, 0.0, 0.0) if from_zero else reference.low, unit)


async def features(cloud: CloudRef, grid: Grid, normals: str, side: str) -> tuple[float, ...]:
    """In the order of `NAMES`, and rounded to float32 as the authors transmit them."""
    parts = await together(
        geometry_features(cloud, *grid),
        _luminance_features(cloud),
        normal_features(cloud, normals, side),
    )
    return tuple(np.concatenate(parts).astype(np.float32).tolist())


def compare(a: Sequence[float], b: Sequence[float], grid: Grid, normals: str) -> Result:
    differences = np.abs(np.subtract(a, b))
    return {
        "score": (differences * WEIGHTS).sum(),
        **dict(zip(NAMES, differences, strict=True)),
        "normals": normals,
        "unit": grid.unit,
        "origin": "box" if any(grid.corner) else "zero",
    }


async def _luminance_features(cloud: CloudRef) -> NDArray[np.float64]:
    counts = (await pool(_luminance, cloud, reducers={"y": Histogram(_LEVELS)}))["y"]
    levels, count = np.arange(_LEVELS) / 255, cloud.points
    middle = counts.cumsum().searchsorted([(count - 1) // 2, count // 2], "right")
    total, squares = (counts * levels).sum(), (counts * levels**2).sum()
    return np.array(
        [
            total / count,
            deviation(total, squares, count),
            levels[middle].mean(),
            levels[counts.argmax()],
            *histogram_terms(counts / count).sum(axis=1) / [1, 1, _LEVELS],
        ]
    )


def _luminance(anchors: Points) -> Columns:
    """BT.709 luma of every point; coincident ones are not merged."""
    r, g, b = anchors.members["rgb"].T
    return {"y": (0.2126 * r + 0.7152 * g + 0.0722 * b + 0.5).astype(int)}
