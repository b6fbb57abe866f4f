"""Where the views look from, and the canvas that they share."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.stages import CloudRef

VIEW_COUNTS = (12, 42, 162)
BACKGROUND = 127
LARGEST_SIDE = 4097
# Five scales of an 11-pixel window need a side of 176.
_SMALLEST_HALF = 88

Vector = tuple[float, ...]


@dataclass(frozen=True)
class Cameras:
    """Orthographic views of one centre, each on a square of `half` pixels to every side of it.

    Attributes
    ----------
    rotations : tuple of 3 × 3 tuples
        For each view, the directions of the picture's right, of its top, and of the observer.
    scale : float
        Pixels per unit of length.
    """

    rotations: tuple[tuple[Vector, ...], ...]
    centre: Vector
    scale: float
    half: int

    @property
    def side(self) -> int:
        return 2 * self.half + 1


def largest_scale(reference: CloudRef) -> float:
    diagonal = math.hypot(*reference.sides)
    return (LARGEST_SIDE - 1) / diagonal if diagonal else math.inf


def frame(reference: CloudRef, views: int, scale: float) -> Cameras:
    """Cameras whose canvas holds the reference's box from any direction."""
    half = max(_SMALLEST_HALF, math.ceil(scale * math.hypot(*reference.sides) / 2 - 1e-9))
    if 2 * half + 1 > LARGEST_SIDE:
        raise InputError(
            f"{reference.name}: scale={scale:g} needs views of {2 * half + 1:g} pixels a side, and "
            f"the limit is {LARGEST_SIDE}; give a scale below {largest_scale(reference):.4g}."
        )
    centre = tuple((a + b) / 2 for a, b in zip(reference.low, reference.high, strict=True))
    return Cameras(tuple(_rotation(*n) for n in directions(views).tolist()), centre, scale, half)


@functools.cache
def directions(count: int) -> NDArray[np.float64]:
    """The vertices of an icosahedron, subdivided until it has `count`, in order of (x, y, z)."""
    golden = (1 + math.sqrt(5)) / 2
    corners = itertools.product((-1, 1), (-golden, golden), (0,))
    vertices = np.array([np.roll(corner, turn) for corner in corners for turn in range(3)])
    vertices /= math.sqrt(1 + golden**2)
    while len(vertices) < count:
        # A closed mesh of triangles has 3 (V − 2) edges, and here they are the closest pairs.
        first, second = np.triu_indices(len(vertices), 1)
        closeness = (vertices[first] * vertices[second]).sum(axis=1)
        edges = np.argsort(-closeness)[: 3 * (len(vertices) - 2)]
        middles = vertices[first[edges]] + vertices[second[edges]]
        vertices = np.vstack([vertices, middles / np.linalg.norm(middles, axis=1, keepdims=True)])
    return vertices[np.lexsort(vertices.round(9).T[::-1])]


def _rotation(a: float, b: float, c: float) -> tuple[Vector, ...]:
    """The shortest turn of the direction (a, b, c) onto the z axis."""
    if c < -1 + 1e-12:
        return (1.0, 0.0, 0.0), (0.0, -1.0, 0.0), (0.0, 0.0, -1.0)
    shear = -a * b / (1 + c)
    return (1 - a * a / (1 + c), shear, -a), (shear, 1 - b * b / (1 + c), -b), (a, b, c)
