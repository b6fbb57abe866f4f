import json

import numpy as np
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.cli import main
from pcqa_dist.metrics.pcm_rr.values import NAMES
from tests.support import clouds
from tests.support.global_metric_oracles import canonical, pcm_rr_features


def values_of(result):
    return {name.removeprefix("pcm_rr."): result[name].item() for name in result if "." in name}


def pcm_rr(reference, distorted, options=""):
    return values_of(pcqa_dist.score(reference, distorted, metrics=f"pcm_rr:{options}", workers=1))


def golden_case(golden, key):
    folder = golden / "point-metrics"
    case = json.loads((folder / "golden.json").read_text())[key]
    pair = [pcqa_dist.read_cloud(folder / case[role]) for role in ("reference", "distorted")]
    return pair, case["values"]


def assert_differences(ours, a, b):
    """Features are float32, so a difference is good to a unit in the last place of each."""
    errors = np.abs([ours[name] for name in NAMES] - np.abs(a - b))
    np.testing.assert_array_less(errors, 2.0**-23 * np.maximum(a, b) + 1e-15)


def test_matches_the_authors_program_without_ties(golden):
    pair, theirs = golden_case(golden, "pcm_rr_jit")
    ours = pcm_rr(*pair)
    assert ours["score"] == pytest.approx(theirs["PCM_RR"], rel=6e-7)
    np.testing.assert_allclose([ours[n] for n in NAMES], theirs["feature_differences"], 6e-7)


def test_on_voxels_only_the_order_of_ties_parts_it_from_the_program(golden):
    pair, theirs = golden_case(golden, "pcm_rr")
    a, b = (pcm_rr_features(cloud.xyz, cloud.rgb, cloud.normals) for cloud in pair)
    # The program ran on float32, whose sums cost it these digits.
    np.testing.assert_allclose(np.abs(a - b), theirs["feature_differences"], 3e-4, 2e-5)
    orders = [np.lexsort(np.column_stack([c.xyz, c.rgb, c.normals]).T[::-1]) for c in pair]
    a, b = (
        pcm_rr_features(cloud.xyz[order], cloud.rgb[order], cloud.normals[order])
        for cloud, order in zip(pair, orders, strict=True)
    )
    assert_differences(pcm_rr(*pair), a, b)


def test_estimated_normals_and_repeated_points_match_the_definition():
    random = np.random.default_rng(0)
    pair = [
        clouds.moved(clouds.joined(cloud, cloud.xyz[:300], random), offset=100)
        for cloud in clouds.pair(points=1500, voxelised=False)
    ]
    a, b = (pcm_rr_features(c.xyz[canonical(c)], c.rgb[canonical(c)]) for c in pair)
    ours = pcm_rr(*pair, "unit=1")
    assert (ours["normals"], ours["origin"]) == ("estimated", "zero")
    assert_differences(ours, a, b)


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_is_zero_only_for_equal_clouds(shape):
    a, b = clouds.pair(shape, points=1500)
    assert 0 < pcm_rr(a, b)["score"] < np.inf
    assert pcm_rr(a, a)["score"] == 0


@pytest.mark.parametrize(("scale", "offset"), [(1, 5_000_000), (1, -900), (2**-9, -0.5)])
def test_a_cloud_off_the_grid_is_measured_from_its_box(scale, offset):
    pair = clouds.pair()
    ours = pcm_rr(*(clouds.moved(cloud, scale, offset) for cloud in pair))
    assert ours == pytest.approx(pcm_rr(*pair, "origin=box") | {"unit": scale, "origin": "box"})


def test_normals_come_from_the_files_only_if_both_have_them(golden):
    (a, b), _ = golden_case(golden, "pcm_rr")
    bare = Cloud(b.xyz, b.rgb)
    assert pcm_rr(a, bare) == pcm_rr(a, b, "normals=estimated")
    with pytest.raises(InputError, match="has no normals"):
        pcm_rr(a, bare, "normals=file")


def test_saved_features_stand_in_for_the_reference(golden, tmp_path):
    (a, b), _ = golden_case(golden, "pcm_rr")
    bare, file = Cloud(b.xyz, b.rgb), tmp_path / "features.json"
    for reference, distorted in ((a, b), (a, bare), clouds.pair("metres")):
        pcqa_dist.save_pcm_rr(reference, file, workers=1)
        result = pcqa_dist.score_pcm_rr(file, distorted, workers=1)
        assert values_of(result) == pcm_rr(reference, distorted)
        assert result["reference"].item() == str(file)
    pcqa_dist.save_pcm_rr(a, file, normals="file", workers=1)
    with pytest.raises(InputError, match="has no normals"):
        pcqa_dist.score_pcm_rr(file, bare)


def test_the_command_saves_and_scores_and_a_store_notices_new_features(tmp_path):
    a, b, file, store = (str(tmp_path / name) for name in ("a.ply", "b.ply", "f.json", "store"))
    for path, cloud in zip((a, b), clouds.pair(), strict=True):
        pcqa_dist.write_ply(path, cloud)
    for reference in (a, b):
        assert CliRunner().invoke(main, ["pcm-rr", "save", reference, file]).exit_code == 0
        words = ["pcm-rr", "score", file, b, "--store", store, "--format", "json"]
        (row,) = json.loads(CliRunner().invoke(main, words).stdout)
        assert row["pcm_rr.score"] == pcm_rr(reference, b)["score"]


def test_saving_replaces_no_other_file(tmp_path):
    file = tmp_path / "cloud.ply"
    file.write_bytes(b"ply\n\xff")
    with pytest.raises(InputError, match="choose another name"):
        pcqa_dist.save_pcm_rr(clouds.pair()[0], file)
    assert file.read_bytes() == b"ply\n\xff"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "not a file of PCM_RR features"),
        ({"version": 2}, "another version"),
        ({"metric_version": 0}, "another version"),
        ({"unit": 0}, "damaged"),
        ({"corner": [0, 0, "0"]}, "damaged"),
        ({"features": {"estimated": [0] * 20}}, "damaged"),
        ({"features": {"estimated": [np.nan] * 21}}, "damaged"),
    ],
)
def test_refuses_unusable_features(tmp_path, change, message):
    sound = {"format": "pcqa_dist.pcm_rr", "version": 1, "metric_version": 1, "unit": 1}
    sound |= {"corner": [0, 0, 0], "features": {"estimated": [0] * 21}}
    (tmp_path / "f.json").write_text(json.dumps(sound | change))
    with pytest.raises(InputError, match=rf"f\.json.*{message}"):
        pcqa_dist.score_pcm_rr(tmp_path / "f.json", clouds.pair()[1])
