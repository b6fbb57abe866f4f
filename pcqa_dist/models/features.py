"""Which columns of a table are features, and which of its rows have them all."""

import difflib
import logging
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.io.frames import numbers
from pcqa_dist.io.names import known_column, some
from pcqa_dist.metrics.columns import column_metric, column_value
from pcqa_dist.models.settings import MetricUse, plain_setting, stated_settings

logger = logging.getLogger(__name__)

_FROM_RATINGS = frozenset({"mos", "std", "ci", "votes", "ratings"})
_LABELLED = re.compile(r"[^\W\d][\w-]*\.[^\W\d].*")
# Headings that suggest the answer, one viewer's rating or a row's number, or were blank.
_SUSPECT = re.compile(
    r"(?<![a-z])(d?mos|obs(erver)?|partner|rat(er|ings?)|subj(ect(ive)?)?|votes?|id|index|unnamed)"
    r"(?![a-z])|^column_[0-9]+$",
    re.IGNORECASE,
)


def feature_columns(table: pd.DataFrame, chosen: str | Iterable[str] | None = None) -> list[str]:
    """The columns to learn from.

    Parameters
    ----------
    chosen : str or sequence of str, optional
        Columns, metrics' labels or patterns such as "mpeg.*_psnr". By default, every numeric
        column named `<label>.<value>` that is not a setting; if there is none, the other numeric
        columns whose names do not suggest ratings.
    """
    if chosen:
        patterns = [chosen] if isinstance(chosen, str) else chosen
        return list(dict.fromkeys(name for each in patterns for name in _matching(table, each)))
    numeric = table.select_dtypes("number").dropna(axis="columns", how="all")
    usable = [name for name in numeric.columns if _may_be_feature(name, table)]
    if columns := [name for name in usable if _LABELLED.fullmatch(name)] or usable:
        return columns
    raise InputError("the table has no features; compute some with `pcqa run -m METRIC`")


def complete_rows(table: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """Which rows have a finite number in all these columns. The others are counted in the log."""
    finite = np.column_stack([np.isfinite(numbers(table, name)) for name in columns])
    complete = np.asarray(finite.all(axis=1))
    worst = columns[int(finite.sum(axis=0).argmin())]
    if not complete.any():
        raise InputError(
            f"no row is complete: {worst} is missing, NaN or infinite in "
            f"{len(table) - finite.sum(axis=0).min()} of {len(table)}; compute or add it"
        )
    if not complete.all():
        counts = (np.count_nonzero(~complete), len(table))
        logger.info("Left out %d of %d rows as incomplete, most often in %s", *counts, worst)
    return complete


def metric_uses(table: pd.DataFrame, columns: Sequence[str]) -> tuple[MetricUse, ...]:
    """How the metrics behind these columns ran. It must be the same for every row."""
    uses = []
    for label, column in {name.partition(".")[0]: name for name in columns}.items():
        if (metric := column_metric(column, table)) is None:
            continue
        # An option that defaults to None or "auto" is settled cloud by cloud.
        defaults = {
            option.name: option.default
            for option in metric.options()
            if isinstance(option.default, bool | int | float | str) and option.default != "auto"
        }
        stated: dict[str, Any] = {"metric": label, "version": metric.version, **defaults}
        for name, default in list(stated.items()):
            found = stated_settings(table, f"{label}.{name}", default)
            if len(found) > 1:
                raise InputError(
                    f"the rows differ in {label}.{name} ({some(sorted(found, key=str))}); "
                    "one model needs features that were all computed alike"
                )
            value = found.pop()
            stated[name] = default if value == plain_setting(default) else value
        options = {name: stated[name] for name in defaults}
        uses.append(MetricUse(label, metric.name, stated["version"], options, defaults))
    return tuple(uses)


def _may_be_feature(name: str, table: pd.DataFrame) -> bool:
    if column_metric(name, table):
        return column_value(name, table) is not None
    return not (known_column(name) or name.endswith(".version") or _SUSPECT.search(name))


def _matching(table: pd.DataFrame, pattern: str) -> list[str]:
    if (known_column(pattern) or "") in _FROM_RATINGS:
        raise InputError(f"{pattern} comes from the ratings, and is no feature; leave it out")
    if pattern in table:
        if column_metric(pattern, table) and not column_value(pattern, table):
            raise InputError(f"{pattern} is a setting, and no feature; leave it out")
        return [pattern]
    names = [name for name in table.select_dtypes("number").columns if _may_be_feature(name, table)]
    if found := [n for n in names if fnmatchcase(n, pattern) or n.startswith(f"{pattern}.")]:
        return found
    choices = [*dict.fromkeys(name.partition(".")[0] for name in names)]
    close = difflib.get_close_matches(pattern, [*choices, *names], n=1)
    hint = f"did you mean {close[0]}?" if close else f"the table has {some(choices) or 'none'}"
    raise InputError(f"no feature is named {pattern!r}; {hint}")
