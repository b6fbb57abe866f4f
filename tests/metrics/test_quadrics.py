import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import qr

from pcqa_dist.metrics.shared.neighbourhoods import Lists
from pcqa_dist.metrics.shared.quadrics import fit_quadrics
from pcqa_dist.spatial.points import Points


def fit(anchor, xyz, **how):
    points = Points.from_rows(np.asarray(xyz, float), {})
    everything = Lists.of_rows(np.arange(len(points), dtype=np.int32)[None])
    quadrics = fit_quadrics(np.array([anchor], float), points, everything, **how)
    return quadrics.coefficients[:, 0], quadrics.axes[:, :, 0]


def basic_solution(local):
    x, y, z = local.T
    q, r, order = qr(np.column_stack([x * x, y * y, x * y, x, y, x**0]), pivoting=True)
    rank = np.count_nonzero(np.abs(np.diag(r)) > 1e-10 * abs(r[0, 0]))
    solution = np.zeros(6)
    solution[order[:rank]] = np.linalg.solve(r[:rank, :rank], (q.T @ z)[:rank])
    return solution


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([1.0, 0.002]))
def test_matches_a_pivoted_qr_for_any_number_of_points(seed, count, unit):
    random = np.random.default_rng(seed)
    xyz, anchor = random.normal(size=(count, 3)) * [3, 2, 0.5], random.normal(size=3)
    found, axes = fit(anchor * unit, xyz * unit, unit=unit)
    np.testing.assert_allclose(found, basic_solution((xyz - anchor) @ axes.T), 1e-6, 1e-9)


def test_two_rows_of_points_leave_a_term_unused():
    xyz = np.array([(x, y, 0.1 * x * x) for x in range(-4, 5) for y in (0, 3)])
    anchor = np.array([0.3, 1.1, 0.2])
    found, axes = fit(anchor, xyz)
    expected = basic_solution((xyz - anchor) @ axes.T)
    assert np.count_nonzero(expected) == 5
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_distant_anchor_keeps_the_quadric():
    x, y = np.mgrid[-3:4, -2:3].reshape(2, -1)
    found, _ = fit([3000, 0, 0], np.column_stack([x, y, 0.01 * x * x + 0.02 * y * y]))
    np.testing.assert_allclose(found, [0.01, 0.02, 0, 60, 0, 90_000], 1e-9, 1e-9)


@pytest.mark.parametrize("rows", [1, 5], ids=["line", "plane"])
def test_a_tilted_flat_patch_has_no_curvature_at_all(rows):
    xyz = [(x + y, 2 * x - y, x + 3 * y) for x in range(7) for y in range(rows)]
    assert not fit(xyz[3], xyz)[0][:5].any()


def test_coincident_points_can_count_singly():
    xyz = np.random.default_rng(0).normal(size=(12, 3))[[*range(12), 0, 0, 0, 5]]
    found, axes = fit([0, 0, 0], xyz, count_members=True)
    np.testing.assert_allclose(found, basic_solution(xyz @ axes.T), 1e-10)
    assert not np.allclose(found, fit([0, 0, 0], xyz)[0])


def test_no_neighbours_give_zeros():
    points = Points.from_rows(np.eye(3), {})
    lists = Lists(np.arange(3, dtype=np.int32), np.array([0, 0]), np.array([0, 3]))
    quadrics = fit_quadrics(np.zeros((2, 3)), points, lists)
    assert quadrics.support.tolist() == [0, 3]
    assert quadrics.coefficients.any(axis=0).tolist() == [False, True]
