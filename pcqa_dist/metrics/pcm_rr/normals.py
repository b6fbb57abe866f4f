"""Features 15 to 21: statistics of the similarity between neighbouring normals."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.jit import kernel
from pcqa_dist.metrics.pcm_rr.statistics import Bins, deviation, histogram_terms
from pcqa_dist.metrics.reducers import Histogram, Maximum, Sum
from pcqa_dist.metrics.shared.elementary import acute_angle
from pcqa_dist.metrics.shared.neighbourhoods import Lists, frames, nearest_members
from pcqa_dist.metrics.shared.order_statistics import Series, medians
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool, together
from pcqa_dist.simd import LANES, load, minimum, sqrt, store
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

_NORMAL_POINTS = 9
_BINS = 300
# Equal normals have a product this close to 1, and a plane must not gain a histogram from that.
_UNIT_ROUND_OFF = 2e-15
# A field for each rank of neighbour, and one for their mean. They hold the angle as a share of a
# right angle, which is 1 − similarity: near 0, its variance loses no digits.
_RANKS = tuple(f"angle_{rank}" for rank in range(1, 10))
_MEAN = "mean_angle"


async def normal_features(cloud: CloudRef, source: str, side: str) -> NDArray[np.float64]:
    if source == "estimated":
        cloud = await add_fields(_estimate, cloud, cloud)
    cloud, count = await add_fields(_angles, cloud, cloud), cloud.points
    pooled, middles = await together(
        pool(
            _moments,
            cloud,
            reducers={"totals": Sum(), "squares": Sum(), "extremes": Maximum()},
            maps={"similarity": ["normal_similarity"]},
            side=side,
        ),
        medians(_by_rank, cloud, bounds=dict.fromkeys(_RANKS, (0.0, 1.0)), count=count),
    )
    totals, squares, (highest, negated) = pooled["totals"], pooled["squares"], pooled["extremes"]
    bins = Bins.spanning(float(-negated), float(highest), _BINS)
    histogram = (await pool(_binned, cloud, bins, reducers={"bins": Histogram(_BINS)}))["bins"]
    return np.array(
        [
            1 - totals[-1] / count,
            deviation(totals[:-1], squares[:-1], count),
            deviation(totals[-1], squares[-1], count),
            1 - middles.mean(),
            *histogram_terms(histogram / count).sum(axis=1) / [1, 1, _BINS],
        ]
    )


def _estimate(anchors: Points, cloud: Halo) -> Columns:
    found = cloud.nearest(anchors, _NORMAL_POINTS)
    positions, _ = nearest_members(found, _NORMAL_POINTS)
    return {"normal": frames(found.points.padded, Lists.of_rows(positions)).normals}


def _angles(anchors: Points, cloud: Halo) -> Columns:
    """Coincident points have the same nearest points, and so the same angles."""
    found = cloud.nearest(anchors, len(_RANKS) + 1)
    positions, members = nearest_members(found, len(_RANKS) + 1)
    if "normal" in found.points.fields:
        normals = found.points.fields["normal"].take(positions, axis=0)
    else:
        normals = found.points.members["normals"].take(members, axis=0).astype(np.float64)
    padded = np.zeros((len(_RANKS), -(-len(anchors) // LANES) * LANES))
    _angles_to_first(normals, padded)
    angles = padded[:, : len(anchors)]
    return {**dict(zip(_RANKS, angles, strict=True)), _MEAN: sum(angles) / len(_RANKS)}


def _moments(anchors: Points) -> Columns:
    angles = np.array([anchors.fields[name] for name in (*_RANKS, _MEAN)])
    weighted, similarity = angles * anchors.counts.astype(np.float64), 1 - angles[-1]
    return {
        "totals": weighted,
        "squares": weighted * angles,
        "extremes": np.array([similarity, -similarity]),
        "similarity": similarity,
    }


def _by_rank(anchors: Points) -> dict[str, Series]:
    counts = anchors.counts
    return {name: (anchors.fields[name], counts) for name in _RANKS}


def _binned(anchors: Points, bins: Bins) -> Columns:
    return {"bins": bins.of(1 - anchors.fields[_MEAN]).astype(int).repeat(anchors.counts)}


@kernel
def _angles_to_first(normals: NDArray[np.float64], angles: NDArray[np.float64]) -> None:
    """From (anchor, rank, x y z) to (rank − 1, anchor). As in the program, lengths count as 1."""
    for anchor in range(len(normals)):
        for rank in range(len(angles)):
            dot = 0.0
            for axis in range(3):
                dot += normals[anchor, 0, axis] * normals[anchor, rank + 1, axis]
            angles[rank, anchor] = abs(dot) if abs(dot) < 1 - _UNIT_ROUND_OFF else 1.0
    for rank in range(len(angles)):
        for anchor in range(0, angles.shape[1], LANES):
            cosine = load(angles, (rank, anchor), 8)
            angle = acute_angle(sqrt((1 - cosine) * (1 + cosine)), cosine)
            store(angles, (rank, anchor), minimum(angle * (2 / np.pi), 1.0))
