"""The shipped models on synthetic clouds that they were not trained on."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import pcqa_dist
from pcqa_dist import Cloud
from pcqa_dist.metrics.registry import parse_metrics
from pcqa_dist.models import registry
from pcqa_dist.synthetic.surfaces import textured_surface

both_kinds = pytest.mark.parametrize("voxelised", [True, False])


def damaged(reference):
    xyz, rgb = reference.xyz, reference.rgb
    random = np.random.default_rng(0)
    yield "none", reference
    for spread in (1, 2, 4, 8, 16, 32, 64):
        noisy = (rgb + random.normal(0, spread, rgb.shape)).round().clip(0, 255)
        yield "colour", Cloud(xyz, noisy.astype(np.uint8))
    for spread in (0.02, 0.1, 0.25, 0.5, 1, 2, 4):
        yield "geometry", Cloud(xyz + random.normal(0, spread, xyz.shape), rgb)
    for step in (1.5, 2, 3, 4):
        yield "voxels", Cloud((xyz / step).round() * step, rgb)
    kept = xyz[:, 0] < np.median(xyz[:, 0])
    yield "half", Cloud(xyz[kept], rgb[kept])
    strays = random.uniform(xyz.min(axis=0), xyz.max(axis=0), xyz.shape)
    yield "outliers", Cloud(np.vstack([xyz, strays]), np.vstack([rgb, rgb]))


@functools.cache
def scored(voxelised, unit=1.0, shift=0.0):
    reference = textured_surface(3000, seed=11, voxelised=voxelised)
    ladders, clouds = zip(*damaged(reference), strict=True)
    moved = [Cloud(cloud.xyz * unit + shift, cloud.rgb) for cloud in clouds]
    result = pcqa_dist.score(moved[0], moved, model="general", workers=1)
    return result.to_dataframe().set_axis(ladders)


@both_kinds
def test_identical_clouds_are_near_the_top(voxelised):
    assert scored(voxelised).loc["none", "predicted_mos"] >= 4.8


@both_kinds
@pytest.mark.parametrize("ladder", ["colour", "geometry", "voxels"])
def test_more_damage_does_not_score_higher(voxelised, ladder):
    scores = scored(voxelised).loc[["none", ladder], "predicted_mos"].to_numpy()
    assert (scores - np.minimum.accumulate(scores)).max() <= 0.05
    assert scores[-1] <= scores[0] - 1


@both_kinds
@pytest.mark.parametrize("name", ["general", "basics"])
def test_missing_surface_and_outliers_cost_a_point(voxelised, name):
    table = scored(voxelised).loc[["none", "half", "outliers"]]
    whole, half, outliers = pcqa_dist.load_model(name).predict(table)
    assert half <= whole - 1
    assert outliers <= whole - 1


@both_kinds
def test_the_unit_hardly_matters(voxelised):
    moved = scored(voxelised, 0.0018, 512.3)["predicted_mos"]
    np.testing.assert_allclose(moved, scored(voxelised)["predicted_mos"], atol=0.1)


@pytest.mark.parametrize("name", ["general", "basics"])
def test_no_input_carries_the_unit(name):
    table, model = scored(True), pcqa_dist.load_model(name)
    lengths = table.filter(regex=r"\.g_(p[AB]2|vAB2|cB2)")
    np.testing.assert_allclose(
        model.predict(table.assign(**1024 * lengths)), model.predict(table), atol=1e-9
    )


@pytest.mark.parametrize("path", sorted(registry.SHIPPED.iterdir()), ids=lambda path: path.stem)
def test_shipped_models_are_small_and_say_where_they_come_from(path):
    model = pcqa_dist.load_model(path)
    assert path.stat().st_size < 2_000_000
    assert path.name == registry.file_name(model)
    assert model.training["credit"]
    assert model.contents
    assert all(figures["srocc"] > 0.8 for figures in model.validation)
    # Fails when a metric's version is raised and its models are not trained again.
    model.check_metrics(parse_metrics(model.metrics))


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("general", "pointpca_plus_reverse"),
        ("basics", "pointpca_plus_reverse"),
        ("frsvr-basics", "frsvr"),
    ],
)
def test_shipped_models_fit_their_training_table(real_data, name, metric):
    path = real_data / "features" / f"basics-train.{metric}.csv"
    result = pcqa_dist.predict(path, name).to_dataframe().dropna(subset="predicted_mos")
    assert len(result) == len(pd.read_csv(path).dropna())
    assert spearmanr(result["predicted_mos"], result["mos"])[0] > 0.88
