"""What is settled before the clouds are compared: precision, the tolerance of ties, the peak."""

import math

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.mpeg import PC_ERROR_TOLERANCE
from pcqa_dist.metrics.reducers import Maximum
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, pool, rebuild, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

# In a cloud so fine that pc_error would tie all neighbours: the tolerance per squared spacing.
_WIDEST_TOLERANCE = 0.01
_LARGEST_ROUNDING = 1e-4  # of the spacing
_SMALLEST_SQUARED_GAP = 1e-10


async def prepare(reference: CloudRef, distorted: CloudRef) -> tuple[CloudRef, CloudRef, float]:
    """Both clouds, rounded to float32 if that harms neither, and the tolerance of ties."""
    if reference.on_grid and reference.single_precision and distorted.single_precision:
        return reference, distorted, PC_ERROR_TOLERANCE
    step, *moves = await together(spacing(reference), _rounding(reference), _rounding(distorted))
    if max(moves) <= _LARGEST_ROUNDING * step.median:
        reference, distorted = await together(_rounded(reference), _rounded(distorted))
    return reference, distorted, min(PC_ERROR_TOLERANCE, _WIDEST_TOLERANCE * step.median**2)


def extent_peak(cloud: CloudRef) -> float:
    """2^b − 1 for b-bit voxels, and otherwise the diagonal of the box."""
    if not cloud.on_grid:
        return math.hypot(*cloud.sides) or 1.0
    top, side = max(cloud.high), max(cloud.sides)
    # The bits of an offset, such as a map's easting, say nothing about the cloud's depth.
    shifted = min(cloud.low) < 0 or top >= max(2**16, 16 * side)
    return 2.0 ** max(int(side if shifted else top).bit_length(), 1) - 1


async def spacing_peak(cloud: CloudRef, keep_duplicates: bool) -> float:
    """pc_error's default: the largest distance from a point to its nearest other."""
    pooled = await pool(_gaps, cloud, cloud, keep_duplicates, reducers={"squared": Maximum()})
    if not pooled["squared"] > _SMALLEST_SQUARED_GAP:
        raise InputError(f"{cloud.name}: has no spacing to take as the PSNR's peak; give a peak.")
    return math.sqrt(pooled["squared"])


async def _rounding(cloud: CloudRef) -> float:
    """How far rounding to float32 would move a point at most."""
    if cloud.single_precision:
        return 0.0
    return math.sqrt((await pool(_moves, cloud, reducers={"squared": Maximum()}))["squared"])


async def _rounded(cloud: CloudRef) -> CloudRef:
    return cloud if cloud.single_precision else await rebuild(_single_precision, cloud)


def _moves(anchors: Points) -> Columns:
    with np.errstate(over="ignore"):
        moves = anchors.xyz.astype(np.float32) - anchors.xyz
    return {"squared": np.einsum("ij,ij->i", moves, moves)}


def _single_precision(anchors: Points) -> Columns:
    xyz = anchors.xyz.astype(np.float32).astype(np.float64)
    return {"xyz": xyz.repeat(anchors.counts, axis=0), **anchors.members}


def _gaps(anchors: Points, cloud: Halo, keep_duplicates: bool) -> Columns:
    squared = cloud.nearest(anchors, 2).reach
    return {"squared": np.where(anchors.counts > 1, 0.0, squared) if keep_duplicates else squared}
