"""The stages that turn a cloud into views, and views into scores."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pcqa_dist.metrics.projection.cameras import Cameras, largest_scale
from pcqa_dist.metrics.projection.zbuffer import CELL_BYTES, View, ZBuffer
from pcqa_dist.metrics.shared.units import spacing
from pcqa_dist.metrics.stages import CloudRef, pool
from pcqa_dist.spatial.points import Points, take_rows

_PIXELS_PER_VOXEL = 0.5
# What the z-buffers of one pass would take if the cloud covered every pixel. Few cover a third.
_PASS_BYTES = 300_000_000


async def default_scale(reference: CloudRef) -> float:
    return min(_PIXELS_PER_VOXEL / (await spacing(reference)).unit, largest_scale(reference))


async def render(cloud: CloudRef, cameras: Cameras, colour: bool) -> list[View]:
    """Every camera's view, in as many passes over the cloud as keep the memory small."""
    at_once = max(1, _PASS_BYTES // (CELL_BYTES * cameras.side**2))
    views = []
    for first in range(0, len(cameras.rotations), at_once):
        some = replace(cameras, rotations=cameras.rotations[first : first + at_once])
        views += (await pool(_render, cloud, reducers={"views": ZBuffer(some, colour)}))["views"]
    return views


def _render(anchors: Points) -> dict[str, Any]:
    rgb = anchors.members["rgb"]
    if len(rgb) > len(anchors):  # the greatest colour shows, and members are in order of colour
        rgb = take_rows(rgb, anchors.first[1:] - 1)
    return {"views": (anchors.xyz, rgb)}


def score_view(metric: Callable[..., float], reference: View, distorted: View, *args: Any) -> float:
    return metric(reference.pixels(), distorted.pixels(), *args)
