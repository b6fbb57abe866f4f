"""What PCQM, PointSSIM, plane-to-plane and PointPCA must all do."""

import numpy as np
import pytest

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.metrics.registry import parse_metric
from pcqa_dist.metrics.shared import radii
from tests.support import clouds
from tests.support.point_metrics import golden_case, measure

# The default radii are shares of the box, and would hold no neighbours in clouds this small.
METRICS = [
    "pcqm:radius={radius}",
    "pointpca:radius={radius}",
    "plane2plane",
    "pointssim",
    "pointssim:attribute=curvature,radius={radius},as=curvature",
]


def losses(reference, distorted, metrics):
    """Each value's distance from its best, by column."""
    row = pcqa_dist.score(reference, distorted, metrics=metrics)
    return {
        f"{metric.label}.{value.name}": 1 - found if value.direction == "higher" else found
        for metric in map(parse_metric, metrics)
        for value in metric.values
        for found in [row[f"{metric.label}.{value.name}"].values]
    }


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_awkward_pairs_get_values_in_range(shape):
    radius = 3 * (0.0018 if shape == "metres" else 1)
    metrics = [metric.format(radius=radius) for metric in METRICS]
    for column, loss in losses(*clouds.pair(shape, points=800), metrics).items():
        assert 0 <= loss <= 2, column


def test_identical_clouds_get_the_best_values():
    reference = golden_case("pcqm")[0]
    metrics = [metric.format(radius=3) for metric in METRICS]
    for column, loss in losses(reference, clouds.shuffled(reference), metrics).items():
        assert loss == 0, column


def test_noise_worsens_a_real_cloud_that_is_not_in_voxels(real_data):
    whole = pcqa_dist.read_cloud(real_data / "clouds/Guanyin.ply")
    reference = clouds.rows(whole, whole.xyz[:, 0] > np.quantile(whole.xyz[:, 0], 0.9))
    ladder = [clouds.noisy(reference, 0, 0.0004 * level, 2 * level) for level in (1, 3, 9)]
    found = losses(reference, ladder, ["pcqm", "pointssim", "plane2plane", "pointpca"])
    # PointPCA has no score of its own, and single predictors saturate.
    found["pointpca"] = np.mean([found[c] for c in found if c.startswith("pointpca.")], axis=0)
    for column in "pcqm.score", "pointssim.score", "plane2plane.score", "pointpca":
        assert 0 < found[column][0] < found[column][1] < found[column][2] < 1, column


@pytest.mark.parametrize("metric", ["pcqm", "pointssim", "pointpca"])
def test_a_cloud_without_colour_is_refused(metric):
    reference, distorted = clouds.pair()
    with pytest.raises(InputError, match="bare: has no colour"):
        measure(reference, Cloud(distorted.xyz, name="bare"), metric)


@pytest.mark.parametrize("metric", ["pointssim", "plane2plane", "pointpca"])
def test_too_few_points_are_refused(metric):
    reference, distorted = clouds.pair()
    with pytest.raises(InputError, match="distinct points"):
        measure(reference, clouds.rows(distorted, slice(5)), metric)


@pytest.mark.parametrize("metric", ["pcqm:k=20", "pointssim:attribute=normal", "pointpca:k=9"])
def test_a_stray_point_that_blows_up_the_radius_is_refused(metric, monkeypatch):
    monkeypatch.setattr(radii, "MAX_BALL_POINTS", 1000)
    reference, distorted = clouds.pair()
    reference = clouds.joined(reference, [[1e6, 0, 0]], np.random.default_rng(0))
    with pytest.raises(InputError, match=r"stray points .* smaller \w+:radius"):
        measure(reference, distorted, metric)
    assert measure(reference, distorted, f"{metric},radius=3")["radius"] == 3


def test_a_cloud_whose_distances_underflow_is_refused():
    with pytest.raises(InputError, match="too close to measure"):
        measure(*(clouds.moved(cloud, 1e-200) for cloud in clouds.pair(points=300)), "pointpca")
