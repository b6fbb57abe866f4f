import numpy as np
import pytest

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.metrics.pointssim.features import _quantiles
from tests.support import clouds
from tests.support.point_metrics import golden_case, measure

ATTRIBUTES = {"colour": "color", "geometry": "geom", "normal": "norm", "curvature": "curv"}
ESTIMATORS = {
    "var": "VAR", "std": "STD", "mean": "Mean", "mean_ad": "MeanAD", "median_ad": "MedianAD",
    "cov": "COV", "qcd": "QCD",
}  # fmt: skip
POOLINGS = {"mean": "Mean", "mse": "MSE", "rmse": "RMSE"}


def sweep(reference, distorted, attribute, poolings=("mean",)):
    metrics = [
        f"pointssim:attribute={attribute},estimator={estimator},pooling={pooling},"
        f"as={estimator}-{pooling}"
        for estimator in ESTIMATORS
        for pooling in poolings
    ]
    return pcqa_dist.score(reference, distorted, metrics=metrics)


@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_matches_the_authors_program(attribute):
    *pair, expected = golden_case("pointssim")
    row = sweep(*pair, attribute, POOLINGS)
    for estimator in ESTIMATORS:
        for pooling in POOLINGS:
            for value, direction in {"ab": "AB", "ba": "BA", "score": "Sym"}.items():
                key = f"{ATTRIBUTES[attribute]}{direction}.{ESTIMATORS[estimator]}"
                authors = pytest.approx(expected[f"{key}.{POOLINGS[pooling]}"], rel=1e-13, abs=0)
                assert row[f"{estimator}-{pooling}.{value}"].item() == authors, key
    if attribute in ("normal", "curvature"):
        assert row["var-mean.radius"].item() == expected["fit_radius"]


@pytest.mark.parametrize("attribute", ["normal", "curvature"])
def test_two_tilted_planes_are_alike_despite_round_off(attribute):
    x, y = np.mgrid[:25, :25].reshape(2, -1)
    planes = (Cloud(np.column_stack([x + y, x - y, x + slope * y])) for slope in (2, 3))
    metric = f"pointssim:attribute={attribute},estimator=std,radius=9"
    assert measure(*planes, metric)["score"] == 1


@pytest.mark.parametrize("options", ["attribute=curvature,fit_k=20", "attribute=normal,radius={}"])
def test_the_unit_of_the_coordinates_does_not_matter(options):
    pair, found = clouds.pair(voxelised=False), []
    for unit in 1, 2**-9:
        metric = f"pointssim:unit={unit},{options.format(3 * unit)}"
        found.append(measure(*(clouds.moved(cloud, unit) for cloud in pair), metric)["score"])
    assert 0 < found[0] < 0.9
    assert found[1] == pytest.approx(found[0], rel=1e-12)


def test_points_alone_in_their_ball_are_skipped():
    a, b = clouds.pair()
    strays = np.arange(1, 21)[:, None] * [100, 0, 0] + 1000
    metric = "pointssim:attribute=curvature,radius=3"
    with_strays = measure(a, clouds.joined(b, strays, np.random.default_rng(0)), metric)
    assert with_strays["ba"] == pytest.approx(measure(a, b, metric)["ba"], rel=1e-12)
    assert np.isnan(measure(a, b, "pointssim:attribute=curvature,radius=0.5")["score"])


def test_quartiles_ignore_missing_samples():
    samples = np.random.default_rng(0).normal(size=(12, 12))
    samples[np.triu_indices(12, 1)] = np.nan
    expected = np.nanquantile(samples, [0.25, 0.75], axis=1, method="hazen")
    np.testing.assert_allclose(_quantiles(samples, 0.25, 0.75), expected)


def test_requantising_is_the_same_as_giving_coarser_clouds():
    a, _, _ = golden_case("pointssim")
    b = Cloud(a.xyz, clouds.noisy(a).rgb)
    found = measure(a, b, "pointssim:depth=8")
    coarser = (Cloud(np.floor(cloud.xyz * 255 / 511 + 0.5), cloud.rgb) for cloud in (a, b))
    assert found["source_depth"] == 9
    assert found["score"] == pytest.approx(measure(*coarser, "pointssim")["score"], rel=1e-12)


@pytest.mark.parametrize(
    "options", ["radius=3", "attribute=normal,radius=3,fit_k=12", "source_depth=10"]
)
def test_options_that_would_do_nothing_are_refused(options):
    with pytest.raises(InputError, match="pointssim: "):
        measure(*clouds.pair(), f"pointssim:{options}")
