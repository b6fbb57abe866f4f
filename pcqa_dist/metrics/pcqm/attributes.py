"""What PCQM attaches to each position of the reference: curvature, lightness and a projection."""

import functools

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.pcqm.statistics import make_records
from pcqa_dist.metrics.shared.lightness import lightness
from pcqa_dist.metrics.shared.neighbourhoods import Lists, nearest_members
from pcqa_dist.metrics.shared.quadrics import fit_quadrics, quadrics_within
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_STEPS_PER_LEVEL = 1000


def own_attributes(anchors: Points, reference: Halo, scale: float, radius: float) -> Columns:
    """The reference's curvature, and the mean and variance of the lightness of the members."""
    levels, counts, first = uniform_lightness(anchors.members["rgb"]), anchors.counts, anchors.first
    means = np.add.reduceat(levels, first[:-1]) / counts
    scatter = np.add.reduceat((levels - means.repeat(counts)) ** 2, first[:-1]) / counts
    return {
        "curvature": scale * _curvature(anchors, reference, radius),
        "lightness": means,
        "scatter": scatter,
    }


def paired_attributes(
    anchors: Points, distorted: Halo, scale: float, radius: float, k: int, total: int
) -> Columns:
    """Each anchor's record. `total` is the number of points in the distorted cloud."""
    found = distorted.nearest(anchors, k)
    points, (positions, members) = found.points, nearest_members(found, min(k, total))
    nearest = points.xyz.take(positions[:, 0], axis=0)
    dx, dy, dz = (nearest - anchors.xyz).T
    gaps = dx * dx + dy * dy + dz * dz
    # An anchor that is also a distorted point is its own projection, and needs no fit.
    lists = Lists.of_rows(positions, np.where(gaps > 0, positions.shape[1], 0))
    quadrics = fit_quadrics(anchors.xyz, points, lists)
    height = quadrics.coefficients[5]
    projection, overshoots = anchors.xyz + (height * quadrics.axes[2]).T, height * height > gaps
    records = make_records(
        anchors.xyz,
        np.where(overshoots[:, None], nearest, projection),
        (anchors.fields["curvature"], scale * _curvature(anchors, distorted, radius)),
        (anchors.fields["lightness"], uniform_lightness(points.members["rgb"][members[:, 0]])),
        anchors.fields["scatter"],
        anchors.counts,
    )
    return {"records": records}


def uniform_lightness(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The lightness of LAB2000HL (Lissner and Urban, 2012), from 0 to 75.15."""
    steps = np.clip(lightness(rgb), 0, 100) * _STEPS_PER_LEVEL
    below, table = np.minimum(steps.astype(np.int64), 100 * _STEPS_PER_LEVEL - 1), _table()
    return table[below] + (steps - below) * (table[below + 1] - table[below])


@functools.cache
def _table() -> NDArray[np.float64]:
    """The integral over L* of the inverse of CIEDE2000's lightness weight."""
    squares = (np.arange(100 * _STEPS_PER_LEVEL + 1) / _STEPS_PER_LEVEL - 50) ** 2
    slopes = 1 / (1 + 0.015 * squares / np.sqrt(20 + squares))
    integral = np.cumsum(slopes[1:] + slopes[:-1]) / (2 * _STEPS_PER_LEVEL)
    return np.append(0.0, integral).round(4)  # the precision of the authors' table


def _curvature(anchors: Points, cloud: Halo, radius: float) -> NDArray[np.float64]:
    """The magnitude of the mean curvature of `cloud`, in the open ball around each anchor."""
    quadrics = quadrics_within(anchors, cloud, np.nextafter(radius**2, 0), count_members=True)
    a, b, c, d, e, _ = quadrics.coefficients
    slope = 1 + d * d + e * e
    return np.abs((1 + d * d) * b + (1 + e * e) * a - c * d * e) / (slope * np.sqrt(slope))
