"""The JSON file of a reference's PCM_RR features."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.paths import PathLike, is_url, local_path, open_binary

_FORMAT, _VERSION = "pcqa_dist.pcm_rr", 1
_FEATURES = 21
_MAX_BYTES = 65536
_LARGEST = 1e40
_REMEDY = "make one from the reference with `pcqa pcm-rr save`."


@dataclass(frozen=True)
class ReducedReference:
    """All that PCM_RR needs of a reference.

    Attributes
    ----------
    metric_version : int
    corner : (x, y, z)
    unit : float
        With `corner`, the grid on which distorted clouds are to be measured.
    features : dict
        The 21 features for each source of normals: "estimated", "file" or both.
    """

    metric_version: int
    corner: tuple[float, ...]
    unit: float
    features: dict[str, tuple[float, ...]]


def check_destination(path: PathLike) -> None:
    """Only an earlier file of features may be replaced, and not a cloud named by mistake."""
    name = os.fspath(path)
    if is_url(name):
        raise InputError(f"{name}: features are saved only to local files; give a path.")
    if local_path(name).exists() and _content(name) is None:
        raise InputError(f"{name}: exists, and holds no PCM_RR features; choose another name.")


def write_reduced_reference(path: PathLike, reduced: ReducedReference) -> None:
    content = {"format": _FORMAT, "version": _VERSION, **asdict(reduced)}
    with replacing(path) as draft:
        draft.write_text(f"{json.dumps(content, indent=1)}\n")


def read_reduced_reference(path: PathLike, metric_version: int) -> ReducedReference:
    name, content = os.fspath(path), _content(path)
    if content is None:
        raise InputError(f"{name}: is not a file of PCM_RR features; {_REMEDY}")
    if (content.get("version"), content.get("metric_version")) != (_VERSION, metric_version):
        raise InputError(f"{name}: was saved by another version of pcm_rr; {_REMEDY}")
    try:
        features = {source: _numbers(v, _FEATURES) for source, v in content["features"].items()}
        corner, (unit,) = _numbers(content["corner"], 3), _numbers([content["unit"]], 1)
        if unit < 1 / _LARGEST or not features or features.keys() - {"estimated", "file"}:
            raise ValueError(name)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{name}: its features are incomplete or damaged; {_REMEDY}") from None
    return ReducedReference(metric_version, corner, unit, features)


def _content(path: PathLike) -> dict[str, Any] | None:
    """What a file holds, if it is one of ours."""
    with open_binary(path) as file:
        try:
            content = json.loads(file.read(_MAX_BYTES))
        except (ValueError, RecursionError):
            return None
    return content if isinstance(content, dict) and content.get("format") == _FORMAT else None


def _numbers(values: Any, count: int) -> tuple[float, ...]:
    if len(values) != count or not all(abs(value) <= _LARGEST for value in values):
        raise ValueError(values)
    return tuple(map(float, values))
