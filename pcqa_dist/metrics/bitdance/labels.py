"""What BitDance computes for a point or a cell: distances, a normal, and the two labels.

A *label* has a bit for each class of difference that occurs among the neighbours.
"""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.bitdance.ciede2000 import ciede2000
from pcqa_dist.metrics.shared.neighbourhoods import (
    Lists,
    frames,
    nearest_members,
    squared_distances,
)
from pcqa_dist.metrics.shared.round_off import ROUND_OFF
from pcqa_dist.simd import LANES, bit_mask, load, popcount
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

SCALE_NEIGHBOURS, _COLOUR_NEIGHBOURS, _GEOMETRY_NEIGHBOURS = 8, 12, 6
NORMAL_POINTS = 16

# Class i lies from edge i up to, but not including, edge i + 1.
COLOUR_EDGES = np.array([2.5, 5, 7.5, 10, 12.5, 15, 17.5, 20, np.inf])
GEOMETRY_EDGES = np.array([0.05, 0.1, 0.175, *((275 + 125 * np.arange(12)) / 1000), 1.8, 2])


def summed_distances(anchors: Points, cloud: Halo) -> Columns:
    squared = squared_distances(anchors, *_nearest_points(anchors, cloud, SCALE_NEIGHBOURS + 1))
    return {"distances": np.einsum("ij->i", np.sqrt(squared)) * anchors.counts}


def colour_labels(cells: Points, cloud: Halo) -> Columns:
    found = cloud.nearest(cells, _COLOUR_NEIGHBOURS + 1)
    lab = found.points.members["lab"][found.points.first[found.index]]
    return {"labels": _labels(ciede2000(lab[:, :1], lab[:, 1:]), COLOUR_EDGES)}


def upward_normals(anchors: Points, cloud: Halo, radius: float) -> Columns:
    points, index = _nearest_points(anchors, cloud, NORMAL_POINTS)
    lengths = np.full(len(anchors), NORMAL_POINTS)
    if (squared_distances(anchors, points, index[:, -1:].copy()) > radius**2).any():
        lengths = (squared_distances(anchors, points, index) <= radius**2).sum(axis=1)
    normals = frames(points.padded, Lists.of_rows(index, lengths)).normals
    normals[lengths < 3] = 0, 0, 1
    # On a vertical surface round-off must not choose the sign; the frame's own rule stands.
    return {"normal": normals * np.where(normals[:, 2:] < -ROUND_OFF, -1.0, 1.0)}


def geometry_labels(anchors: Points, cloud: Halo) -> Columns:
    points, index = _nearest_points(anchors, cloud, _GEOMETRY_NEIGHBOURS + 1)
    normals = np.require(points.fields["normal"], requirements=["C", "W"])
    distances = np.empty((len(anchors), _GEOMETRY_NEIGHBOURS))
    _distances_to_first(normals, index, distances)
    labels = _labels(distances, GEOMETRY_EDGES)
    return {"label": labels, "labels": labels.repeat(anchors.counts)}


def _nearest_points(anchors: Points, cloud: Halo, k: int) -> tuple[Points, NDArray[np.int32]]:
    """The positions of the k nearest points, of which the first is the anchor's own."""
    found = cloud.nearest(anchors, k)
    return found.points, nearest_members(found, k)[0]


def _labels(values: NDArray[np.float64], edges: NDArray[np.float64]) -> NDArray[np.int64]:
    """For each row, a bit for every class that one of its values falls in."""
    labels = np.empty(len(values), np.int64)
    _set_bits(np.ascontiguousarray(values), np.append(edges, [np.inf] * LANES), len(edges), labels)
    return labels


@kernel
def _distances_to_first(
    normals: NDArray[np.float64], index: NDArray[np.int32], distances: NDArray[np.float64]
) -> None:
    for anchor in range(len(index)):
        own = np.uint32(index[anchor, 0])
        for rank in range(distances.shape[1]):
            other, squared = np.uint32(index[anchor, rank + 1]), 0.0
            for axis in range(3):
                squared += (normals[other, axis] - normals[own, axis]) ** 2
            distances[anchor, rank] = np.sqrt(squared)


@kernel
def _set_bits(
    values: NDArray[np.float64], padded: NDArray[np.float64], edges: int, labels: NDArray[np.int64]
) -> None:
    for row in range(len(values)):
        bits = 0
        for column in range(values.shape[1]):
            passed = 0
            for edge in range(0, edges, LANES):
                passed += popcount(bit_mask(load(padded, edge, 8) <= values[row, column]))
            bits |= 1 << passed
        labels[row] = (bits >> 1) % (1 << (edges - 1))  # without those outside all classes
