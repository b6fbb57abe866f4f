import json

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.metrics.bitdance.ciede2000 import ciede2000
from tests.support import clouds
from tests.support.global_metric_oracles import geometry_labels


def bitdance(reference, distorted, **compute):
    result = pcqa_dist.score(reference, distorted, metrics="bitdance", workers=1, **compute)
    return {name.removeprefix("bitdance."): result[name].item() for name in result}


# The program rounds normals to 6 digits on the way, and on voxels its search breaks ties at will.
@pytest.mark.parametrize(("key", "tolerance"), [("bitdance_jit", 3e-4), ("bitdance", 3e-2)])
def test_matches_the_authors_program(golden, key, tolerance):
    folder = golden / "point-metrics"
    case = json.loads((folder / "golden.json").read_text())[key]
    ours, theirs = bitdance(folder / case["reference"], folder / case["distorted"]), case["values"]
    assert ours["reference_cell"] == pytest.approx(theirs["voxel_ref"], rel=1e-13)
    assert ours["distorted_cell"] == pytest.approx(theirs["voxel_dist"], rel=1e-13)
    assert ours["colour"] == pytest.approx(theirs["colour"], rel=1e-13)
    assert ours["geometry"] == pytest.approx(theirs["geometry"], rel=tolerance)
    assert ours["score"] == pytest.approx(theirs["BitDance"], rel=tolerance)


def test_geometry_matches_the_definition_with_repeats_and_strays():
    random = np.random.default_rng(0)
    pair = [
        clouds.joined(cloud, np.vstack([cloud.xyz[:200], random.normal(0, 90, (9, 3))]), random)
        for cloud in clouds.pair(points=1500, voxelised=False)
    ]
    (cell, a), (_, b) = (geometry_labels(cloud.xyz) for cloud in pair)
    expected = jensenshannon(*(np.bincount(labels, minlength=2**16) for labels in (a, b)))
    ours = bitdance(*pair)
    assert ours["reference_cell"] == pytest.approx(cell, rel=1e-13)
    assert ours["geometry"] == pytest.approx(expected, rel=1e-12)


def test_a_difference_of_lightness_around_mid_grey_is_itself():
    assert ciede2000(np.array([45.0, 0, 0]), np.array([55.0, 0, 0])) == pytest.approx(10)


def test_cells_of_scaled_voxels_keep_their_ties_in_any_chunks():
    pair = clouds.pair("metres")
    assert bitdance(*pair, chunk_points=211)["colour"] == bitdance(*pair)["colour"]


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_is_symmetric_and_zero_only_for_equal_clouds(shape):
    a, b = clouds.pair(shape, points=1500)
    assert 0 < bitdance(a, b)["score"] == bitdance(b, a)["score"] <= np.log(2) ** 0.5
    assert bitdance(a, a)["score"] == 0


@pytest.mark.parametrize(
    ("rows", "message"), [(np.arange(15), "at least 16"), (np.arange(900) % 100, "duplicates")]
)
def test_refuses_a_cloud_without_a_scale(rows, message):
    reference, _ = clouds.pair()
    with pytest.raises(InputError, match=message):
        bitdance(reference, clouds.rows(reference, rows))


def test_needs_colour():
    reference, _ = clouds.pair()
    with pytest.raises(InputError, match="no colour"):
        bitdance(reference, Cloud(reference.xyz))
