"""Putting clouds on a grid, as the WPC database does with its references."""

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud

WPC_STEPS = 1000


def prepare(cloud: Cloud, steps: int | None = WPC_STEPS) -> Cloud:
    """Fit the cloud into a grid from 0 to `steps` along its longest side, and merge duplicates.

    With `steps=None` the coordinates stay as they are. The result does not depend on the order of
    the rows, and has neither normals nor reflectance.
    """
    low, high = bounds(cloud.xyz)
    side = (high - low).max()
    if not 0 < side < np.inf:
        raise InputError(f"{cloud.name} has an extent of {side}; give a cloud with a shape.")
    xyz = cloud.xyz if steps is None else np.rint((cloud.xyz - low) / side * steps)
    return merged(xyz, cloud.rgb)


def merged(xyz: NDArray[np.float64], rgb: NDArray[np.uint8] | None) -> Cloud:
    """The distinct points in (x, y, z) order, each with its duplicates' mean colour."""
    order, starts = groups(xyz)
    if rgb is not None:
        counts = np.diff(starts, append=len(xyz))[:, None]
        sums = np.add.reduceat(rgb.take(order, axis=0), starts, dtype=np.int64)
        rgb = ((sums + counts // 2) // counts).astype(np.uint8)
    # Adding zero turns -0.0 into 0.0, so that it doesn't matter which duplicate comes first.
    return Cloud.unchecked(xyz.take(order[starts], axis=0) + 0.0, rgb)


def groups(xyz: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """An order that sorts the rows, and where in it each run of equal rows starts."""
    low, high = bounds(xyz)
    if is_whole(xyz) and (high - low).max() < 2**21:
        # Three such coordinates fit one key, which sorts ten times faster.
        x, y, z = (xyz - low).astype(np.int64).T
        order = np.argsort(x << 42 | y << 21 | z)
    else:
        order = np.lexsort(xyz.T[::-1])
    x, y, z = xyz.take(order, axis=0).T
    changes = (x[1:] != x[:-1]) | (y[1:] != y[:-1]) | (z[1:] != z[:-1])
    return order, np.flatnonzero(np.concatenate([[True], changes]))


def bounds(xyz: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The corners of the bounding box."""
    return np.array([axis.min() for axis in xyz.T]), np.array([axis.max() for axis in xyz.T])


def is_whole(xyz: NDArray[np.float64]) -> bool:
    return bool((xyz == np.rint(xyz)).all())
