"""Taking the arguments that several verbs share, and refusing those that are unusable."""

from collections.abc import Collection, Iterator, Set
from numbers import Integral
from pathlib import Path
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import read_cloud
from pcqa_dist.io.paths import PathLike, absolute, exists, is_url


def several(given: Any) -> list[Any]:
    """None, one item or several, as a list. Tables and arrays can be iterated, but are one item."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple | Set | Iterator) else [given]


def as_cloud(cloud: Cloud | PathLike) -> Cloud:
    return cloud if isinstance(cloud, Cloud) else read_cloud(cloud)


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {name} {value!r}; choose from {', '.join(choices)}.")


def require_whole(name: str, number: int, least: int, most: int | None = None) -> None:
    if not isinstance(number, Integral) or number < least or (most is not None and number > most):
        allowed = f"from {least} up" if most is None else f"from {least} to {most}"
        raise InputError(f"{name}={number!r} is unusable; give a whole number {allowed}.")


def require_new(output: PathLike, overwrite: bool) -> None:
    """Refuse to write a file or URL where there is something that has to be kept."""
    if Path(output).expanduser().is_dir():
        raise InputError(f"{output} is a folder; name a file.")
    if not overwrite and exists(absolute(output)):
        raise InputError(f"{output} already exists; name another file, or pass --overwrite.")


def output_folder(output: PathLike) -> Path:
    """The path of a local folder, which need not exist yet."""
    if is_url(output):
        raise InputError(f"{output} is a URL; write to a local folder, then copy that.")
    path = Path(output).expanduser()
    if path.is_file():
        raise InputError(f"{output} is a file; name a folder.")
    return path
