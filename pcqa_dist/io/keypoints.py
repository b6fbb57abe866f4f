"""A list of keypoints, which is a small coloured cloud in any format."""

import os
from dataclasses import dataclass

from pcqa_dist.errors import InputError

MAX_KEYPOINTS = 100_000


@dataclass(frozen=True)
class Keypoints:
    """The name of their file, and sorted rows of x, y, z, R, G, B."""

    name: str
    rows: tuple[tuple[float, ...], ...]


def read_keypoints(path: str | os.PathLike[str]) -> Keypoints:
    import numpy as np

    from pcqa_dist.io.clouds import open_cloud, read_cloud

    name = os.fspath(path)
    _check_count(name, open_cloud(path).reader.count)
    cloud = read_cloud(path)
    _check_count(name, len(cloud))
    if cloud.rgb is None:
        raise InputError(f"{name}: has no colour; give each keypoint as x y z red green blue.")
    rows = np.column_stack([cloud.xyz, cloud.rgb]).tolist()
    return Keypoints(name, tuple(sorted(map(tuple, rows))))


def _check_count(name: str, count: int) -> None:
    if count > MAX_KEYPOINTS:
        raise InputError(
            f"{name}: has about {count:,} points, and the limit is {MAX_KEYPOINTS:,} keypoints; "
            "give the list of keypoints, not a whole cloud."
        )
