import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from pcqa_dist.errors import InputError
from pcqa_dist.models.features import complete_rows, feature_columns
from pcqa_dist.models.inputs import Input
from pcqa_dist.models.learners import fit_trees
from pcqa_dist.models.recipes import make_recipe
from pcqa_dist.models.regressors import Blend
from scripts.monotone import fit_monotone_network
from tests.support.rated_tables import rated_table


def own_features(rows, seed):
    """A PSNR, a tiny error, a constant and five columns of noise."""
    random = np.random.default_rng(seed)
    quality = random.uniform(0, 1, rows)
    noise = {f"noise{number}": random.normal(size=rows) for number in range(5)}
    columns = {"psnr": 30 + 40 * quality, "error": 10 ** (-4 - 5 * quality), "constant": 0.1}
    return pd.DataFrame(columns | noise), 100 * quality


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_trees_as_arrays_predict_as_scikit_learn_does(kind):
    features, mos = own_features(200, 0)
    forest = kind(10, random_state=0)
    columns = {name: values.to_numpy() for name, values in features.items()}
    trees = fit_trees(forest, [Input(name) for name in columns], columns, mos)
    # Some rows lie exactly on the thresholds, where rounding to float32 decides.
    matrix = own_features(300, 1)[0].to_numpy(copy=True)
    tree = forest.estimators_[0].tree_
    for row, node in enumerate(np.flatnonzero(tree.feature >= 0)):
        matrix[row, tree.feature[node]] = tree.threshold[node]
    # Leaves are stored as float32.
    np.testing.assert_allclose(trees.predict(matrix), forest.predict(matrix), rtol=1e-6)


@pytest.mark.parametrize("name", ["best", "paper"])
def test_recipes_learn_from_any_columns(name):
    features, mos = own_features(120, 0)
    recipe = clone(make_recipe(name)).fit(features, mos, groups=np.arange(120) % 6)
    unseen, truth = own_features(100, 1)
    scores = recipe.predict(unseen[unseen.columns[::-1]])
    assert spearmanr(scores, truth)[0] > 0.97
    assert np.abs(scores - truth).mean() < 5
    if name == "paper":
        assert "psnr" in recipe.regressor_.columns
        assert len(recipe.regressor_.columns) < 8
    with pytest.raises(InputError, match="psnr is missing, NaN"):
        recipe.predict(unseen.assign(psnr=np.nan))


def test_paper_without_elimination_is_the_default_forest():
    features, mos = own_features(40, 0)
    recipe = make_recipe("paper", seed=3, eliminate=False).fit(features, mos)
    forest = RandomForestRegressor(random_state=3).fit(features, mos)
    np.testing.assert_allclose(recipe.predict(features), forest.predict(features), rtol=1e-6)


def test_the_monotone_network_never_rises_with_an_input():
    random = np.random.default_rng(0)
    columns = {"a": random.uniform(0, 1, 200), "b": random.uniform(0, 1, 200)}
    mos = 4.5 - 3 * columns["a"] + 0.5 * np.sin(9 * columns["b"])
    network = fit_monotone_network([Input("a"), Input("b")], columns, mos, (1, 5), seed=0)
    a, b = np.meshgrid(np.linspace(0, 3, 30), np.linspace(0, 3, 30))
    blend = Blend((network,), (1.0,))
    scores = blend.predict({"a": a.ravel(), "b": b.ravel()}).reshape(a.shape)
    assert np.diff(scores, axis=0).max() < 1e-12
    assert np.diff(scores, axis=1).max() < 1e-12
    assert spearmanr(blend.predict(columns), mos)[0] > 0.85


def test_only_metrics_values_are_features():
    extras = {"pointpca_plus_reverse.k": 81, "pointpca_plus_reverse.version": 1, "bitrate": 2.0}
    table = rated_table().assign(**extras, std=0.5, predicted_mos=3.0)
    assert feature_columns(table) == list(rated_table().columns[3:])
    assert feature_columns(table, ["*.t_mu_y", "bitrate"]) == [table.columns[3], "bitrate"]
    for name in ("mos", "std", "pointpca_plus_reverse.k", "absent"):
        with pytest.raises(InputError, match="no feature"):
            feature_columns(table, name)


def test_own_columns_are_features_unless_they_look_like_ratings():
    names = ["mos", "DMOS", "mos_z", "obs1", "Unnamed: 0", "sharpness", "mosaic"]
    assert feature_columns(pd.DataFrame(1.0, range(2), names)) == ["sharpness", "mosaic"]


def test_incomplete_rows_are_counted(caplog):
    table = pd.DataFrame({"a": [1, np.nan, 3, 4], "b": [1, 2, np.inf, 4]})
    with caplog.at_level("INFO", "pcqa_dist"):
        assert complete_rows(table, ["a", "b"]).tolist() == [True, False, False, True]
    assert "2 of 4 rows" in caplog.text
