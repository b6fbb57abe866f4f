"""Permutation importance: how much the held-out error grows when a feature is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.protocols import choose_splits, describe_splits
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.splits import Split
from pcqa_dist.evaluation.study import Database, Row, Run, Settings, predictions_of

_SHUFFLES = 3  # per split; the splits themselves average out the rest of the noise
_CELLS = 4_000_000  # feature values predicted at once


def importance(databases: Sequence[Database], settings: Settings, run: Run) -> Evaluation:
    """Rank each estimator's features, over the whole test sets and within each group."""
    rows, described = [], []
    for database in databases:
        if not any(candidate.learns for candidate in database.candidates):
            raise InputError(f"{database.name} has no features to rank; name them with --features")
        splits = choose_splits(database, settings)
        for measured in run("importance", _shuffle, list(enumerate(splits)), database, settings):
            rows += measured
        described += describe_splits(database, splits)
    per_split = pd.DataFrame(rows)
    keys = [*per_split.columns.intersection(["database", "metric", "by", "group"])]
    rankings = []
    for _, group in per_split.groupby(keys, sort=False):
        values = group.groupby([*keys, "feature"], sort=False)["importance"]
        ranking = values.agg(splits="size", importance="mean", importance_std="std").reset_index()
        ranking = ranking.sort_values("importance", ascending=False, kind="stable")
        ranking.insert(len(keys), "rank", range(1, len(ranking) + 1))
        rankings.append(ranking)
    summary = pd.concat(rankings, ignore_index=True)
    return Evaluation("importance", summary, per_split, splits=described)


def _shuffle(task: tuple[int, Split], database: Database, settings: Settings) -> list[Row]:
    number, split = task
    rows: list[Row] = []
    for candidate in database.candidates:
        tested = np.flatnonzero(database.among(split.test) & candidate.tested)
        if not candidate.learns or len(tested) < 2:
            continue
        fitted = database.train(candidate, database.among(split.train))
        head = {"split": number, "database": database.name, "metric": candidate.name}
        for labels, places in database.groups(tested, settings.by):
            if len(places) > 1:
                features = candidate.inputs.iloc[tested[places]]
                random = np.random.default_rng([settings.seed, number])
                growth = _growth(fitted, features, database.opinions.mos[tested[places]], random)
                rows += [
                    head | labels | {"feature": name, "importance": value}
                    for name, value in zip(features.columns, growth, strict=True)
                ]
    return rows


def _growth(
    fitted: Any, features: pd.DataFrame, mos: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """The rise in mean squared error per feature. Forests predict far faster in large batches."""
    values = features.to_numpy(dtype=float)
    orders = [random.permutation(len(mos)) for _ in range(_SHUFFLES)]
    repeated, shuffled = np.tile(values, (_SHUFFLES, 1)), values[np.concatenate(orders)]
    columns, errors = np.arange(values.shape[1]), []
    step = max(1, _CELLS // repeated.size)
    for start in range(0, len(columns), step):
        swapped = columns[start : start + step, None, None] == columns
        batch = np.where(swapped, shuffled, repeated).reshape(-1, len(columns))
        scores = predictions_of(fitted, pd.DataFrame(batch, columns=features.columns))
        errors.append(((scores.reshape(len(swapped), _SHUFFLES, -1) - mos) ** 2).mean(axis=(1, 2)))
    return np.concatenate(errors) - ((predictions_of(fitted, features) - mos) ** 2).mean()
