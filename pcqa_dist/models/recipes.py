"""The recipes: scikit-learn estimators that select, scale and fit within one call of `fit`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.feature_selection import RFECV
from sklearn.model_selection import GroupKFold

from pcqa_dist.errors import InputError
from pcqa_dist.models.inputs import Array, Input, input_matrix
from pcqa_dist.models.learners import fit_random_network, fit_trees
from pcqa_dist.models.model import finite_columns
from pcqa_dist.models.regressors import Blend
from pcqa_dist.models.scaling import choose_inputs

RECIPES = ("best", "paper")
DEFAULT_RECIPE = "best"


class Recipe(RegressorMixin, BaseEstimator):
    """An estimator whose fit, `regressor_`, is portable."""

    name: ClassVar[str]

    def fit(self, features: Any, mos: Any, groups: Any = None) -> Self:
        """Learn from a table of features. `groups` names each row's content."""
        table = _named(features)
        target = finite_columns({"mos": mos}, ["mos"])["mos"]
        contents = np.arange(len(table)) if groups is None else np.asarray(groups)
        if not len(table) == len(target) == len(contents) or table.empty:
            raise InputError("give features, and one MOS and one content for each of their rows")
        self.regressor_ = self._fit(finite_columns(table, list(table.columns)), target, contents)
        return self

    def predict(self, features: Any) -> Array:
        return self.regressor_.predict(finite_columns(_named(features), self.regressor_.columns))

    def _fit(self, columns: Mapping[str, Array], mos: Array, contents: Any) -> Blend:
        raise NotImplementedError


class PaperRecipe(Recipe):
    """PointPCA+'s regression: a default random forest after recursive feature elimination.

    To keep it affordable, the elimination drops a quarter of the features at each step, ranks
    them with a small forest, and judges each step in three folds by content.
    """

    name = "paper"

    def __init__(self, seed: int = 0, eliminate: bool = True) -> None:
        self.seed = seed
        self.eliminate = eliminate

    def _fit(self, columns: Mapping[str, Array], mos: Array, contents: Any) -> Blend:
        inputs = [Input(name) for name in columns]
        folds = min(3, len(set(contents)))
        if self.eliminate and len(inputs) > 1 and folds > 1:
            quarter = max(1, len(inputs) // 4)
            selector = RFECV(
                RandomForestRegressor(16, max_features=1 / 3, random_state=self.seed),
                step=quarter,
                min_features_to_select=quarter,
                cv=GroupKFold(folds),
                scoring="neg_mean_squared_error",
            ).fit(input_matrix(inputs, columns), mos, groups=contents)
            inputs = [inputs[kept] for kept in selector.get_support(indices=True)]
        forest = RandomForestRegressor(random_state=self.seed)
        return Blend((fit_trees(forest, inputs, columns, mos),), (1.0,))


class BestRecipe(Recipe):
    """The mean of extra trees and a random-feature network, on logarithmic inputs.

    The network leaves out inputs that carry the coordinates' unit: it would extrapolate along
    them for a content of another size, which trees do not. With `unit_free`, the trees leave them
    out too.
    """

    name = "best"

    def __init__(self, seed: int = 0, unit_free: bool = False) -> None:
        self.seed = seed
        self.unit_free = unit_free

    def _fit(self, columns: Mapping[str, Array], mos: Array, contents: Any) -> Blend:
        free, bound = choose_inputs(columns)
        inputs = free if self.unit_free else [*free, *bound]
        tried = min(len(inputs), max(5, len(inputs) // 3))
        forest = ExtraTreesRegressor(
            150, min_samples_leaf=2, max_features=tried, random_state=self.seed
        )
        trees = fit_trees(forest, inputs, columns, mos)
        network = fit_random_network(free, columns, mos, units=2000, penalty=0.15, seed=self.seed)
        return Blend((trees, network), (0.5, 0.5))


def make_recipe(name: str, *, seed: int = 0, eliminate: bool = True) -> Recipe:
    """An unfitted estimator. `eliminate` matters only to the recipe "paper"."""
    if name not in RECIPES:
        raise InputError(f"there is no recipe {name!r}; choose from {', '.join(RECIPES)}")
    if not 0 <= seed < 2**32:
        raise InputError(f"the seed is {seed}; give one from 0 to {2**32 - 1}")
    return PaperRecipe(seed, eliminate) if name == "paper" else BestRecipe(seed)


def _named(features: Any) -> pd.DataFrame:
    return pd.DataFrame(features).rename(columns=str)
