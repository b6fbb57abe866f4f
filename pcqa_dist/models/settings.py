"""How a model's features were computed, and whether a table's were computed likewise."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError

Setting = bool | int | float | str


@dataclass(frozen=True)
class MetricUse:
    """A metric as it ran for the training data.

    Attributes
    ----------
    label : str
        The prefix of its columns.
    options : mapping
        Those that must be the same for every stimulus. Options that a metric derives from each
        cloud, such as a peak, are not among them.
    defaults : mapping
        What each of those options is in a table that does not state it.
    """

    label: str
    name: str
    version: int
    options: Mapping[str, Setting]
    defaults: Mapping[str, Setting]

    def __post_init__(self) -> None:
        settings = [*self.options.values(), *self.defaults.values()]
        if (
            (type(self.label), type(self.name), type(self.version)) != (str, str, int)
            or self.options.keys() != self.defaults.keys()
            or not all(isinstance(each, Setting) for each in settings)
        ):
            raise ValueError("a metric's record is incomplete")

    @property
    def specification(self) -> str:
        """The metric as `-m` takes it."""
        items = [f"{n}={value}" for n, value in self.options.items() if value != self.defaults[n]]
        items += [f"as={self.label}"] if self.label != self.name else []
        return f"{self.name}:{','.join(items)}" if items else self.name

    def check(self, columns: Any, model: str) -> None:
        """Refuse columns that come from another metric, version or options."""
        needed = {"metric": self.name, "version": self.version, **self.options}
        unstated = {"metric": self.label, "version": self.version, **self.defaults}
        for name, value in needed.items():
            column = f"{self.label}.{name}"
            for found in stated_settings(columns, column, unstated[name]) - {plain_setting(value)}:
                remedy = "train the model again" if name == "version" else "use another model"
                raise InputError(
                    f"the model {model} needs {column} = {value}, not {found}; "
                    f"compute the features with -m {self.specification}, or {remedy}"
                )


def stated_settings(columns: Any, column: str, default: Setting) -> set[Setting]:
    """The different values in a column of settings. A blank, or no column, means the default."""
    cells = set(np.ravel(columns[column]).tolist()) if column in columns else {None}
    return {plain_setting(default if _is_blank(cell) else cell) for cell in cells}


def plain_setting(value: Any) -> Setting:
    """One spelling for 81, 81.0 and "81", which a table's format may turn into each other."""
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return {"true": 1, "false": 0}.get(str(value).lower(), str(value))
    return int(number) if number.is_integer() else number


def _is_blank(cell: Any) -> bool:
    return not isinstance(cell, Setting) or cell == "" or cell != cell
