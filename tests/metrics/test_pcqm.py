import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from pcqa_dist import Cloud, read_cloud
from pcqa_dist.metrics.pcqm.attributes import _table, uniform_lightness
from tests.support import clouds
from tests.support.point_metrics import canonical, golden_case, measure

FEATURES = ["f1", "f2", "f3", "f4", "f5", "f6"]


def quadric(anchor, xyz):
    axes = np.linalg.eigh(np.cov(xyz.T))[1][:, ::-1]
    x, y, z = ((xyz - anchor) @ axes).T
    a, b, c, d, e, f = np.linalg.lstsq(np.array([x * x, y * y, x * y, x, y, x**0]).T, z, None)[0]
    curvature = abs((1 + d * d) * b + (1 + e * e) * a - c * d * e) / (1 + d * d + e * e) ** 1.5
    return curvature, anchor + f * axes[:, 2]


def moments(weights, x, y):
    """The mean and deviation of x, and its covariance with y, in each row of weights."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    dx, dy = (values - (weights @ values)[:, None] for values in (x, y))
    return weights @ x, np.sqrt((weights * dx * dx).sum(axis=1)), (weights * dx * dy).sum(axis=1)


def oracle(a, b, scale, radius):
    """Point by point, with coincident ones kept apart. Every fit must have full rank."""
    own, across = cdist(a.xyz, a.xyz), cdist(a.xyz, b.xyz)
    nearest = across.argsort(axis=1, kind="stable")[:, :20]
    ka, kb = (
        scale
        * np.array([quadric(p, xyz[row < radius])[0] for p, row in zip(a.xyz, d, strict=True)])
        for xyz, d in ((a.xyz, own), (b.xyz, across))
    )
    q = np.array([quadric(p, b.xyz[rows])[1] for p, rows in zip(a.xyz, nearest, strict=True)])
    overshoots = np.linalg.norm(q - a.xyz, axis=1) > across.min(axis=1)
    q[overshoots] = b.xyz[nearest[overshoots, 0]]
    la, lb = uniform_lightness(a.rgb), uniform_lightness(b.rgb)[nearest[:, 0]]
    inside = own < 2 * radius
    w, v = (inside * np.exp(-(d**2) / (2 * radius**2)) for d in (own, cdist(q, q)))

    (ma, sa, sab), (mb, sb, _) = moments(w, ka, kb), moments(v, kb, ka)
    f1, f2 = abs(ma - mb) / (np.maximum(ma, mb) + 1), abs(sa - sb) / (np.maximum(sa, sb) + 1)
    f3 = np.minimum(1, abs(sa * sb - sab) / (sa * sb + 1))
    (ma, sa, _), (mb, sb, _) = moments(w, la, lb), moments(v, lb, la)
    f4, f5 = 1 - 1 / (1 + 0.002 * (ma - mb) ** 2), 1 - (2 * sa * sb + 0.1) / (sa**2 + sb**2 + 0.1)
    (_, sa, sab), (_, sb, _) = moments(inside, la, lb), moments(inside, lb, la)
    return np.mean([f1, f2, f3, f4, f5, 1 - (sab + 0.1) / (sa * sb + 0.1)], axis=1)


def test_matches_the_authors_program_without_ties():
    *pair, expected = golden_case("pcqm_jit")
    found = measure(*pair, "pcqm")
    for name in FEATURES:
        assert found[name] == pytest.approx(expected[name], rel=1e-11, abs=0), name
    assert found["score"] == pytest.approx(expected["PCQM"], rel=1e-11, abs=0)
    assert found["one_minus"] == 1 - found["score"]


def test_ties_and_coincident_points_match_the_definition():
    a, b = clouds.pair(points=500)
    a = clouds.joined(a, a.xyz[::3], np.random.default_rng(0))
    found = measure(a, b, "pcqm:scale=100,radius=4")
    expected = oracle(canonical(a), canonical(b), 100, 4)
    np.testing.assert_allclose([found[name] for name in FEATURES], expected, 1e-9)


def test_the_lightness_table_has_the_published_entries():
    assert _table()[[0, 25_000, 50_000, 100_000]].tolist() == [0, 16.1214, 37.5766, 75.1532]


def test_the_scale_follows_the_origin_only_while_that_is_near():
    a, b = clouds.pair()
    side = np.ptp(a.xyz, axis=0).max()
    near, far, farther = (
        measure(*(clouds.moved(c, offset=at - a.xyz.min(axis=0)) for c in (a, b)), "pcqm")
        for at in (10, side, 5_000_000)
    )
    assert (near["scale"], far["scale"], farther["scale"]) == (side + 20, side, side)
    assert near["radius"] == 0.004 * near["scale"]
    assert farther["score"] == pytest.approx(far["score"], rel=1e-9)


def test_clouds_smaller_than_k_use_all_their_points():
    a, b = (Cloud(np.eye(3)[:count], np.full((count, 3), 50 * count)) for count in (1, 3))
    gap = np.diff(uniform_lightness(np.array([a.rgb[0], b.rgb[0]]))).item()
    for pair in (a, b), (b, a):
        assert measure(*pair, "pcqm")["f4"] == pytest.approx(1 - 1 / (1 + 0.002 * gap**2))


def real_pair(real_data, name):
    expected = json.loads((real_data / "clouds/expected.json").read_text())[name]
    files = (real_data / f"clouds/{stem}.zip" for stem in (expected["reference"], name))
    return *map(read_cloud, files), expected["pcqm"]


@pytest.mark.parametrize("name", ["phil_N_34", "phil_V_21"])
def test_real_pairs_are_within_a_percent_of_the_program(real_data, name):
    *pair, expected = real_pair(real_data, name)
    assert measure(*pair, "pcqm")["score"] == pytest.approx(expected["PCQM"], rel=0.01)


def test_on_a_coarser_grid_the_order_of_ties_decides_the_rest(real_data):
    *pair, expected = real_pair(real_data, "phil_G_03")
    ours = measure(*pair, "pcqm")
    # Mirroring changes nothing but which of several equally near points lends its colour.
    mirrored = measure(*(clouds.moved(c, -1) for c in pair), f"pcqm:scale={ours['scale']}")
    for name in ("f1", "f2", "f3"):
        assert ours[name] == pytest.approx(expected[name], rel=0.01)
    assert abs(mirrored["score"] - expected["PCQM"]) < abs(mirrored["score"] - ours["score"])
