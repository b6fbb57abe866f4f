"""The estimators that an evaluation trains: our recipes by name, and users' own."""

from collections.abc import Mapping
from typing import Any

from pcqa_dist.api.arguments import several
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some


def estimators_for(recipes: Any, seed: int = 0, eliminate: bool = True) -> dict[str, Any]:
    """The estimators by name. None stands for the default recipe."""
    if isinstance(recipes, list | tuple) and not recipes:
        return {}
    from pcqa_dist.models.recipes import DEFAULT_RECIPE, make_recipe

    if not isinstance(recipes, Mapping):
        listed = several(DEFAULT_RECIPE if recipes is None else recipes)
        names = [each if isinstance(each, str) else type(each).__name__ for each in listed]
        if len(set(names)) < len(names):
            raise InputError(f"two recipes share a name ({some(names)}); pass a dict, or give one")
        recipes = dict(zip(names, listed, strict=True))
    return {
        name: make_recipe(each, seed=seed, eliminate=eliminate)
        if isinstance(each, str)
        else _seeded(each, seed)
        for name, each in recipes.items()
    }


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy whose unset random states take our seed, so that a rerun gives the same figures."""
    from sklearn.base import clone

    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise InputError(f"{estimator!r} is not an estimator; pass an object with fit and predict")
    estimator = clone(estimator, safe=False)
    if hasattr(estimator, "get_params"):
        unset = [name for name, value in estimator.get_params().items() if value is None]
        estimator.set_params(**{name: seed for name in unset if name.endswith("random_state")})
    return estimator
