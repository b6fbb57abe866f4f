"""What the tests of the point-based metrics share: the authors' values, and canonical order."""

import functools
import json
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import pcqa_dist

_FOLDER = Path(__file__).parent.parent / "golden/point-metrics"


@functools.cache
def golden_case(key):
    """The reference, the distorted cloud and the authors' values of an entry of golden.json."""
    case = json.loads((_FOLDER / "golden.json").read_text())[key]
    pair = (pcqa_dist.read_cloud(_FOLDER / case[side]) for side in ("reference", "distorted"))
    return *pair, case["values"]


def measure(reference, distorted, metric):
    """One metric's values and settings, without its prefix."""
    row, prefix = pcqa_dist.score(reference, distorted, metrics=metric), metric.split(":")[0] + "."
    return {name.removeprefix(prefix): row[name].item() for name in row if name.startswith(prefix)}


def canonical(cloud):
    """Sorted by position, colour and normal, so that the lowest index wins a tie as it should."""
    columns = [column for column in (cloud.xyz, cloud.rgb, cloud.normals) if column is not None]
    order = np.lexsort(np.hstack(columns).T[::-1])
    normals = None if cloud.normals is None else cloud.normals[order]
    return pcqa_dist.Cloud(cloud.xyz[order], cloud.rgb[order], normals)


def nearest_rows(anchors, xyz):
    """Each anchor's nearest row, with ties going to the lowest index."""
    blocks = np.array_split(anchors, len(anchors) // 256 + 1)
    return np.concatenate([cdist(block, xyz, "sqeuclidean").argmin(axis=1) for block in blocks])
