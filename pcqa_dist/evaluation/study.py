"""What a protocol works on: databases, the candidates to judge, and the settings."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.databases.matching import stimulus_key
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.agreement import Sample, agreement
from pcqa_dist.evaluation.mapping import MAPPINGS, fit_curve
from pcqa_dist.evaluation.opinions import Opinions
from pcqa_dist.evaluation.pairs import RULES
from pcqa_dist.io.names import some

# run(name, function, items, *shared) returns function(item, *shared) for each item, in order.
Run = Callable[..., list[Any]]
Row = dict[str, Any]
_MOST_RESAMPLES = 100_000


@dataclass(frozen=True)
class Settings:
    """The choices that affect the figures; `pcqa_dist.evaluate` describes each."""

    mapping: str = "logistic4"
    by: tuple[str, ...] = ()
    refit: bool = False
    splits: int | tuple[tuple[str, ...], ...] | None = 50
    seed: int = 0
    bootstrap: int = 1000
    adjust_rmse: bool = False
    outlier_bound: str = "ci"
    tails: int = 1
    pair_rule: str | None = None
    pair_level: float = 0.95
    high_range: float | None = None
    allow_overlap: bool = False

    def __post_init__(self) -> None:
        choices: dict[str, Iterable[Any]] = {
            "mapping": MAPPINGS,
            "outlier_bound": ("ci", "2std"),
            "tails": (1, 2),
            "pair_rule": (*RULES, None),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is {getattr(self, name)!r}; choose from {some(allowed)}")
        if not 0 <= self.bootstrap <= _MOST_RESAMPLES:
            raise InputError(f"bootstrap is {self.bootstrap}; give 0 to {_MOST_RESAMPLES:,} draws")
        if not 0.5 < self.pair_level < 1:
            raise InputError(f"pair_level is {self.pair_level}; give a confidence such as 0.95")
        if self.seed < 0:
            raise InputError(f"seed is {self.seed}; give a whole number from 0 up")


@dataclass
class Candidate:
    """Something to judge: a column of scores, or an estimator to train on columns of features.

    Attributes
    ----------
    inputs : pandas.DataFrame
        Its columns, for every row of the database.
    complete, tested : ndarray of bool
        The rows that it can learn from, and those on which it is judged.
    direction : {"higher", "lower"}
        Which scores are better.
    on_scale : bool
        Whether its scores estimate MOS as they are.
    """

    name: str
    inputs: pd.DataFrame
    estimator: Any = None
    direction: str = "higher"
    on_scale: bool = True
    notes: list[str] = field(default_factory=list)
    complete: np.ndarray = field(init=False)
    tested: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self.complete = np.isfinite(self.inputs.to_numpy(dtype=float)).all(axis=1)
        self.tested = self.complete.copy()

    @property
    def learns(self) -> bool:
        return self.estimator is not None

    def only_on(self, rows: np.ndarray) -> "Candidate":
        """A copy that is judged on no other rows than these."""
        narrowed = copy.copy(self)
        narrowed.tested = self.tested & rows
        return narrowed


@dataclass(frozen=True)
class Scored:
    """A candidate's scores for some rows of a database."""

    candidate: Candidate
    rows: np.ndarray
    scores: np.ndarray

    @property
    def upward(self) -> np.ndarray:
        """The scores, turned so that higher is better."""
        return -self.scores if self.candidate.direction == "lower" else self.scores


