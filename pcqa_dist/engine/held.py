"""Clouds that are held in memory, as a single block."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.spatial.points import Columns, Points, join_columns

# Beyond this, the product of three variances would overflow.
LARGEST_COORDINATE = 1e40


@dataclass(frozen=True)
class HeldCloud:
    """A `Source` whose only block is the whole cloud."""

    points: Points

    def __sizeof__(self) -> int:
        return self.points.__sizeof__()

    @property
    def boxes(self) -> NDArray[np.float64]:
        return self.points.box[None]

    @property
    def starts(self) -> NDArray[np.int64]:
        return np.array([0, len(self.points)])

    def read(self, start: int, stop: int) -> Points:
        return self.points if stop - start == len(self.points) else self.points.slice(start, stop)

    def facts(self) -> dict[str, Any]:
        return facts_of(self.points)


def rows_of(cloud: Cloud) -> Columns:
    """A cloud as a table, with `xyz` and the columns that it has."""
    names = ("xyz", "rgb", "normals", "reflectance")
    return {name: getattr(cloud, name) for name in names if getattr(cloud, name) is not None}


def order_rows(name: str, *tables: Columns) -> Points:
    """The rows of some tables in spatial order. `name` is that of their cloud."""
    rows = dict(tables[0]) if len(tables) == 1 else join_columns(tables)
    xyz = rows.pop("xyz")
    if not len(xyz):
        raise InputError(f"{name}: a metric was left with no points of it; give a larger cloud.")
    points = Points.from_rows(xyz, rows)
    if np.abs(points.box).max() > LARGEST_COORDINATE:
        raise InputError(
            f"{name}: has coordinates beyond {LARGEST_COORDINATE:g}; rescale or drop them."
        )
    return points


def facts_of(points: Points) -> dict[str, Any]:
    """The fields of a `CloudRef` that follow from its points."""
    return {
        "points": int(points.first[-1]),
        "positions": len(points),
        "low": points.box[:3].tolist(),
        "high": points.box[3:].tolist(),
        "on_grid": points.on_grid,
        "single_precision": points.single_precision,
        "columns": sorted(points.members),
    }
