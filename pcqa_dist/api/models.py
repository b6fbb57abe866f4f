"""Train, apply, list and exchange models."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.models import registry
from pcqa_dist.models.archive import read_model
from pcqa_dist.models.model import Model
from pcqa_dist.models.registry import load_model as load_model

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ModelLike = str | os.PathLike[str] | Model

logger = logging.getLogger(__name__)


def train(
    tables: Any,
    name: str,
    recipe: str = "best",
    *,
    features: str | Sequence[str] | None = None,
    scores: Any = (),
    split: str | None = None,
    eliminate: bool = True,
    folds: int = 5,
    seed: int = 0,
    description: str = "",
    new_version: bool = False,
    **compute: Any,
) -> Model:
    """Train a model on rated stimuli, validate it on held-out contents, and save it by name.

    Parameters
    ----------
    tables : path, DataFrame or Dataset, or a list of them
        Stores or tables. Those that share stimuli are joined by name; the others are pooled.
        Incomplete rows are left out and counted.
    name : str
        Refused if it is taken, unless `new_version` asks to add a version beside the others.
    recipe : {"best", "paper"}
    features : str or sequence of str, optional
        Metrics' labels, columns or patterns. By default, all the metrics' values.
    scores : path or sequence of paths
        Subjective scores that replace the tables' own.
    split : str, optional
        The split to learn from, or "all". By default "train", where a table has one.
    eliminate : bool
        Whether the recipe "paper" eliminates features.
    folds : int
        Folds by content for the validation figures; 0 for none.
    **compute
        Where to compute, as for `run`.
    """
    registry.next_version(name, new_version=new_version)
    if folds < 0 or folds == 1:
        raise InputError(f"folds is {folds}; give at least 2, or 0 for no validation")
    from pcqa_dist.api import training
    from pcqa_dist.models.recipes import make_recipe

    estimator = make_recipe(recipe, seed=seed, eliminate=eliminate)
    table, scale = training.on_one_scale(training.rated_rows(tables, scores, split))
    model = training.fit_model(
        name, table, scale, estimator, features=features, folds=folds, compute=compute
    )
    return _register(dataclasses.replace(model, description=description), new_version)


def predict(table: Any, model: ModelLike = "general") -> "xr.Dataset":
    """Add `predicted_mos` to a table of features.

    Parameters
    ----------
    table : path, DataFrame or Dataset, or a list of them to join by stimulus name
        Rows that lack a feature get NaN, and are counted in the log.
    model : str, path or Model

    Returns
    -------
    xarray.Dataset
        The table with `predicted_mos` and `predicted_mos.model`. If the model has a guard against
        missing surface, `predicted_mos.guarded` says whether the table had the features for it.
    """
    from pcqa_dist.api.tables import join_tables, load_table, to_dataset
    from pcqa_dist.models.features import complete_rows

    model = load_model(model)
    several = isinstance(table, list | tuple) and not (table and isinstance(table[0], dict))
    rows = join_tables(table) if several else load_table(table)
    rows = rows.drop(columns=rows.filter(regex=r"^predicted_mos(\.|$)").columns)
    complete = complete_rows(rows, model.needs(rows))
    scores = np.full(len(rows), np.nan)
    scores[complete] = model.predict(rows[complete])

    added: dict[str, Any] = {"predicted_mos": scores, "predicted_mos.model": _label(model)}
    if model.guard:
        added["predicted_mos.guarded"] = model.is_guarded(rows)
        if not model.is_guarded(rows):
            logger.info(
                "The table has no %s features, so these scores cannot see missing surface; "
                "`pcqa run --model %s` computes both directions",
                *(model.guard.opposite.label, model.name),
            )
    carried = [name for name in rows.columns if "." not in name and name not in ("note", "error")]
    order = dict.fromkeys([*carried, *added, *rows])
    return to_dataset(rows.copy().assign(**added)[list(order)])


def list_models() -> "pd.DataFrame":
    """One row for each version of each model. A damaged file is listed with its `error`."""
    import pandas as pd

    rows = []
    for (name, version), path in registry.model_files().items():
        row: dict[str, Any] = {"name": name, "version": version}
        row["origin"] = "shipped" if path.parent == registry.SHIPPED else "user"
        try:
            rows.append(row | _summary(read_model(path)))
        except InputError as error:
            rows.append(row | {"error": str(error)})
    return pd.DataFrame(rows)


def describe_model(model: ModelLike) -> dict[str, Any]:
    """All that a model records, as one flat row."""
    model = load_model(model)
    row = {"name": model.name, "version": model.version, **_summary(model)}
    for use in model.all_uses:
        settings = {"version": use.version, **use.options}
        row |= {f"{use.label}.{name}": value for name, value in settings.items()}
    row |= {f"training.{name}": _cell(value) for name, value in model.training.items()}
    for figures in model.validation:
        prefix = f"validation.{figures.get('database')}"
        row |= {f"{prefix}.{n}": _cell(value) for n, value in figures.items() if n != "database"}
    return row | {"contents": _cell(model.contents), "features": _cell(model.features)}


def import_model(
    path: str | os.PathLike[str], name: str | None = None, *, new_version: bool = False
) -> Model:
    """Check an exported model, and save it under its own name or `name`."""
    model = read_model(Path(path).expanduser())
    return _register(model if name is None else dataclasses.replace(model, name=name), new_version)


def export_model(
    model: ModelLike, path: str | os.PathLike[str] | None = None, *, overwrite: bool = False
) -> Path:
    """Write a model as one file, by default `NAME@VERSION.npz`, and return its path."""
    model = load_model(model)
    target = Path(path or ".").expanduser()
    if target.is_dir():
        target /= registry.file_name(model)
    if target.exists() and not (overwrite and target.is_file()):
        raise InputError(f"{target} already exists; name another file, or pass --overwrite")
    registry.write_model(model, target, overwrite=overwrite)
    return target


def _register(model: Model, new_version: bool) -> Model:
    model = registry.register(model, new_version=new_version)
    logger.info("Saved %s in %s", _label(model), registry.user_folder())
    return model


def _label(model: Model) -> str:
    return f"{model.name}@{model.version}"


def _summary(model: Model) -> dict[str, Any]:
    return {
        "metrics": " ".join(model.metrics),
        "scale": "{:.4g} to {:.4g}".format(*model.scale),
        "trained_on": _cell(model.training.get("databases", "")),
        "description": model.description,
    }


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value) if isinstance(value, dict) else value
