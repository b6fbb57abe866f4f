"""Decide what to judge in a table, and on which of its stimuli."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.columns import chosen_columns, headline_columns
from pcqa_dist.evaluation.opinions import rated
from pcqa_dist.evaluation.splits import source_key
from pcqa_dist.evaluation.study import Candidate, Database
from pcqa_dist.io.frames import numbers
from pcqa_dist.io.names import known_column, some
from pcqa_dist.metrics.columns import column_value
from pcqa_dist.models.features import feature_columns, metric_uses
from pcqa_dist.models.registry import installed_names, load_model

MODEL_COLUMN = "predicted_mos.model"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lineup:
    """What the user asked to judge; `pcqa_dist.evaluate` describes each choice.

    Attributes
    ----------
    headlines : bool
        Add ``predicted_mos`` and each metric's headline values to ``columns``.
    """

    columns: list[tuple[str, str | None]] = field(default_factory=list)
    headlines: bool = False
    estimators: Mapping[str, Any] = field(default_factory=dict)
    features: Sequence[str] = ()
    each_metric: bool = False
    models: Sequence[Any] = ()
    common: bool = True
    allow_overlap: bool = False

    def database(self, name: str, table: pd.DataFrame, split: str | None = None) -> Database:
        """The table's rated stimuli with their candidates, to be tested on ``split`` or all."""
        table = rated(name, table)
        eligible = np.ones(len(table), dtype=bool) if split is None else _in_split(table, split)
        if not eligible.any():
            splits = some(table["split"].dropna().unique()) if "split" in table else ""
            raise InputError(
                f"{name} has no rated stimulus in the split {split!r}"
                + (f", only in {splits}; choose with --split, or use" if splits else "; use")
                + " --protocol within"
            )
        candidates = [*self._scores(table), *self._learners(table)]
        for candidate in candidates:
            if candidate.name == "predicted_mos":
                self._hold_back(candidate, _seen_by_own_model(table), eligible)
        candidates += [self._saved(name, table, model, eligible) for model in self.models]
        if not candidates:
            own = [c for c in table.select_dtypes("number").columns if not known_column(c)]
            raise InputError(
                f"{name} has none of the scores or features to evaluate. "
                + (
                    f"Declare one, as in --column '{own[0]}:higher'"
                    if own
                    else "Run a metric first"
                )
            )
        _agree_on_stimuli(name, candidates, eligible, self.common)
        return Database(name, table, candidates)

    def feature_sets(self, table: pd.DataFrame) -> list[list[str]]:
        """The columns that the estimators learn from: all together, or each metric's apart."""
        unscored = [] if self.features else features_without_score(table)
        sets: dict[str, list[str]] = {}
        for column in unscored or feature_columns(table, self.features):
            sets.setdefault(_label(column) if self.each_metric else "", []).append(column)
        return list(sets.values())

    def _scores(self, table: pd.DataFrame) -> list[Candidate]:
        directions = headline_columns(table) if self.headlines else {}
        return [
            Candidate(
                column,
                _inputs(table, [column]),
                direction=direction,
                on_scale=direction == "higher" and column_value(column, table) is None,
            )
            for column, direction in (directions | chosen_columns(table, self.columns)).items()
        ]

    def _learners(self, table: pd.DataFrame) -> list[Candidate]:
        learners = []
        for columns in self.feature_sets(table) if self.estimators else ():
            metric_uses(table, columns)  # refuses rows that were computed with different options
            labels = [*dict.fromkeys(map(_label, columns))]
            inputs = "+".join(labels) if len(labels) <= 3 else f"{len(columns)} features"
            learners += [
                Candidate(f"{name}({inputs})", _inputs(table, columns), estimator)
                for name, estimator in self.estimators.items()
            ]
        return learners

    def _saved(self, name: str, table: pd.DataFrame, model: Any, eligible: np.ndarray) -> Candidate:
        complete = Candidate(model.name, _inputs(table, model.needs(table))).complete
        scores = np.full(len(table), np.nan)
        if complete.any():
            scores[complete] = model.predict(table[complete])
        candidate = Candidate(model.name, pd.DataFrame({model.name: scores}))
        if model.guard and not model.is_guarded(table):
            candidate.notes.append(f"unguarded: the table lacks {model.guard.opposite.label}")
        seen, scored = _seen_by(model, table), eligible & complete
        if scored.any() and seen[scored].all() and not self.allow_overlap:
            raise InputError(
                f"the model {model.name} was trained on every content of {name}; evaluate its "
                "--recipe instead, or pass --allow-overlap to see its fit to the training data"
            )
        self._hold_back(candidate, seen, eligible)
        return candidate

    def _hold_back(self, candidate: Candidate, seen: np.ndarray, eligible: np.ndarray) -> None:
        """Keep a model's training contents out of its test, or else mark its figures."""
        scored = eligible & candidate.complete
        seen = seen & scored
        if not seen.any():
            return
        if self.allow_overlap or seen[scored].all():
            candidate.notes.append(f"NOT HELD OUT: trained on the contents of {seen.sum()} stimuli")
        else:
            candidate.notes.append(f"without {seen.sum()} stimuli of its training contents")
            candidate.tested &= ~seen


