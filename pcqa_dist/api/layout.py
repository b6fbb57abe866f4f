"""How the engine divides a pair: its chunks, and what one of them needs of its surroundings."""

from typing import TYPE_CHECKING

import numpy as np

from pcqa_dist.api.arguments import as_cloud, require_whole
from pcqa_dist.engine.held import HeldCloud
from pcqa_dist.engine.inputs import hold_arrays
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.paths import PathLike
from pcqa_dist.metrics.base import MAX_NEIGHBOURS
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points

if TYPE_CHECKING:
    import xarray

_NEIGHBOURS_AT_ONCE = 2**22


def chunk_layout(
    reference: Cloud | PathLike,
    distorted: Cloud | PathLike,
    *,
    chunk_points: int,
    chunk: int = 0,
    k: int = 81,
) -> "xarray.Dataset":
    """The chunks of a reference, and the exact halo of one of them in both clouds.

    This is for looking at pairs that fit in memory. Coincident points count as one.

    Parameters
    ----------
    chunk_points : int
        As for `score`.
    chunk : int
        The chunk whose halo is wanted, counted from 0.
    k : int
        The size of the neighbourhoods; by default that of PointPCA+.

    Returns
    -------
    xarray.Dataset
        Along `point`, with the coordinates x, y, z and `side`: first the reference's points, in the
        order of `open_maps`, then the distorted cloud's. `owner` is the number of the chunk that
        holds a point, or −1 in the distorted cloud. `halo` is true for the points outside the
        chosen chunk that are among the k nearest, in their cloud, of one of its points.
    """
    import xarray

    require_whole("chunk_points", chunk_points, 1)
    require_whole("k", k, 1, MAX_NEIGHBOURS)
    own, other = _hold(reference, "reference"), _hold(distorted, "distorted")
    sizes = len(own.points), len(other.points)
    owners = np.concatenate([np.arange(sizes[0]) // chunk_points, np.full(sizes[1], -1)])
    require_whole("chunk", chunk, 0, owners.max())
    anchors = own.read(chunk * chunk_points, min((chunk + 1) * chunk_points, sizes[0]))
    needed = np.concatenate([_neighbours_of(anchors, cloud, k) for cloud in (own, other)])
    xyz = np.concatenate([own.points.xyz, other.points.xyz])
    return xarray.Dataset(
        {"owner": ("point", owners), "halo": ("point", needed & (owners != chunk))},
        coords={axis: ("point", values) for axis, values in zip("xyz", xyz.T, strict=True)}
        | {"side": ("point", np.repeat(["reference", "distorted"], sizes))},
        attrs={"chunk_points": chunk_points, "halo_of": chunk, "k": k},
    )


def _hold(cloud: Cloud | PathLike, role: str) -> HeldCloud:
    cloud = as_cloud(cloud)
    return hold_arrays(cloud.name or role, cloud)


def _neighbours_of(anchors: Points, cloud: HeldCloud, k: int) -> np.ndarray:
    # A held cloud is a single block, so the indices of a search are its own positions.
    halo, used = Halo(cloud, anchors, len(cloud.points)), np.zeros(len(cloud.points), bool)
    step = _NEIGHBOURS_AT_ONCE // k
    for start in range(0, len(anchors), step):
        used[halo.nearest(anchors.slice(start, min(start + step, len(anchors))), k).index] = True
    return used
