"""The local graph of a keypoint in one cloud, and the similarity of two such graphs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.graphsim.probes import NEIGHBOURS, probe_ranks, squared_reaches
from pcqa_dist.metrics.shared.neighbourhoods import squared_distances
from pcqa_dist.spatial.halo import Halo, search
from pcqa_dist.spatial.points import Points, take_rows

Floats = NDArray[np.float64]

# From RGB to one channel of luminance and two of opponent colours.
_CHANNELS = np.array([[0.06, 0.63, 0.27], [0.30, 0.04, -0.35], [0.34, -0.60, 0.17]])
_CHANNEL_WEIGHTS = np.array([6, 1, 1]) / 8
_STABILISER = 0.001


class Graph(NamedTuple):
    """A keypoint's neighbours, by (x, y, z, R, G, B), and the roots of their edges' weights."""

    xyz: Floats
    rgb: NDArray[np.uint8]
    weights: Floats

    def gradients(self, colour: Floats) -> Floats:
        """(neighbours, channels), for a keypoint of this colour."""
        return self.weights[:, None] * ((colour - self.rgb)[:, None] * _CHANNELS).sum(axis=2)


def local_graph(keypoint: Points, cloud: Halo, radius: float) -> Graph:
    """The points within the probe reach of the ball around one keypoint."""
    xyz, rgb, squared = _ball(keypoint, cloud, radius)
    squared_reach = _squared_reach(xyz, keypoint.xyz[0])
    near = squared <= squared_reach
    return Graph(xyz[near], rgb[near], np.exp(-squared[near] / squared_reach))


def similarity(a: Graph, b: Graph, colours: Floats) -> Floats:
    """The score of a keypoint for each of the (n, 3) colours that it is listed with."""
    if len(b.xyz) < len(a.xyz):
        a, b = b, a
    if len(a.xyz) < 2:
        return np.zeros(len(colours))
    own, partners = _pairs(a.xyz, b.xyz)
    scores = []
    for colour in colours:
        of_a, of_b = a.gradients(colour), b.gradients(colour)
        mass_a, mass_b = of_a.sum(axis=0) / 255, of_b.sum(axis=0) / 255
        quality = (
            _agreement(mass_a, mass_b)
            * _agreement(mass_a / len(of_a), mass_b / len(of_b))
            * _correlation(of_a[own], of_b[partners])
        )
        scores.append((np.abs(quality) * _CHANNEL_WEIGHTS).sum())
    return np.array(scores)


def _ball(keypoint: Points, cloud: Halo, radius: float) -> tuple[Floats, NDArray[np.uint8], Floats]:
    """Position, colour and distance² of the distinct points around, but not on, a keypoint."""
    (ball,) = cloud.within(keypoint, radius**2)
    squared = squared_distances(keypoint, ball.points, ball.index[None])[0]
    positions, squared = ball.index[squared > 0], squared[squared > 0]
    first = ball.points.first[positions]
    counts = ball.points.first[positions + 1] - first
    owners = np.arange(len(positions)).repeat(counts)
    ranks = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    rgb = take_rows(ball.points.members["rgb"], first[owners] + ranks)
    # Members are ordered by colour, so a repeat follows its original.
    later = np.flatnonzero(ranks)
    distinct = np.ones(len(owners), bool)
    distinct[later] = (rgb[later] != rgb[later - 1]).any(axis=1)
    owners = owners[distinct]
    xyz = ball.points.xyz.take(positions[owners], axis=0)
    return xyz, rgb.compress(distinct, axis=0), squared[owners]


def _squared_reach(ordered: Floats, centre: Floats) -> float:
    """The probe reach of a ball's points together with its centre."""
    start, stop = 0, len(ordered)  # narrowed to the centre's place in the order of (x, y, z)
    for axis in range(3):
        column = ordered[start:stop, axis]
        start, stop = (start + column.searchsorted(centre[axis], end) for end in ("left", "right"))
    xyz = np.insert(ordered, start, centre, axis=0)
    probes = Points.from_rows(xyz[probe_ranks(len(xyz))], {})
    points = Points.from_rows(xyz, {})
    found = search(points, probes, min(NEIGHBOURS, len(points)))
    return float(squared_reaches(probes, found, len(xyz)).max())


def _pairs(fewer: Floats, more: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each row of `fewer`, and the first of the nearest rows of `more`."""
    anchors, points = (Points.from_rows(xyz, {"row": np.arange(len(xyz))}) for xyz in (fewer, more))
    nearest = search(points, anchors, 1).index[:, 0].repeat(anchors.counts)
    return anchors.members["row"], points.members["row"][points.first[nearest]]


def _agreement(a: Floats, b: Floats) -> Floats:
    return (2 * a * b + _STABILISER) / (a * a + b * b + _STABILISER)


def _correlation(a: Floats, b: Floats) -> Floats:
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    covariance, of_a, of_b = np.array([a * b, a * a, b * b]).sum(axis=1) / (len(a) - 1)
    return (covariance + _STABILISER) / (np.sqrt(of_a * of_b) + _STABILISER)
