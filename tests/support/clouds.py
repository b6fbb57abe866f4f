"""Small seeded pairs of clouds, ordinary and awkward."""

import functools

import numpy as np

from pcqa_dist import Cloud
from pcqa_dist.synthetic.surfaces import textured_surface

surface = functools.cache(textured_surface)


def noisy(cloud, seed=0, geometry=0.6, colour=6.0):
    """With Gaussian noise. A voxel cloud stays on its grid, and so gains coincident points."""
    random = np.random.default_rng(seed)
    xyz = cloud.xyz + random.normal(0, geometry, cloud.xyz.shape)
    rgb = (cloud.rgb + random.normal(0, colour, cloud.rgb.shape)).round().clip(0, 255)
    on_grid = np.array_equal(cloud.xyz, cloud.xyz.round())
    return Cloud(xyz.round() if on_grid else xyz, rgb.astype(np.uint8))


def rows(cloud, chosen):
    return Cloud(cloud.xyz[chosen], cloud.rgb[chosen])


def shuffled(cloud, seed=0):
    return rows(cloud, np.random.default_rng(seed).permutation(len(cloud)))


def moved(cloud, scale=1.0, offset=0.0):
    return Cloud(cloud.xyz * scale + offset, cloud.rgb)


def joined(cloud, xyz, random):
    rgb = random.integers(0, 256, (len(xyz), 3), dtype=np.uint8)
    return Cloud(np.vstack([cloud.xyz, xyz]), np.vstack([cloud.rgb, rgb]))


def _hole(a, b, random):
    gaps = np.linalg.norm(b.xyz - b.xyz[random.integers(len(b))], axis=1)
    return a, rows(b, gaps > np.quantile(gaps, 0.2))


def with_outliers(a, b, random, furthest=1e6):
    far = [random.normal(size=(12, 3)) * np.geomspace([100], [furthest], 12) for _ in "ab"]
    return joined(a, far[0].round(), random), joined(b, far[1].round(), random)


def _density(a, b, random):
    """Half of all points on a thousandth of the area."""
    patch = [a.xyz[0] + (c.xyz - c.xyz.mean(axis=0)) / 32 for c in (a, b)]
    return joined(a, patch[0], random), joined(b, patch[1], random)


def _flat(a, b, random):
    side = int(len(a) ** 0.5)
    plane = np.column_stack([*np.divmod(np.arange(side**2), side), np.zeros(side**2)])
    kept = random.random(side**2) < 0.8
    return Cloud(plane, a.rgb[: side**2]), rows(Cloud(plane + np.eye(3)[2], b.rgb[: side**2]), kept)


def _duplicates(a, b, random):
    crowd = np.repeat(b.xyz[:1], 400, axis=0)
    again = [c.xyz[random.integers(len(c), size=len(c) // 2)] for c in (a, b)]
    return joined(a, again[0], random), joined(b, np.vstack([again[1], crowd]), random)


SHAPES = {
    "ordinary": lambda a, b, _: (a, b),
    "hole": _hole,
    "half missing": lambda a, b, _: (a, rows(b, b.xyz[:, 0] < np.median(b.xyz[:, 0]))),
    "far outliers": with_outliers,
    "disjoint": lambda a, b, _: (a, moved(b, offset=np.array([300, -40, 170]))),
    "density contrast": _density,
    "flat": _flat,
    "duplicates": _duplicates,
    "offset": lambda a, b, _: (moved(a, offset=5_000_000), moved(b, offset=5_000_000)),
    "metres": lambda a, b, _: (moved(a, scale=0.0018), moved(b, scale=0.0018)),
}


def pair(shape="ordinary", seed=0, points=3000, voxelised=True):
    """A reference and a distorted cloud of one of the `SHAPES`."""
    reference = surface(points, seed, voxelised)
    return SHAPES[shape](reference, noisy(reference, seed), np.random.default_rng(seed))
