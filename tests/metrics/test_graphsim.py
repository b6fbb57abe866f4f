import json
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.stats import chisquare

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.api.scoring import Request, score_rows
from pcqa_dist.io.keypoints import MAX_KEYPOINTS, Keypoints
from pcqa_dist.metrics.base import Metric
from pcqa_dist.metrics.graphsim import GraphSim
from pcqa_dist.metrics.graphsim.drawing import draw_keypoints
from pcqa_dist.metrics.graphsim.saliency import with_saliency
from pcqa_dist.metrics.registry import parse_metric
from tests.support import clouds
from tests.support.global_metric_oracles import canonical, keypoint_score, saliency


def graphsim(reference, distorted, options="", **others):
    result = pcqa_dist.score(reference, distorted, metrics=f"graphsim:{options}", **others)
    return {name.removeprefix("graphsim."): result[name].item() for name in result}


def each_score(keypoints, reference, distorted, radius):
    metrics = [
        GraphSim(alias=f"k{n}", radius=radius, keypoints=Keypoints("", (tuple(row),)))
        for n, row in enumerate(np.asarray(keypoints).tolist())
    ]
    result = pcqa_dist.score(reference, distorted, metrics=metrics, workers=1)
    return [result[f"{metric.label}.score"].item() for metric in metrics]


def saliency_map(cloud, folder):
    graphsim(cloud, cloud, "count=1", store=folder / "store", maps=True, workers=1)
    return pcqa_dist.open_maps(folder / "store").to_dataframe().sort_values(["x", "y", "z"])


@dataclass(frozen=True)
class Draw(Metric):
    name, values = "draw", ()

    async def measure(self, cloud, _):
        return {"rows": await draw_keypoints(await with_saliency(cloud), 20_000, 0, np.inf)}


@pytest.fixture(scope="module")
def case(golden):
    folder = golden / "point-metrics"
    case = json.loads((folder / "golden.json").read_text())["graphsim"]
    return folder / case["reference"], folder / case["distorted"], case["values"]


def test_matches_the_authors_program_with_its_keypoints(case, tmp_path):
    *pair, theirs = case
    np.savetxt(tmp_path / "keypoints.txt", theirs["keypoints_xyzrgb"], "%g")
    ours = graphsim(*pair, f"keypoints={tmp_path / 'keypoints.txt'}")
    assert ours["score"] == pytest.approx(theirs["GraphSIM"], abs=1e-7)
    assert (ours["radius"], ours["keypoints"]) == (theirs["radius"], f"{tmp_path}/keypoints.txt")
    scores = each_score(theirs["keypoints_xyzrgb"], *pair, theirs["radius"])
    np.testing.assert_allclose(scores, theirs["per_keypoint"], rtol=0, atol=4e-6)


def test_only_the_order_of_ties_parts_the_saliency_from_the_program(case, tmp_path):
    reference, _, theirs = case
    xyz = pcqa_dist.read_cloud(reference).xyz
    by_height, ours = (saliency(xyz[np.lexsort(xyz.T[keys])]) for keys in ([1, 0, 2], [2, 1, 0]))
    assert by_height.sum() == pytest.approx(theirs["saliency_sum"], rel=5e-5)
    np.testing.assert_allclose(saliency_map(reference, tmp_path)["saliency"], ours, 2e-7)  # float32


def test_saliency_matches_the_definition_with_repeats_and_a_stray(tmp_path):
    cloud = clouds.joined(clouds.pair(points=1500)[1], [[900, 0, 9]], np.random.default_rng(0))
    xyz = cloud.xyz[canonical(cloud)]
    expected = saliency(xyz)[np.unique(xyz, axis=0, return_index=True)[1]]
    np.testing.assert_allclose(saliency_map(cloud, tmp_path)["saliency"], expected, 2e-7)  # float32


@pytest.mark.parametrize("radius", [1, 2.5, 9])
def test_scores_match_the_definition_with_repeats_and_a_hole(radius):
    pair = clouds.SHAPES["hole"](*clouds.pair("duplicates"), np.random.default_rng(0))
    pair = [clouds.rows(cloud, np.r_[: len(cloud), :500]) for cloud in pair]
    keypoints = np.column_stack([pair[0].xyz, pair[0].rgb])[::300]
    keypoints[::4, :3] += 0.25  # a listed keypoint need not be a point of either cloud
    expected = [keypoint_score(keypoint, *pair, radius) for keypoint in keypoints]
    np.testing.assert_allclose(each_score(keypoints, *pair, radius), expected, 1e-10)


def test_points_are_drawn_in_proportion_to_their_saliency():
    cloud = clouds.pair(points=300)[1]
    rows = np.column_stack([cloud.xyz, cloud.rgb])[canonical(cloud)]
    (result,) = score_rows(cloud, cloud, Request.of(Draw(), None), workers=1)
    drawn = np.array(result["draw.rows"])
    counts = (rows[:, None] == drawn).all(axis=2).sum(axis=1)
    weights = saliency(rows[:, :3])
    assert chisquare(counts, 20_000 * weights / weights.sum()).pvalue > 0.01


def test_the_seed_alone_chooses_the_draw():
    pair = clouds.pair()
    assert graphsim(*pair) == graphsim(*pair, "seed=0", chunk_points=500)
    assert graphsim(*pair)["score"] != graphsim(*pair, "seed=1")["score"]


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_is_one_only_for_equal_clouds(shape):
    a, b = clouds.pair(shape, points=1500)
    assert 0 <= graphsim(a, b, "count=8", workers=1)["score"] < 1
    # By the definition, coincident points all pair with the first, and strays can lack a graph.
    if shape not in ("duplicates", "far outliers"):
        assert graphsim(a, a, "count=8", workers=1)["score"] == pytest.approx(1)


def test_a_point_with_an_empty_ball_is_not_drawn():
    cloud = clouds.joined(clouds.pair()[0], [[0, 0, -1e5]], np.random.default_rng(0))
    assert graphsim(cloud, cloud, "count=8")["score"] == pytest.approx(1)


def test_stored_results_follow_the_content_of_the_keypoint_file(tmp_path):
    file, shown = tmp_path / "keypoints.txt", set()
    for line in ("1 2 3 40 50 60", "1 2 3 40 50 61"):
        file.write_text(line)
        shown.add(repr(parse_metric(f"graphsim:keypoints={file}")))
    assert len(shown) == 2


def test_refuses_unusable_keypoints(tmp_path):
    (tmp_path / "bare.txt").write_text("1 2 3\n")
    (tmp_path / "sound.txt").write_text("1 2 3 40 50 60\n")
    pcqa_dist.write_ply(tmp_path / "all.ply", Cloud(np.zeros((MAX_KEYPOINTS + 1, 3))))
    for option, message in {
        "bare.txt": "no colour",
        "all.ply": "limit",
        "none.txt": "no such file",
        "sound.txt,seed=0": "only a draw",
    }.items():
        with pytest.raises(InputError, match=message):
            parse_metric(f"graphsim:keypoints={tmp_path}/{option}")
