"""`train`: fitting and validating a model on stores or tables."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.api.models import register
from pcqa_dist.api.studies import load_databases
from pcqa_dist.databases.known import database_of
from pcqa_dist.databases.matching import split_name
from pcqa_dist.databases.scores import Paths
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.opinions import rated
from pcqa_dist.evaluation.splits import source_key
from pcqa_dist.io.names import some
from pcqa_dist.metrics.columns import column_metric
from pcqa_dist.models import registry
from pcqa_dist.models.features import complete_rows, feature_columns, metric_uses
from pcqa_dist.models.model import Model
from pcqa_dist.models.training import content_folds, training_record, validation_figures

logger = logging.getLogger(__name__)

MIN_STIMULI = 5
COMMON_SCALE = (1.0, 5.0)


def train(
    tables: Any,
    name: str,
    recipe: str = "best",
    *,
    features: str | Sequence[str] | None = None,
    scores: Paths | None = None,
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
        Metrics' labels, columns or patterns. By default, all the metrics' values but the
        PSNRs, which are infinite for a lossless channel.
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
    from pcqa_dist.models.recipes import make_recipe

    estimator = make_recipe(recipe, seed=seed, eliminate=eliminate)
    table, scale = on_one_scale(rated_rows(tables, scores, split))
    model = fit_model(
        name, table, scale, estimator, features=features, folds=folds, compute=compute
    )
    return register(dataclasses.replace(model, description=description), new_version)


def rated_rows(tables: Any, scores: Any, split: str | None) -> dict[str, pd.DataFrame]:
    """By database, the rows to learn from, in an order that does not depend on the tables'."""
    return {
        name: rated(name, _in_split(name, table, split)).assign(database=name)
        for name, table in load_databases(tables, scores).items()
    }


def on_one_scale(databases: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, tuple[float, float]]:
    """The databases as one table, and the scale of its MOS."""
    tables = list(databases.values())
    published = [_published_scale(table) for table in tables]
    if all(published) and len(set(published)) > 1:
        logger.info("Mapped the scales of %s linearly to %g–%g", some(databases), *COMMON_SCALE)
        tables = [
            table.assign(mos=np.interp(table["mos"], scale or (), COMMON_SCALE))
            for table, scale in zip(tables, published, strict=True)
        ]
        return pd.concat(tables, ignore_index=True), COMMON_SCALE
    table = pd.concat(tables, ignore_index=True)
    if published[0] and all(published):
        return table, published[0]
    tops = [each["mos"].abs().max() for each in tables]
    if max(tops) > 1.5 * min(tops):
        raise InputError(
            f"the MOS of {some(databases)} reach {some(f'{top:.3g}' for top in tops)}, so their "
            "scales seem to differ; map them to one scale, or train on one of them"
        )
    return table, (float(table["mos"].min()), float(table["mos"].max()))


def fit_model(
    name: str,
    table: pd.DataFrame,
    scale: tuple[float, float],
    recipe: Any,
    *,
    features: str | Sequence[str] | None,
    folds: int,
    compute: dict[str, Any],
) -> Model:
    """Fit a recipe on the complete rows, and again without each fold of contents to validate it."""
    columns = feature_columns(table, features) if features else _default_features(table)
    complete = complete_rows(table, columns)
    table = table[complete].reset_index(drop=True)
    if len(table) < MIN_STIMULI or table["mos"].nunique() < 2:
        raise InputError(
            f"{len(table)} complete rows with {table['mos'].nunique()} different MOS are too few; "
            f"give at least {MIN_STIMULI} rows whose MOS differ"
        )
    uses = metric_uses(table, columns)
    logger.info("Training on %d rows; %d features: %s", len(table), len(columns), some(columns, 3))

    named = table.get("content", pd.Series(None, table.index, dtype=object)).replace("", None)
    contents = named.fillna("").map(source_key).to_numpy()
    held = []
    if folds and (named.isna().any() or len(set(contents)) < 2):
        logger.info("No validation: it needs a 'content' for every row, and at least two of them")
    elif folds:
        held = list(content_folds(contents, folds, recipe.seed))
    shared = (recipe, table[columns], table["mos"].to_numpy(), contents)
    with open_executor(**compute) as executor:
        whole, *parts = executor.map("train", _fit, [np.zeros(len(table), bool), *held], *shared)
    held_out = np.empty(len(table))
    for rows, part in zip(held, parts, strict=True):
        held_out[rows] = part.predict(table.loc[rows, columns])

    protocol = f"{len(held)} folds by content, pooled"
    labels = {column.partition(".")[0] for column in whole.regressor_.columns}
    return Model(
        name=name,
        version=1,
        regressor=whole.regressor_,
        uses=tuple(use for use in uses if use.label in labels),
        scale=scale,
        contents=tuple(sorted(named.dropna().unique())),
        training=training_record(table, recipe.name, recipe.seed, columns, int((~complete).sum())),
        validation=validation_figures(table, held_out, protocol) if held else (),
    )


def _default_features(table: pd.DataFrame) -> list[str]:
    """All but our PSNRs, with which a model could neither learn nor score a lossless channel."""
    columns = feature_columns(table)
    psnrs = [name for name in columns if "psnr" in name and column_metric(name, table)]
    if not 0 < len(psnrs) < len(columns):
        return columns
    logger.info("Left out %s, since a PSNR can be infinite (see --features)", some(psnrs, 3))
    return [name for name in columns if name not in psnrs]


def _fit(held: np.ndarray, recipe: Any, features: Any, mos: Any, contents: Any) -> Any:
    from sklearn.base import clone

    return clone(recipe).fit(features[~held], mos[~held], groups=contents[~held])


def _in_split(name: str, table: pd.DataFrame, split: str | None) -> pd.DataFrame:
    splits = table.get("split", pd.Series(None, table.index, dtype=object))
    if split == "all" or (split is None and not (splits == "train").any()):
        return table
    inside = splits == split_name(split or "train")
    if not inside.any():
        raise InputError(
            f"{name} has no split {split!r}; choose from {some([*splits.dropna().unique(), 'all'])}"
        )
    if split is None and not inside.all():
        counts = (inside.sum(), len(inside))
        logger.info("%s: using its training split, %d of %d rows (see --split)", name, *counts)
    return table[inside]


def _published_scale(table: pd.DataFrame) -> tuple[float, float] | None:
    """The scale of the database whose names these are, unless the MOS has been rescaled since."""
    if (database := database_of(table["stimulus"])) is None:
        return None
    low, high = database.scale
    fits = table["mos"].between(low, high).all() and table["mos"].max() > 0.55 * high
    return (float(low), float(high)) if fits else None
