import numpy as np
import pytest
from scipy.spatial.distance import cdist

import pcqa_dist
from pcqa_dist import Cloud
from pcqa_dist.metrics.pointpca.values import DESCRIPTORS, NAMES
from tests.support import clouds
from tests.support.point_metrics import canonical, golden_case, measure, nearest_rows

EPSILON = 2.0**-52


def spectrum(rows):
    values, vectors = np.linalg.eigh(np.cov(rows.T, bias=True))
    values = np.where(values > 1e-12 * values.sum(), values, 0)[::-1]
    return values, -(values * np.log(values + EPSILON)).sum(), vectors[:, 0]


def descriptors(cloud, radius):
    for point, colour, row in zip(cloud.xyz, cloud.rgb, cdist(cloud.xyz, cloud.xyz), strict=True):
        support = row.argsort(kind="stable")[: max(3, np.count_nonzero(row <= radius))]
        (a, b, c), entropy, normal = spectrum(cloud.xyz[support])
        colours, colour_entropy, _ = spectrum(cloud.rgb[support])
        normal *= np.sign(normal[abs(normal).argmax()])
        roughness = abs((point - cloud.xyz[support].mean(axis=0)) @ normal) if c else 0
        yield (
            a, b, c, a + b + c, (a - b) / a, (b - c) / a, c / a, (a - c) / a, np.cbrt(a * b * c),
            entropy, c / (a + b + c), roughness, *(1 - normal),
            *colour, *colours, colours.sum(), colour_entropy,
        )  # fmt: skip


def oracle(a, b, radius):
    """For clouds without ties or coincident points."""
    features = {}
    for cloud in a, b:
        nearest = cdist(cloud.xyz, cloud.xyz).argsort(axis=1)[:, :9]
        around = np.array(list(descriptors(cloud, radius)))[nearest]
        features[id(cloud)] = np.hstack([around.mean(axis=1), around.std(axis=1, ddof=1)])
    directions = []
    for own, other in (a, b), (b, a):
        x, y = features[id(own)], features[id(other)][nearest_rows(own.xyz, other.xyz)]
        directions.append((abs(x - y) / (np.maximum(abs(x), abs(y)) + EPSILON)).mean(axis=0))
    return np.max(directions, axis=0)


def test_matches_the_authors_program():
    *pair, expected = golden_case("pointpca")
    found = measure(*pair, "pointpca")
    assert tuple(expected) == NAMES
    assert (found["radius"], found["unit"]) == (4, 1)
    for name in NAMES:
        # In the program, round-off signs a normal whose largest components are equal and opposite.
        tolerance = 5e-4 if "parallelity" in name else 1e-14
        assert found[name] == pytest.approx(expected[name], rel=tolerance, abs=0), name


def test_matches_the_definition_where_some_balls_are_nearly_empty():
    a, b = clouds.pair(points=400, voxelised=False)
    b = clouds.joined(b, b.xyz[:6] + np.array([0, 0, 50]), np.random.default_rng(0))
    found = measure(a, b, "pointpca:radius=2.5,unit=1")
    np.testing.assert_allclose([found[name] for name in NAMES], oracle(a, b, 2.5), 1e-9)


def test_flat_grey_patches_are_not_left_to_round_off():
    x, y = np.mgrid[:30, :30].reshape(2, -1)
    grey = np.random.default_rng(0).integers(0, 256, (900, 1)).repeat(3, axis=1)
    a = Cloud(np.column_stack([x + y, 2 * x - y, x + 3 * y]) * 0.1, grey)
    found = measure(a, clouds.rows(a, (x + 2 * y) % 5 > 0), "pointpca:radius=1")
    zero = ["g_eigval3", "g_sphericity", "g_anisotropy", "g_omnivariance", "g_roughness"]
    for name in [*zero, "g_surface_variation", "t_eigval2", "t_eigval3"]:
        assert found[f"mean_{name}"] == found[f"std_{name}"] == 0, name
    for axis in "xyz":
        assert found[f"std_g_parallelity_{axis}"] == 0
    assert found["mean_g_linearity"] > 0.01


def test_a_cloud_in_metres_gets_the_predictors_of_its_voxels():
    *pair, _ = golden_case("pointpca")
    voxels = measure(*pair, "pointpca")
    metres = measure(*(clouds.moved(cloud, 2**-9) for cloud in pair), "pointpca")
    assert (metres["unit"], metres["radius"]) == (2**-9, 4 * 2**-9)
    np.testing.assert_allclose(*([row[name] for name in NAMES] for row in (metres, voxels)), 1e-12)


def test_maps_hold_the_descriptors_and_predictors_of_both_clouds(tmp_path):
    pair, store = clouds.pair(points=400, voxelised=False), tmp_path / "store"
    row = pcqa_dist.score(*pair, metrics="pointpca:radius=3,unit=1", store=store, maps=True)
    means = []
    for side, cloud in zip(("reference", "distorted"), pair, strict=True):
        mapped = pcqa_dist.open_maps(store, side=side).compute().sortby(["x", "y", "z"])
        found = np.column_stack([mapped[name] for name in DESCRIPTORS])
        np.testing.assert_allclose(found, list(descriptors(canonical(cloud), 3)), 1e-6, 1e-9)
        means.append(mapped["std_g_planarity"].mean().item())
    assert max(means) == pytest.approx(row["pointpca.std_g_planarity"].item(), rel=1e-5)
