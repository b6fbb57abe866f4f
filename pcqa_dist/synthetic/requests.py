"""Reading requests for distortions, such as ``wpc`` or ``gaussian-noise:geometry=2``."""

from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.synthetic.distortions import (
    ColourNoise,
    Distortion,
    GaussianNoise,
    Octree,
    RandomDownsampling,
)

_KINDS: dict[str, Any] = {
    kind.name: kind for kind in (Octree, GaussianNoise, ColourNoise, RandomDownsampling)
}
_SETS = {
    "wpc": (Octree.name, GaussianNoise.name),
    "sjtu": (ColourNoise.name, RandomDownsampling.name),
    "all": tuple(_KINDS),
}


def parse_distortions(requests: str | Iterable[str] | None) -> list[Distortion]:
    """The distinct distortions asked for. Options left out take each of their usual values."""
    texts = [requests] if isinstance(requests, str) else list(requests or ["all"])
    texts = [
        str(text).strip().lower().replace("_", "-").replace("color", "colour") for text in texts
    ]
    names = [name for text in texts for name in _SETS.get(text, [text])]
    return list(dict.fromkeys(distortion for name in names for distortion in _parse(name)))


def _parse(text: str) -> list[Distortion]:
    name, _, listed = (part.strip() for part in text.partition(":"))
    if name not in _KINDS:
        raise InputError(
            f"There is no distortion {text!r}; choose from {', '.join(_KINDS)}, or one of the "
            f"sets {', '.join(_SETS)}, which take no options."
        )
    kind, options = _KINDS[name], {}
    for item in filter(str.strip, listed.split(",")):
        option, _, value = (part.strip() for part in item.partition("="))
        if option in options:
            raise InputError(f"{text}: {option} is given twice; ask for {name} once for each.")
        options[option] = _value(kind, option, value)
    return [replace(kind(*rung), **options) for rung in kind.ladder]


def _value(kind: Any, option: str, text: str) -> float:
    known = {field.name: field for field in fields(kind)}
    if option not in known:
        usage = ",".join(f"{name}=N" for name in known)
        raise InputError(f"{kind.name} has no option {option!r}; write {kind.name}:{usage}.")
    number: Any = known[option].type
    least, most = known[option].metadata["range"]
    try:
        if least <= number(text) <= most:
            return number(text)
    except ValueError:
        pass
    wanted = "a whole number" if number is int else "a number"
    raise InputError(f"{kind.name}: {option} is {text!r}; give {wanted} from {least} to {most:g}.")