class Database:
    """The stimuli of one subjective study, all of which have a MOS, and the candidates on them."""

    def __init__(self, name: str, table: pd.DataFrame, candidates: Sequence[Candidate]) -> None:
        self.name, self.table, self.candidates = name, table, list(candidates)
        self.opinions = Opinions.of(table)
        self._labels: dict[str, np.ndarray] = {}
        self.contents = self._labels["content"] = _one_spelling(self.labels("content"))

    def labels(self, column: str) -> np.ndarray:
        """A column as text; empty where it is blank or absent."""
        if column not in self._labels:
            cells = self.table.get(column, [None] * len(self.table))
            self._labels[column] = np.array([_label(cell) for cell in cells], dtype=str)
        return self._labels[column]

    def tested_contents(self) -> list[str]:
        """The contents among which to split."""
        rows = np.any([candidate.tested for candidate in self.candidates], axis=0)
        names = np.unique(self.contents[rows]).tolist()
        if "" in names:
            raise InputError(
                f"{self.name}: splits are by content, and "
                f"{some(self.labels('stimulus')[rows & (self.contents == '')], 3)} have none; "
                "name each stimulus's source in a 'content' column"
            )
        if len(names) < 2:
            raise InputError(
                f"{self.name}: a split needs complete rows of at least 2 contents, and there "
                f"is {len(names)}; add contents, or evaluate ready-made scores with --column"
            )
        return names

    def among(self, contents: Sequence[str]) -> np.ndarray:
        """Which rows belong to these contents."""
        return np.isin(self.contents, contents)

    def train(self, candidate: Candidate, chosen: np.ndarray) -> Any:
        """A fresh copy of the candidate's estimator, fitted on the chosen rows alone."""
        from sklearn.base import clone

        rows = np.flatnonzero(chosen & candidate.complete)
        if len(rows) < 2:
            raise InputError(
                f"{self.name}: {candidate.name} has {len(rows)} complete rows to train on; "
                "compute its features for more stimuli, or choose others with --features"
            )
        estimator = clone(candidate.estimator, safe=False)
        groups = {"groups": self.contents[rows]} if _takes_groups(estimator) else {}
        estimator.fit(candidate.inputs.iloc[rows], self.opinions.mos[rows], **groups)
        return estimator

    def score(self, candidate: Candidate, chosen: Any = True, fitted: Any = None) -> Scored:
        """The scores of the chosen rows: the column's own, or a fitted estimator's."""
        rows = np.flatnonzero(chosen & candidate.tested)
        if fitted is None or not len(rows):
            return Scored(candidate, rows, candidate.inputs.iloc[rows, 0].to_numpy(dtype=float))
        return Scored(candidate, rows, predictions_of(fitted, candidate.inputs.iloc[rows]))

    def hold_out(self, candidate: Candidate, train: np.ndarray, test: np.ndarray) -> Scored:
        """The scores of the test rows, after any training on the others."""
        needed = candidate.learns and (test & candidate.tested).any()
        return self.score(candidate, test, self.train(candidate, train) if needed else None)

    def groups(self, rows: np.ndarray, by: Sequence[str]) -> list[tuple[Row, np.ndarray]]:
        """All of ``rows``, then each group: its labels, and its positions within ``rows``."""
        groups = [({"by": "all", "group": "all"} if by else {}, np.arange(len(rows)))]
        for column in by:
            labels = self.labels(column)[rows]
            groups += [
                ({"by": column, "group": name or "(blank)"}, np.flatnonzero(labels == name))
                for name in np.unique(labels).tolist()
            ]
        return groups

    def measure(
        self,
        scored: Scored,
        settings: Settings,
        groups: Sequence[tuple[Row, np.ndarray]] | None = None,
    ) -> list[Row]:
        """One row of statistics per group; by default, for those of ``settings.by``."""
        groups = self.groups(scored.rows, settings.by) if groups is None else groups
        candidate, opinions = scored.candidate, self.opinions[scored.rows]
        bounds = opinions.ci if settings.outlier_bound == "ci" else 2 * opinions.std
        contents = self.contents[scored.rows]
        sample = Sample(scored.upward, opinions.mos, bounds, contents, candidate.on_scale)
        options: dict[str, Any] = {
            "mapping": settings.mapping,
            "resamples": settings.bootstrap,
            "seed": settings.seed,
            "adjust_rmse": settings.adjust_rmse,
        }
        if settings.refit:
            results = [agreement(sample[rows], **options)[0] for _, rows in groups]
        else:
            results = agreement(sample, [rows for _, rows in groups], **options)
        return [
            {"database": self.name, "metric": candidate.name, **labels, **result}
            | {"note": join_notes(*candidate.notes, result["note"])}
            for (labels, _), result in zip(groups, results, strict=True)
        ]

    def predictions(self, scored: Scored, mapping: str) -> pd.DataFrame:
        """One row per stimulus, with its score as given and as mapped."""
        opinions = self.opinions[scored.rows]
        names = ("stimulus", "content", "distortion")
        return pd.DataFrame(
            {"database": self.name, "metric": scored.candidate.name}
            | {name: self.labels(name)[scored.rows] for name in names}
            | {"mos": opinions.mos, "ci": opinions.ci, "score": scored.scores}
            | {"mapped": fit_curve(scored.upward, opinions.mos, mapping)(scored.upward)}
        )


def predictions_of(fitted: Any, features: pd.DataFrame) -> np.ndarray:
    """An estimator's predictions, checked."""
    scores = np.asarray(fitted.predict(features), dtype=float).ravel()
    if len(scores) != len(features) or not np.isfinite(scores).all():
        raise InputError(f"{type(fitted).__name__} must predict one finite number for each row")
    return scores


def join_notes(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def _label(cell: Any) -> str:
    if pd.isna(cell):
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _one_spelling(contents: np.ndarray) -> np.ndarray:
    """Loot and loot are one content, and must not fall on both sides of a split."""
    spellings: dict[str, str] = {}
    names = [spellings.setdefault(stimulus_key(name), name) for name in contents.tolist()]
    return np.array(names, dtype=str)


def _takes_groups(estimator: Any) -> bool:
    """Whether ``fit`` wants the contents, as a search over a splitter like GroupKFold does."""
    from sklearn.utils.metadata_routing import get_routing_for_object
    from sklearn.utils.validation import has_fit_parameter

    splitter = get_routing_for_object(getattr(estimator, "cv", None))
    return has_fit_parameter(estimator, "groups") or bool(splitter.consumes("split", ["groups"]))
