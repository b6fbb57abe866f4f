import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcqa_dist
from pcqa_dist.engine.held import HeldCloud
from pcqa_dist.metrics.pointpca_plus.pooling import point_predictors
from pcqa_dist.metrics.pointpca_plus.values import NAMES
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Points
from tests.spatial.test_search import Blocks
from tests.support import clouds
from tests.support import pointpca_plus_oracle as oracle

DIRECTIONS = ["pointpca_plus", "pointpca_plus_reverse"]
# The definition's own tolerance: the oracle takes another route through the arithmetic.
TOLERANCE = {"rtol": 1e-9, "atol": 1e-9}


def features(result, label="pointpca_plus", suffix=""):
    return np.array([result[f"{label}.{name}{suffix}"].item() for name in NAMES])


@pytest.mark.parametrize("k", [9, 81])
@pytest.mark.parametrize("names", ["ref dist", "ref_jit dist_jit"])
def test_golden_values(golden, names, k):
    expected = json.loads((golden / "pointpca_plus/golden.json").read_text())[f"{names} k={k}"]
    files = [golden / f"point-metrics/{name}.ply" for name in names.split()]
    result = pcqa_dist.score(*files, metrics=f"pointpca_plus:k={k}")
    np.testing.assert_allclose(features(result), [expected[name] for name in NAMES], **TOLERANCE)
    assert result["pointpca_plus.k"].item() == k


@pytest.mark.parametrize("voxelised", [True, False])
@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_matches_the_oracle_in_both_directions(shape, voxelised):
    a, b = clouds.pair(shape, points=900, voxelised=voxelised)
    if shape == "far outliers":
        # An outlier at distance D leaves its two minor axes uncertain by 1e-16·D² in any float64
        # arithmetic, the oracle's too. Within 1e-9, only nearer ones have a right answer.
        ordinary = clouds.pair(points=900, voxelised=voxelised)
        a, b = clouds.with_outliers(*ordinary, np.random.default_rng(0), furthest=1e4)
    result = pcqa_dist.score(a, b, metrics=DIRECTIONS)
    for label, (p, q) in zip(DIRECTIONS, [(a, b), (b, a)], strict=True):
        expected = oracle.features(p.xyz, p.rgb, q.xyz, q.rgb)
        np.testing.assert_allclose(features(result, label), expected, **TOLERANCE)


@pytest.mark.parametrize("k", [2, 3, 7, 27])
@pytest.mark.parametrize("sides", [(6, 6, 6), (14, 14, 1), (1, 150, 1)])
def test_equal_eigenvalues_follow_the_axis_rules(sides, k):
    xyz = np.argwhere(np.ones(sides)).astype(float)
    rgb = np.random.default_rng(0).integers(0, 256, (2, *xyz.shape), dtype=np.uint8)
    pair = pcqa_dist.Cloud(xyz, rgb[0]), pcqa_dist.Cloud(xyz + np.eye(3)[1], rgb[1])
    expected = oracle.features(xyz, rgb[0], pair[1].xyz, rgb[1], k)
    result = pcqa_dist.score(*pair, metrics=f"pointpca_plus:k={k}")
    np.testing.assert_allclose(features(result), expected, **TOLERANCE)


def predictors_by_position(reference, distorted, chunk, block, budget):
    a, b = (Points.from_rows(cloud.xyz, {"rgb": cloud.rgb}) for cloud in (reference, distorted))
    sources = [Blocks(points, block) if block else HeldCloud(points) for points in (a, b)]
    parts = [a.slice(start, min(start + chunk, len(a))) for start in range(0, len(a), chunk)]
    values = [point_predictors(p, *(Halo(s, p, budget) for s in sources), 81) for p in parts]
    return np.hstack([part["predictors"] for part in values])[:, np.lexsort(a.xyz.T)]


@pytest.mark.parametrize("shape", clouds.SHAPES)
@settings(max_examples=3)
@given(st.integers(0, 3), st.booleans(), st.integers(40, 2000), st.integers(400, 4000))
def test_chunks_halos_and_row_order_change_no_bit(shape, seed, voxelised, chunk, budget):
    pair = clouds.pair(shape, seed, voxelised=voxelised)
    shuffled = [clouds.shuffled(cloud, seed) for cloud in pair]
    np.testing.assert_array_equal(
        predictors_by_position(*shuffled, chunk, 300, budget),
        predictors_by_position(*pair, 10**6, None, 10**6),
    )
    whole = pcqa_dist.score(*pair, metrics="pointpca_plus", workers=1)
    chunked = pcqa_dist.score(*shuffled, metrics="pointpca_plus", workers=2, chunk_points=chunk)
    np.testing.assert_allclose(features(chunked), features(whole), rtol=1e-15, atol=0)


def test_the_callers_arrays_are_not_changed():
    cloud = clouds.shuffled(clouds.surface(900))
    xyz, rgb = cloud.xyz.copy(), cloud.rgb / 255
    before = xyz.copy(), rgb.copy()
    pcqa_dist.score(pcqa_dist.Cloud(xyz, rgb), cloud, metrics="pointpca_plus")
    np.testing.assert_array_equal((xyz, rgb), before)
    assert xyz.flags.writeable


def test_a_sample_ignores_order_and_chunks_and_a_full_one_is_exact():
    pair = clouds.pair(points=20_000)
    metrics = [
        "pointpca_plus",
        "pointpca_plus:sample=500,as=s",
        "pointpca_plus:sample=99999,as=all_",
    ]
    result = pcqa_dist.score(*pair, metrics=metrics)
    again = pcqa_dist.score(*map(clouds.shuffled, pair), metrics=metrics[1], chunk_points=333)
    np.testing.assert_allclose(features(again, "s"), features(result, "s"), rtol=1e-15)
    np.testing.assert_array_equal(features(result, "all_"), features(result))
    assert not features(result, "all_", "_se").any()


def test_a_samples_intervals_cover_the_full_values():
    sweep = [f"pointpca_plus:sample=1000,seed={seed},as=s{seed}" for seed in range(40)]
    result = pcqa_dist.score(*clouds.pair(points=20_000), metrics=["pointpca_plus", *sweep])
    covered = [
        np.abs(features(result, label) - features(result)) <= 1.96 * features(result, label, "_se")
        for label in (f"s{seed}" for seed in range(40))
    ]
    # 1600 trials, though correlated within a seed: three standard deviations are about 0.03.
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("on_cluster", [False, True])
def test_real_pairs_from_the_files_as_their_tools_wrote_them(
    real_data, tmp_path, request, on_cluster
):
    expected = json.loads((real_data / "clouds/expected.json").read_text())
    files = {file.stem: file for file in (real_data / "clouds").iterdir()}
    lines = [f"{files[pair['reference']]},{files[name]}" for name, pair in expected.items()]
    (tmp_path / "pairs.csv").write_text("\n".join(["reference,distorted", *lines]))
    client = request.getfixturevalue("cluster") if on_cluster else None
    result = pcqa_dist.run(
        tmp_path / "pairs.csv", tmp_path / "s", metrics=DIRECTIONS, client=client
    )
    for name, pair in expected.items():
        for label in DIRECTIONS:
            found = features(result.sel(stimulus=name), label)
            np.testing.assert_allclose(found, [pair[label][n] for n in NAMES], rtol=0, atol=1e-9)
