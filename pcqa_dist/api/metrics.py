"""What the metrics are, and what their values and options mean."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pcqa_dist.metrics.registry import metric_class, metric_names

if TYPE_CHECKING:
    import pandas


def list_metrics(*names: str) -> "pandas.DataFrame":
    """A row for each value of the named metrics, or of all: its meaning, range and direction."""
    import pandas

    return pandas.DataFrame(value_rows(names))


def value_rows(names: Iterable[str] = ()) -> list[dict[str, Any]]:
    return [
        {
            "metric": name,
            "column": f"{name}.{value.name}",
            "direction": value.direction,
            "range": value.range,
            "meaning": value.meaning,
        }
        for name in names or metric_names()
        for value in metric_class(name).values
    ]


def summary_rows(names: Iterable[str] = ()) -> list[dict[str, Any]]:
    return [
        {"metric": name, "summary": metric_class(name).summary} for name in names or metric_names()
    ]


def option_rows(names: Iterable[str] = ()) -> list[dict[str, Any]]:
    return [
        {
            "metric": name,
            "option": option.name,
            "default": option.default,
            "meaning": option.metadata["meaning"],
        }
        for name in names or metric_names()
        for option in metric_class(name).options()
    ]
