"""The meaning of a table's columns: which metric each belongs to, and what it holds."""

from typing import Any

import numpy as np

from pcqa_dist.metrics.base import Metric, Value
from pcqa_dist.metrics.registry import is_metric, metric_class


def column_metric(column: str, table: Any = None) -> type[Metric] | None:
    """The metric that a column belongs to. `table` tells which metric a label stands for."""
    label, dot, _ = column.partition(".")
    if table is not None and f"{label}.metric" in table:
        names = (name for name in np.ravel(table[f"{label}.metric"]) if isinstance(name, str))
        label = next(filter(None, names), label)
    return metric_class(label) if dot and is_metric(label) else None


def column_value(column: str, table: Any = None) -> Value | None:
    """What a column means, if it holds a value of a known metric."""
    metric, name = column_metric(column, table), column.partition(".")[2]
    return next((value for value in metric.values if value.name == name), None) if metric else None


def is_setting(column: str, table: Any = None) -> bool:
    """Whether a column tells how a metric ran (an option, its version), and so is no feature."""
    return column_metric(column, table) is not None and column_value(column, table) is None
