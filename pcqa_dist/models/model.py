"""A trained model: a regressor, what it needs, and where it came from."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some
from pcqa_dist.models.inputs import Array
from pcqa_dist.models.regressors import Blend
from pcqa_dist.models.settings import MetricUse

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
SUFFIX = ".npz"


@dataclass(frozen=True, eq=False)
class Guard:
    """Takes off a score what only the opposite direction of a metric can see.

    Features anchored at the distorted cloud never visit a part of the reference that is missing.
    So one judge scores both directions, and any shortfall of the opposite one, beyond a margin,
    is the penalty.

    Attributes
    ----------
    judge : Blend
        A regressor on the model's own direction.
    opposite : MetricUse
        The metric with the same values in the other direction.
    """

    judge: Blend
    opposite: MetricUse
    margin: float

    def __post_init__(self) -> None:
        if not 0 <= self.margin < math.inf:
            raise ValueError("the guard's margin is not a size")

    @property
    def counterparts(self) -> dict[str, str]:
        """For each column of the judge, that of the opposite direction."""
        label = self.opposite.label
        return {name: f"{label}.{name.partition('.')[2]}" for name in self.judge.columns}

    def penalty(self, columns: Mapping[str, Array]) -> Array:
        swapped = {own: columns[other] for own, other in self.counterparts.items()}
        shortfall = self.judge.predict(columns) - self.judge.predict(swapped)
        return np.maximum(shortfall - self.margin, 0)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A named, versioned regressor from features to MOS.

    Attributes
    ----------
    uses : tuple of MetricUse
        The metrics behind the features. A user's own columns have none.
    scale : (float, float)
        The lowest and the highest MOS; predictions stay within them.
    contents : tuple of str
        The references that it was trained on, which are no test of it.
    training : mapping
        The recipe, the seed and the data.
    validation : sequence of mappings
        Figures on held-out contents, one mapping per database.
    """

    name: str
    version: int
    regressor: Blend
    uses: tuple[MetricUse, ...]
    scale: tuple[float, float]
    guard: Guard | None = None
    description: str = ""
    contents: tuple[str, ...] = ()
    training: Mapping[str, Any] = field(default_factory=dict)
    validation: Sequence[Mapping[str, Any]] = ()

    def __post_init__(self) -> None:
        check_name(self.name)
        if type(self.version) is not int or not 1 <= self.version < 10**6:
            raise ValueError("the version is not a whole number from 1")
        if len(self.scale) != 2 or not -math.inf < self.scale[0] < self.scale[1] < math.inf:
            raise ValueError("the scale is not a range")
        if not all(isinstance(text, str) for text in (self.description, *self.contents)):
            raise ValueError("the description or a content's name is not text")
        if not all(isinstance(each, Mapping) for each in (self.training, *self.validation)):
            raise ValueError("the record of training is malformed")

    def __repr__(self) -> str:
        return f"<Model {self.full_name} on {len(self.features)} features>"

    @property
    def full_name(self) -> str:
        """`NAME@VERSION`, which means this model whatever versions follow."""
        return versioned_name(self.name, self.version)

    @property
    def features(self) -> list[str]:
        """The columns without which there is no prediction."""
        judged = self.guard.judge.columns if self.guard else []
        return list(dict.fromkeys([*self.regressor.columns, *judged]))

    @property
    def all_uses(self) -> list[MetricUse]:
        return [*([self.guard.opposite] if self.guard else []), *self.uses]

    @property
    def metrics(self) -> list[str]:
        """The metrics to compute for it, the guard's included, as `-m` takes them."""
        return [use.specification for use in self.all_uses]

    def is_guarded(self, columns: Any) -> bool:
        """Whether the guard applies. It does unless the table has nothing of its metric."""
        prefix = self.guard and f"{self.guard.opposite.label}."
        return bool(prefix and any(str(name).startswith(prefix) for name in columns))

    def needs(self, columns: Any) -> list[str]:
        """The columns that `predict` reads from such a table, which must have them all."""
        guard = self.guard if self.is_guarded(columns) else None
        needed = [*self.features, *(guard.counterparts.values() if guard else ())]
        if missing := [name for name in needed if name not in columns]:
            labels = {name.partition(".")[0] for name in missing}
            asked = [f"-m {use.specification}" for use in self.all_uses if use.label in labels]
            remedy = f"compute them with {' '.join(asked)}" if asked else "add those columns"
            raise InputError(
                f"the model {self.name} needs features that are missing ({some(missing, 3)}); "
                + remedy
            )
        return needed

    def check_metrics(self, metrics: Sequence[Any]) -> None:
        """Refuse, before they run, metrics whose features `predict` would refuse."""
        for metric in metrics:
            settings = metric.settings() | {"metric": metric.name, "version": metric.version}
            row = {f"{metric.label}.{name}": value for name, value in settings.items()}
            for use in self.all_uses:
                if use.label == metric.label:
                    use.check(row, self.name)

    def predict(self, columns: Any) -> Array:
        """The predicted MOS of each row.

        Parameters
        ----------
        columns : mapping of column name to array, DataFrame or Dataset

        Raises
        ------
        InputError
            If a feature is missing or not finite, or was computed with other options or by
            another version of its metric.
        """
        guard = self.guard if self.is_guarded(columns) else None
        values = finite_columns(columns, self.needs(columns))
        for use in self.all_uses if guard else self.uses:
            use.check(columns, self.name)
        with np.errstate(over="ignore", invalid="ignore"):
            scores = self.regressor.predict(values) - (guard.penalty(values) if guard else 0)
        if not np.isfinite(scores).all():
            raise InputError(f"the model {self.name} overflows on these features; train it again")
        return scores.clip(*self.scale)


def versioned_name(name: str, version: int) -> str:
    return f"{name}@{version}"


def check_name(name: str) -> None:
    """Refuse a name that could be taken for a path."""
    if not isinstance(name, str) or not NAME.fullmatch(name) or name.lower().endswith(SUFFIX):
        raise InputError(
            f"{name!r} cannot name a model; use up to 64 letters, digits and _ . -, "
            f"start with a letter or digit, and do not end in {SUFFIX}"
        )


def finite_columns(columns: Any, names: Sequence[str]) -> dict[str, Array]:
    """The named columns as float64 arrays of one length, with no NaN or infinity."""
    found = {}
    for name in names:
        if name not in columns:
            raise InputError(f"the feature {name} is missing; add that column")
        try:
            found[name] = values = np.atleast_1d(np.asarray(columns[name], dtype=np.float64))
        except (TypeError, ValueError):
            raise InputError(f"the feature {name} is not all numbers; correct it") from None
        if values.shape != (len(found[names[0]]),):
            raise InputError(f"the feature {name} has the shape {values.shape}; give one a row")
        if lacking := np.count_nonzero(~np.isfinite(values)):
            raise InputError(
                f"the feature {name} is missing, NaN or infinite in {lacking} of {len(values)} "
                "rows; a model needs every feature, so compute it or leave those rows out"
            )
    return found
