"""The metrics by name, their specifications as text, and the meaning of their columns."""

import difflib
import functools
import pkgutil
import re
import typing
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.base import Metric, Value

ENTRY_POINT_GROUP = "pcqa_dist.metrics"

_BUILT_IN = {
    "pointpca_plus": "pointpca_plus:PointPcaPlus",
    "pointpca_plus_reverse": "pointpca_plus:PointPcaPlusReverse",
    "mpeg": "mpeg:Mpeg",
    "frsvr": "frsvr:Frsvr",
    "iw_ssim_p": "projection:IwSsimP",
    "ssim_p": "projection:SsimP",
    "ms_ssim_p": "projection:MsSsimP",
    "vifp_p": "projection:VifpP",
    "psnr_p": "projection:PsnrP",
    "pcqm": "pcqm:Pcqm",
    "pointssim": "pointssim:PointSsim",
    "plane2plane": "plane2plane:PlaneToPlane",
    "pointpca": "pointpca:PointPca",
    "graphsim": "graphsim:GraphSim",
    "pcm_rr": "pcm_rr:PcmRr",
    "bitdance": "bitdance:BitDance",
}
_LABEL = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_TRUTH = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


@functools.cache
def _plugins() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}


def metric_names() -> list[str]:
    """Our metrics, then those that other installed packages register."""
    return list(dict.fromkeys([*_BUILT_IN, *_plugins()]))


def metric_class(name: str) -> type[Metric]:
    if name in _BUILT_IN:
        return pkgutil.resolve_name(f"pcqa_dist.metrics.{_BUILT_IN[name]}")
    if name in _plugins():
        return pkgutil.resolve_name(_plugins()[name])
    close = difflib.get_close_matches(name.lower(), metric_names(), n=1)
    hint = f"did you mean {close[0]}? " if close else ""
    raise InputError(f"There is no metric {name!r}; {hint}`pcqa metrics` lists them.")


def parse_metric(specification: str | Metric) -> Metric:
    """Read `name` or `name:option=value,option=value`."""
    if isinstance(specification, Metric):
        return specification
    name, _, text = (part.strip() for part in specification.partition(":"))
    kind = metric_class(name)
    annotations = typing.get_type_hints(kind)
    parsers = {
        declared.name: declared.metadata["parse"] or _parser_for(annotations[declared.name])
        for declared in kind.options()
    } | {"as": _parse_label}
    chosen: dict[str, Any] = {}
    for item in filter(str.strip, text.split(",")):
        option, _, value = (part.strip() for part in item.partition("="))
        if option not in parsers or option in chosen or not value:
            raise InputError(
                f"{name}: cannot use {item.strip()!r}; write OPTION=VALUE, once each, "
                f"with the options {', '.join(parsers)}."
            )
        try:
            chosen[option] = parsers[option](value)
        except InputError:
            raise
        except (ValueError, KeyError):
            raise InputError(
                f"{name}: {value!r} is not a value for {option}; see `pcqa metrics {name}`."
            ) from None
    return kind(alias=chosen.pop("as", None), **chosen)


def parse_metrics(specifications: Iterable[str | Metric]) -> list[Metric]:
    """Read several metrics, or `all`, and see that each label means one thing."""
    given = list(specifications)
    by_label: dict[str, Metric] = {}
    for metric in (parse_metric(item) for item in given if item != "all"):
        if by_label.setdefault(metric.label, metric) != metric:
            raise InputError(
                f"{metric.label} is asked for twice, with different options; give one of them "
                f"its own column prefix, as in {metric.name}:as=other,OPTION=VALUE."
            )
    if "all" in given:
        return list(({name: parse_metric(name) for name in metric_names()} | by_label).values())
    return list(by_label.values())


def _parser_for(annotation: Any) -> Callable[[str], Any]:
    kind = (typing.get_args(annotation) or (annotation,))[0]  # `float | None` reads as float
    return (lambda text: _TRUTH[text.lower()]) if kind is bool else kind


def _parse_label(text: str) -> str:
    if not _LABEL.fullmatch(text):
        raise InputError(f"as={text} cannot prefix columns; use letters, digits, _ and -.")
    return text


def column_metric(column: str, table: Any = None) -> type[Metric] | None:
    """The metric that a column belongs to. `table` tells which metric a label stands for."""
    label, dot, _ = column.partition(".")
    if table is not None and f"{label}.metric" in table:
        names = (name for name in np.ravel(table[f"{label}.metric"]) if isinstance(name, str))
        label = next(filter(None, names), label)
    return metric_class(label) if dot and (label in _BUILT_IN or label in _plugins()) else None


def column_value(column: str, table: Any = None) -> Value | None:
    """What a column means, if it holds a value of a known metric."""
    metric, name = column_metric(column, table), column.partition(".")[2]
    return next((value for value in metric.values if value.name == name), None) if metric else None


def is_setting(column: str, table: Any = None) -> bool:
    """Whether a column tells how a metric ran (an option, its version), and so is no feature."""
    return column_metric(column, table) is not None and column_value(column, table) is None
