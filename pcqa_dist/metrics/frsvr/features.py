"""FRSVR's stages. Coincident points count singly, so a position weighs as much as its members.

A reference point's *match* is its nearest distorted point.
"""

import math

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.frsvr import NEIGHBOURS
from pcqa_dist.metrics.frsvr.texture import CONTRAST_NEIGHBOURS, match_contrasts, own_texture
from pcqa_dist.metrics.reducers import Sum
from pcqa_dist.metrics.shared.grouping import distinct, member_sums
from pcqa_dist.metrics.shared.lightness import lightness
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames, nearest_members
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool, rebuild, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_NORMAL_NEIGHBOURS = 4
# A variance below this share of the mean square is what rounding leaves of none.
_ROUNDING = 1e-14


async def features(reference: CloudRef, distorted: CloudRef, unit: float | None) -> Result:
    """`matched` is the reference with its matches' lightness, and `matches` the cloud of those."""
    unit = unit or (await spacing(reference)).unit
    forward, matched, matches = await together(
        pool(_distances, reference, distorted, reducers={"point": Sum()}),
        add_fields(_matched_lightness, reference, distorted),
        rebuild(_matches, reference, distorted),
    )
    texture, oriented, theirs = await together(
        pool(
            _texture,
            matched,
            matched,
            reducers={"spread": Sum(), "contrast": Sum()},
            maps={"spread_map": ["spread_error"]},
        ),
        add_fields(_normals, matched, matched),
        pool(_match_contrasts, matches, matches, reducers={"contrast": Sum()}),
    )
    backward = await pool(
        _plane_distances,
        distorted,
        oriented,
        reducers={"point": Sum(), "plane": Sum()},
        maps={"map": ["point_error", "plane_error"]},
        side="distorted",
    )
    point = (forward["point"] / reference.points + backward["point"] / distorted.points) / 2
    own, other = (_deviation(sums["contrast"] / reference.points) for sums in (texture, theirs))
    return {
        "s1": 1 / (1 + point / unit**2),
        "s2": 1 / (1 + backward["plane"] / distorted.points / unit**2),
        "s3": 1 / (1 + texture["spread"] / reference.points),
        "s4": own / (own + abs(own - other)) if own or other else 1.0,
        "s5": min(1.0, distorted.points / reference.points),
        "unit": float(unit),
    }


def _deviation(moments: NDArray[np.float64]) -> float:
    mean, mean_square = moments
    variance = mean_square - mean**2
    return math.sqrt(variance) if variance > _ROUNDING * mean_square else 0.0


def _lightness(points: Points) -> NDArray[np.float64]:
    return lightness(points.members["rgb"])


def _first_lightness(points: Points, positions: NDArray[np.int32]) -> NDArray[np.float64]:
    return points.derived(_lightness).take(points.first.take(positions))


def _distances(anchors: Points, other: Halo) -> Columns:
    return {"point": other.nearest(anchors, 1).reach * anchors.counts}


def _matched_lightness(anchors: Points, distorted: Halo) -> Columns:
    found = distorted.nearest(anchors, 1)
    return {"matched_lightness": _first_lightness(found.points, found.index[:, 0])}


def _matches(anchors: Points, distorted: Halo) -> Columns:
    """Each match once, with the number of these anchors' points that have it."""
    found = distorted.nearest(anchors, 1)
    firsts, groups = distinct(found.index[:, 0].astype(np.int64))
    positions = found.index[:, 0].take(firsts)
    return {
        "xyz": found.points.xyz.take(positions, axis=0),
        "lightness": _first_lightness(found.points, positions),
        "repeats": np.bincount(groups, anchors.counts).astype(np.int64),
    }


def _texture(anchors: Points, own: Halo) -> Columns:
    found = own.nearest(anchors, NEIGHBOURS)
    spread, contrast = own_texture(
        *nearest_members(found, NEIGHBOURS),
        found.points.derived(_lightness),
        found.points.fields["matched_lightness"],
        found.points.first,
    )
    return {
        "spread": spread * anchors.counts,
        "spread_map": spread,
        "contrast": np.array([contrast, contrast**2]),
    }


def _normals(anchors: Points, own: Halo) -> Columns:
    found = own.nearest(anchors, NEIGHBOURS)  # the search that `_texture` has just made
    positions, _ = nearest_members(found, NEIGHBOURS)
    lists = Lists.of_rows(positions, np.full(len(anchors), _NORMAL_NEIGHBOURS))
    return {"normals": frames(found.points.padded, lists).normals}


def _repeats(matches: Points) -> NDArray[np.int64]:
    return member_sums(matches, "repeats")


def _match_lightness(matches: Points) -> NDArray[np.float64]:
    return matches.members["lightness"].take(matches.first[:-1])


def _match_contrasts(anchors: Points, matches: Halo) -> Columns:
    found = matches.nearest(anchors, CONTRAST_NEIGHBOURS + 1)
    repeats = found.points.derived(_repeats)
    contrast = match_contrasts(found.index, found.points.derived(_match_lightness), repeats)
    return {"contrast": np.array([contrast, contrast**2]) * repeats.take(found.index[:, 0])}


def _plane_distances(anchors: Points, reference: Halo) -> Columns:
    found = reference.nearest(anchors, 1)
    nearest = found.index[:, 0]
    along = found.points.xyz.take(nearest, axis=0) - anchors.xyz
    along *= found.points.fields["normals"].take(nearest, axis=0)
    # The authors square each axis before they sum, which is not the distance to the plane.
    errors = np.array([found.reach, np.einsum("ij,ij->i", along, along)])
    point, plane = errors * anchors.counts
    return {"point": point, "plane": plane, "map": errors}
