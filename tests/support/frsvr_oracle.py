"""FRSVR's features by brute force. Clouds must be small."""

import numpy as np
from scipy.spatial.distance import cdist

from tests.support.pointpca_plus_oracle import principal_axes


def prepared(cloud):
    """Coordinates and lightness by (x, y, z, R, G, B), which a stable sort keeps among ties."""
    order = np.lexsort(np.column_stack([cloud.xyz, cloud.rgb]).T[::-1])
    encoded = cloud.rgb[order] / 255
    curved = ((encoded + 0.055) / 1.055) ** 2.4
    r, g, b = np.where(encoded <= 0.0404482362771076, encoded / 12.92, curved).T
    y = 0.212586 * r + 0.71517 * g + 0.0722005 * b
    return cloud.xyz[order], 116 * np.where(y > 0.008856, np.cbrt(y), 841 * y / 108 + 4 / 29) - 16


def ranked(xyz):
    return np.argsort(cdist(xyz, xyz, "sqeuclidean"), axis=1, kind="stable")


def contrast_deviation(neighbours, lightness):
    others = np.array([row[row != point][:5] for point, row in enumerate(neighbours[:, :6])])
    return np.abs(lightness[others] - lightness[:, None]).sum(axis=1).std()


def features(reference, distorted, unit=1.0):
    (a, light_a), (b, light_b) = prepared(reference), prepared(distorted)
    squared = cdist(a, b, "sqeuclidean")
    match, back, own = squared.argmin(axis=1), squared.argmin(axis=0), ranked(a)
    normals = principal_axes(a[own[:, :4]] - a[:, None])[:, 2]
    point = (squared.min(axis=1).mean() + squared.min(axis=0).mean()) / 2
    plane = np.square((a[back] - b) * normals[back]).sum(axis=1).mean()
    spreads = [light[own[:, :20]].std(axis=1, ddof=1) for light in (light_a, light_b[match])]
    images = np.sort(match)
    ours = contrast_deviation(own, light_a)
    theirs = contrast_deviation(ranked(b[images]), light_b[images])
    return {
        "s1": 1 / (1 + point / unit**2),
        "s2": 1 / (1 + plane / unit**2),
        "s3": 1 / (1 + np.square(spreads[0] - spreads[1]).mean()),
        "s4": ours / (ours + abs(ours - theirs)),
        "s5": min(1, len(b) / len(a)),
    }
