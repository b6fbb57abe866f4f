"""The metrics by name, and with their options as text."""

import difflib
import functools
import logging
import pkgutil
import re
import typing
from collections.abc import Callable, Iterable
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.base import Metric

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

_log = logging.getLogger(__name__)


@functools.cache
def _plugins() -> dict[str, type[Metric]]:
    """Other packages' metrics. A faulty one is left out, so that it stops nothing else."""
    from importlib.metadata import entry_points

    plugins = {}
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            plugins[entry.name] = _checked(entry.load(), entry.name)
        except Exception as error:  # importing a package can raise anything
            _log.warning(
                "The metric %s (%s) is left out: %s: %s. Mend or uninstall the package %s.",
                *(entry.name, entry.value, type(error).__name__, error),
                entry.dist and entry.dist.name,
            )
    return plugins


def _checked(kind: Any, name: str) -> type[Metric]:
    if not (isinstance(kind, type) and issubclass(kind, Metric)):
        raise TypeError("it is no subclass of Metric")
    if kind.name != name:
        raise ValueError(f"its entry point must have its name, {kind.name}")
    if name in _BUILT_IN:
        raise ValueError("one of ours has that name")
    return kind


def is_metric(name: str) -> bool:
    return name in _BUILT_IN or name in _plugins()


def metric_names() -> list[str]:
    """Our metrics, then those that other installed packages register."""
    return [*_BUILT_IN, *_plugins()]


def metric_class(name: str) -> type[Metric]:
    if name in _BUILT_IN:
        return pkgutil.resolve_name(f"pcqa_dist.metrics.{_BUILT_IN[name]}")
    if name in _plugins():
        return _plugins()[name]
    close = difflib.get_close_matches(name.lower(), metric_names(), n=1)
    hint = f"did you mean {close[0]}? " if close else ""
    raise InputError(f"There is no metric {name!r}; {hint}`pcqa metrics` lists them.")


def parse_metric(specification: str | Metric) -> Metric:
    """Read `name` or `name:option=value,option=value`."""
    if isinstance(specification, Metric):
        return specification
    name, _, text = (part.strip() for part in specification.partition(":"))
    others = [item.partition(":")[0].strip() for item in specification.split(",")[1:]]
    if any(map(is_metric, (other for other in others if "=" not in other))):
        raise InputError(
            f"{specification!r} names several metrics; repeat -m, as in -m mpeg -m pcqm, or in "
            "Python give a list."
        )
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