def should_train(table: pd.DataFrame, protocol: str | None = None) -> bool:
    """Whether, unasked, the default recipe should learn from the table's features."""
    if not features_without_score(table):
        return protocol == "importance"
    if protocol in ("cross", "importance") or not headline_columns(table):
        return True
    if protocol == "challenge":
        return "train" in set(table.get("split", ()))
    # Ready-made scores must not be lost to a table that is too small to split.
    divisible = "content" in table and not table["content"].hasnans
    divisible = divisible and table["content"].nunique() >= 3
    judged = np.isfinite(numbers(table, "predicted_mos") + numbers(table, "mos"))
    held_out = (judged & ~_seen_by_own_model(table)).any()
    return divisible and (protocol == "within" or not held_out)


def features_without_score(table: pd.DataFrame) -> list[str]:
    """The features of the metrics that give no score of their own, such as PointPCA+."""
    scored = set(map(_label, headline_columns(table)))
    try:
        columns = feature_columns(table)
    except InputError:
        return []
    return [column for column in columns if "." in column and _label(column) not in scored]


def _seen_by(model: Any, table: pd.DataFrame) -> np.ndarray:
    """Which rows have a content that the model was trained on."""
    known = set(map(source_key, model.contents)) - {""}
    contents = table.get("content", [None] * len(table))
    return np.array([isinstance(c, str) and source_key(c) in known for c in contents], dtype=bool)


def _seen_by_own_model(table: pd.DataFrame) -> np.ndarray:
    """`_seen_by` the model that gave ``predicted_mos``, as far as it is installed here."""
    seen = np.zeros(len(table), dtype=bool)
    if MODEL_COLUMN in table:
        for name in installed_names().keys() & set(table[MODEL_COLUMN]):
            seen |= _seen_by(load_model(name), table) & (table[MODEL_COLUMN] == name).to_numpy()
    return seen


def _label(column: str) -> str:
    return column.partition(".")[0]


def _inputs(table: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame({column: numbers(table, column) for column in columns})


def _in_split(table: pd.DataFrame, split: str) -> np.ndarray:
    return (table.get("split", pd.Series("", table.index)) == split).to_numpy(dtype=bool)


def _agree_on_stimuli(
    name: str, candidates: Sequence[Candidate], eligible: np.ndarray, common: bool
) -> None:
    """Narrow each candidate to the stimuli that all can score, and say what that costs."""
    for candidate in candidates:
        candidate.tested &= eligible
        if lacking := (eligible & ~candidate.complete).sum():
            kind = "complete features" if candidate.learns else "finite score"
            counts = (lacking, eligible.sum())
            logger.info(
                "%s: %s has no %s for %d of %d stimuli", name, candidate.name, kind, *counts
            )
    anywhere = np.any([candidate.tested for candidate in candidates], axis=0)
    if not anywhere.any():
        raise InputError(f"{name}: no stimulus has both a MOS and a finite score")
    # A PSNR that is mostly infinite must not take most stimuli from every other metric.
    shared, apart = anywhere, []
    for candidate in sorted(candidates, key=lambda each: -each.tested.sum()):
        if common and 2 * (shared & candidate.tested).sum() > anywhere.sum():
            shared = shared & candidate.tested
        elif common:
            apart.append(candidate.name)
    for candidate in candidates if common else ():
        if candidate.name in apart:
            candidate.notes.append("on its own stimuli, as it lacks too many of the others'")
        else:
            candidate.tested = shared
    if (shared != anywhere).any():
        logger.info(
            "%s: comparing on the %d stimuli that all can score (--own-stimuli lifts this)",
            *(name, shared.sum()),
        )
