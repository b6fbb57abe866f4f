"""Plane-to-plane's stages: normals where they have to be estimated, and the angles between them."""

import numpy as np

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.reducers import Maximum, Mean
from pcqa_dist.metrics.shared.normals import angular_similarity, estimate_normals
from pcqa_dist.metrics.shared.pairing import both_ways
from pcqa_dist.metrics.stages import CloudRef, add_fields, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points


async def similarities(
    reference: CloudRef, distorted: CloudRef, pooling: str, k: int | None
) -> Result:
    """Compare the normals of k neighbours, or without `k` those that the clouds came with."""
    if k:
        estimates = (add_fields(estimate_normals, c, c, k) for c in (reference, distorted))
        reference, distorted = await together(*estimates)
    reducers, maps = {"powers": Mean(), "signed": Maximum()}, {"similarity": ["similarity"]}
    directions = await both_ways(_compare, reference, distorted, reducers=reducers, maps=maps)
    ab, ba = (_poolings(*pooled["powers"], *pooled["signed"])[pooling] for pooled in directions)
    return {"score": np.fmin(ab, ba), "ab": ab, "ba": ba}


def _poolings(mean: float, square: float, highest: float, negated: float) -> Result:
    return {"mean": mean, "ms": square, "rms": square**0.5, "max": highest, "min": -negated}


def _compare(anchors: Points, _own: Halo, other: Halo) -> Columns:
    found = other.nearest(anchors, 1)
    points, partners = found.points, found.index[:, 0].repeat(anchors.counts)
    if "normals" in anchors.fields:
        own = anchors.fields["normals"].repeat(anchors.counts, axis=0)
        theirs = points.fields["normals"].take(partners, axis=0)
    else:
        own = anchors.members["normals"]
        theirs = points.members["normals"].take(points.first.take(partners), axis=0)
    similarity = angular_similarity(own, theirs)
    return {
        "similarity": similarity.take(anchors.first[:-1]),
        "powers": np.array([similarity, similarity**2]),
        "signed": np.array([similarity, -similarity]),
    }
