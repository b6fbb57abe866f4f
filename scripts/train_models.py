"""Train the shipped models, and print their validation figures.

    python scripts/train_models.py DATA [MODEL...]

DATA holds `features/<database>.pointpca_plus_reverse.csv` for basics-train, wpc, sjtu and m-pccd,
and `features/basics-train.frsvr.csv`. docs/models.md says where those come from.
"""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from general_recipe import FEATURES, LABEL, SCALE, fit_general, fit_judge
from generated_pairs import generated_features

from pcqa_dist.api.training import fit_model, on_one_scale, rated_rows
from pcqa_dist.cli.output import print_rows
from pcqa_dist.evaluation.splits import source_key
from pcqa_dist.models import registry
from pcqa_dist.models.features import complete_rows, metric_uses
from pcqa_dist.models.inputs import Array
from pcqa_dist.models.model import Guard, Model, finite_columns
from pcqa_dist.models.recipes import BestRecipe
from pcqa_dist.models.regressors import Blend
from pcqa_dist.models.training import content_folds, training_record, validation_figures

SEED = 0
FOLDS = 10
GENERATED_REFERENCES = 49
# Codecs leave the judge's two directions closer than this, so the guard does not touch them.
GUARD_MARGIN = 0.15

_SCORES = "Subjective scores by the authors and viewers of each database"
_PLUS = "PointPCA+ features from github.com/akaTsunemori/pointpca2-python (BSD-3-Clause)"
_FRSVR = "FRSVR features from github.com/STAC-USC/FRSVR-PCQA (MIT)"
_BASICS_MODELS = {
    "basics": ("PointPCA+", {LABEL: _PLUS}),
    "frsvr-basics": ("FRSVR", {"frsvr": _FRSVR}),
    "fusion-basics": ("PointPCA+ and FRSVR", {LABEL: _PLUS, "frsvr": _FRSVR}),
}
NAMES = ("general", *_BASICS_MODELS)
# FRSVR's features are all 1 for identical clouds.
_LOSSLESS_FRSVR = {f"frsvr.s{number}": 1.0 for number in range(1, 6)}
_LOSSLESS_PAIRS = 20


class AnchoredRecipe(BestRecipe):
    """The recipe "best", told also that identical clouds rate as high as any rated stimulus."""

    def _fit(self, columns: Mapping[str, Array], mos: Array, contents: Any) -> Blend:
        lossless = generated().query("ladder == 'none'").assign(**_LOSSLESS_FRSVR)
        lossless = lossless[list(columns)].drop_duplicates().head(_LOSSLESS_PAIRS)
        joined = {name: np.append(values, lossless[name]) for name, values in columns.items()}
        return super()._fit(joined, np.append(mos, [mos.max()] * len(lossless)), contents)


@functools.cache
def generated() -> pd.DataFrame:
    return generated_features(GENERATED_REFERENCES, SEED)


def pooled_databases(features: Path) -> tuple[pd.DataFrame, int]:
    """The complete rows of the four databases on the scale 1 to 5, and how many were left out."""
    names = ("basics-train", "wpc", "sjtu", "m-pccd")
    paths = [features / f"{name}.pointpca_plus_reverse.csv" for name in names]
    table, _ = on_one_scale(rated_rows(paths, (), None))
    rated = table[complete_rows(table, FEATURES)].reset_index(drop=True)
    return rated, len(table) - len(rated)


def fit_guard(rated: pd.DataFrame) -> Guard:
    (reverse,) = metric_uses(rated, FEATURES)
    forward = dataclasses.replace(reverse, label="pointpca_plus", name="pointpca_plus")
    return Guard(fit_judge(rated, SEED), forward, GUARD_MARGIN)


def train_general(features: Path) -> Model:
    rated, left_out = pooled_databases(features)
    held_out = np.empty(len(rated))
    for held in content_folds(rated["content"].map(source_key), FOLDS, SEED):
        blend = fit_general(rated[~held], generated(), SEED)
        held_out[held] = blend.predict(finite_columns(rated[held], FEATURES)).clip(*SCALE)
    record = training_record(rated, "general", SEED, FEATURES, left_out)
    return Model(
        name="general",
        version=1,
        regressor=fit_general(rated, generated(), SEED),
        uses=metric_uses(rated, FEATURES),
        scale=SCALE,
        guard=fit_guard(rated),
        description="For any coloured cloud, in any unit",
        contents=tuple(sorted(rated["content"].unique())),
        training=record | {"synthetic_pairs": len(generated()), "credit": [_SCORES, _PLUS]},
        validation=validation_figures(rated, held_out, f"{FOLDS} folds by content, pooled"),
    )


def train_on_basics(name: str, features: Path) -> Model:
    """The recipe "best" on the BASICS training set, with the guard of `general` if it needs one."""
    subject, credits = _BASICS_MODELS[name]
    paths = [features / f"basics-train.{metric}.csv" for metric in credits]
    table, scale = on_one_scale(rated_rows(paths, (), "train"))
    recipe, compute = AnchoredRecipe(SEED, unit_free=True), {"workers": 1}
    model = fit_model(name, table, scale, recipe, features=None, folds=FOLDS, compute=compute)
    return dataclasses.replace(
        model,
        guard=fit_guard(pooled_databases(features)[0]) if LABEL in credits else None,
        description=f"For codecs, from {subject}",
        training={**model.training, "credit": [_SCORES, *credits.values()]},
    )


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=registry.SHIPPED,
    help="The folder to write to.  [default: the package's own]",
)
def main(data: Path, names: tuple[str, ...], output: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    figures = []
    for name in names or NAMES:
        features = data / "features"
        model = train_general(features) if name == "general" else train_on_basics(name, features)
        registry.write_model(model, output / registry.file_name(model), overwrite=True)
        figures += [{"model": name, **each} for each in model.validation]
    print_rows(figures)


if __name__ == "__main__":
    main()
