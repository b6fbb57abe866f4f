"""Giving a cloud the normals of another file, as pc_error's --inputNorm does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud


def with_normals(cloud: Cloud, donor: Cloud) -> Cloud:
    """`cloud` with the normals that `donor` has at the same positions, in whatever order."""
    name = donor.name or "The cloud of normals"
    if donor.normals is None:
        raise InputError(f"{name}: has no usable normals; give a file with nx, ny and nz.")
    # Tools that add normals often write coordinates with fewer digits.
    for precision in (np.float64, np.float32):
        rows = _matching_rows(cloud.xyz.astype(precision), donor.xyz.astype(precision))
        if rows is not None:
            return Cloud.unchecked(
                cloud.xyz,
                cloud.rgb,
                donor.normals[rows],
                reflectance=cloud.reflectance,
                name=cloud.name,
            )
    raise InputError(
        f"{name}: does not have the positions of {cloud.name or 'the reference'}; "
        "compute the normals from the reference itself."
    )


def _matching_rows(xyz: NDArray[Any], other: NDArray[Any]) -> NDArray[np.intp] | None:
    """For each row of `xyz`, an equal one of `other`; None unless both have the same positions."""
    if np.array_equal(xyz, other):
        return np.arange(len(xyz))
    both = np.concatenate([other, xyz]) + 0.0  # which turns −0 into 0
    keys = both.view(np.dtype((np.void, 3 * both.itemsize))).ravel()
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    wanted = position[len(other) :]
    same = first.max() < len(other) and np.bincount(wanted, minlength=len(first)).all()
    return first[wanted] if same else None
