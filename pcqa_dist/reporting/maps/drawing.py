"""Pictures of clouds without holes, from the z-buffer of the projection metrics."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt, gaussian_gradient_magnitude

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.projection.cameras import Cameras
from pcqa_dist.metrics.projection.zbuffer import COLOUR_BITS, DEPTH_STEPS, ZBuffer

Marks = NDArray[np.int64]

# For each choice of the upward axis, the axes that point right, up and at the observer.
UPRIGHT = {"x": (2, 0, 1), "y": (0, 1, 2), "z": (1, 2, 0)}
_HALF = 600
_MARGIN = 1.08
_PIXEL_DEPTH = int(DEPTH_STEPS) << COLOUR_BITS
# How far a point fills gaps, in point spacings; enough for points that are scattered at random.
_REACH = 1.7
# A point hides another that lies this many reaches behind it. Less would flatten steep surfaces.
_OTHER_SURFACE = 5
_POINTS_PER_CELL = 12


def orientation(azimuth: float, elevation: float, up: str) -> NDArray[np.float64]:
    """The rotation for an observer so many degrees around the upward axis, and above the ground."""
    if up not in UPRIGHT or not math.isfinite(azimuth + elevation):
        raise InputError("Give the azimuth and elevation in degrees, and x, y or z as `up`.")
    around, above = math.radians(azimuth), math.radians(elevation)
    right = np.array([math.cos(around), 0, -math.sin(around)])
    level = np.array([math.sin(around), 0, math.cos(around)])
    observer = math.cos(above) * level + [0, math.sin(above), 0]
    return np.array([right, np.cross(observer, right), observer]) @ np.eye(3)[list(UPRIGHT[up])]


def aim(samples: Sequence[NDArray[Any]], rotation: NDArray[np.float64]) -> Cameras:
    """One camera that shows all the sampled clouds, apart from stray points far from the rest."""
    seen = np.vstack(samples) @ rotation.T
    low, high = np.quantile(seen, [0.01, 0.99], axis=0)
    slack = (high - low).max()
    near = seen[((low - slack <= seen) & (seen <= high + slack)).all(axis=1)]
    low, high = near.min(axis=0), near.max(axis=0)
    scale = 2 * _HALF / (_MARGIN * float((high - low)[:2].max()) or 1)
    turn = tuple(map(tuple, rotation.tolist()))
    return Cameras((turn,), tuple((low + high) / 2 @ rotation), scale, _HALF)


class Drawing:
    """One cloud's picture, to which its points are added block by block."""

    def __init__(self, camera: Cameras) -> None:
        self._buffer = ZBuffer(camera)
        self._state = self._buffer.partial((np.empty((0, 3)), np.empty((0, 3), np.uint8)))
        self._points, self._plain = 0, False

    def add(self, xyz: NDArray[Any], rgb: NDArray[np.uint8] | None) -> None:
        self._points, self._plain = self._points + len(xyz), rgb is None
        colours = np.zeros(xyz.shape, np.uint8) if rgb is None else rgb
        self._state = self._buffer.add(self._state, (xyz, colours))

    def picture(self) -> NDArray[np.uint8]:
        """RGBA over the camera's canvas. A cloud without colour is shaded by its slope."""
        marks = self._buffer.marks(self._state)
        side, spacing = len(marks), _spacing(marks, self._points)
        # A sparse cloud is filled at a lower resolution, so that filling takes no longer.
        coarseness = math.ceil(math.sqrt(spacing / 2))
        marks = _fill(_coarse(marks, coarseness), spacing, coarseness)
        channels: list[Any] = [marks >> shift & 255 for shift in (16, 8, 0)]
        if self._plain:
            channels = [_shading(marks, spacing, coarseness)] * 3
        picture = np.dstack([*channels, 255 * (marks > 0)]).astype(np.uint8)
        return picture.repeat(coarseness, 0).repeat(coarseness, 1)[:side, :side]


def _coarse(marks: Marks, factor: int) -> Marks:
    """The z-buffer that pixels of `factor` times the size would have given."""
    starts = np.arange(0, len(marks), factor)
    return np.maximum.reduceat(np.maximum.reduceat(marks, starts, axis=0), starts, axis=1)


def _spacing(marks: Marks, points: int) -> float:
    """In pixels. A closed surface has about four times the area of its silhouette (Cauchy)."""
    # Seen along an axis, the many voxels of a column fall on one pixel and close no gap.
    size, points = 1, min(points, 4 * int(np.count_nonzero(marks)) or 1)
    while (cells := np.count_nonzero(marks)) * _POINTS_PER_CELL > points and size < _HALF / 16:
        marks, size = _coarse(marks, 2), 2 * size
    return min(math.sqrt(4 * cells / points), 1) * size


def _fill(marks: Marks, spacing: float, coarseness: int) -> Marks:
    """Give each pixel that is empty, or shows a far surface, the closest point of the near one."""
    radius = max(1.5, _REACH * spacing / coarseness)
    gap = int(_OTHER_SURFACE * radius * coarseness * _PIXEL_DEPTH)
    margin, side = int(radius), len(marks)
    padded, filled = np.pad(marks, margin), marks.copy()
    places = np.ndindex(2 * margin + 1, 2 * margin + 1)
    for distance, row, column in sorted(
        (math.hypot(r - margin, c - margin), r, c) for r, c in places
    ):
        if 0 < distance <= radius:
            shifted = padded[row : row + side, column : column + side]
            np.copyto(filled, shifted, where=shifted - gap > filled)
    # Outlines have grown by the whole radius, of which half a spacing is due to them.
    inside = distance_transform_edt(filled) > radius - spacing / coarseness / 2
    return np.where(inside, filled, marks)


def _shading(marks: Marks, spacing: float, coarseness: int) -> NDArray[np.float64]:
    """Grey, darker where the surface turns away from the observer."""
    _, closest = distance_transform_edt(marks == 0, return_indices=True)
    depth = marks[tuple(closest)] / (_PIXEL_DEPTH * coarseness)
    slope = gaussian_gradient_magnitude(depth, max(1.5, spacing / coarseness))
    return 70 + 150 / np.hypot(1, slope)
