"""The options as the stages need them, and what each point is once duplicates are dealt with.

A *row* is a point that counts: a position, or with `duplicates=keep` each member of one.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.shared.colour import mean_rgb
from pcqa_dist.spatial.points import Points


@dataclass(frozen=True)
class Rules:
    """See `Mpeg`. Here `colour`, `reflectance` and `normals` say what the pair really gets."""

    duplicates: str
    tie_tolerance: float
    normals: str
    average_normals: bool
    colour: bool
    colour_space: str
    colour_hausdorff: bool
    tied_colour: str
    reflectance: bool

    @property
    def keep(self) -> bool:
        return self.duplicates == "keep"

    def column(self, points: Points, name: str) -> NDArray[Any]:
        """A field or a column of the members, by row; or `weights`, the points merged into each."""
        return points.derived(_Column(name, self.duplicates))

    def positions(self, points: Points) -> NDArray[np.int64]:
        """The position of each row."""
        return np.arange(len(points)).repeat(points.counts) if self.keep else np.arange(len(points))


@dataclass(frozen=True)
class _Column:
    name: str
    duplicates: str

    def __call__(self, points: Points) -> NDArray[Any]:
        keep, merge = self.duplicates == "keep", self.duplicates == "merge"
        if self.name == "weights":
            return points.counts if merge else np.ones(points.first[-1], np.int64)
        if self.name in points.fields:
            field = points.fields[self.name]
            return field.repeat(points.counts, axis=0) if keep else field
        column = points.members[self.name]
        if keep or len(column) == len(points):
            return column
        if merge and self.name == "rgb":
            return mean_rgb(points, round_down=True)
        if merge and self.name == "reflectance":
            return np.add.reduceat(column, points.first[:-1], dtype=np.int64) // points.counts
        return column.take(points.first[:-1], axis=0)
