"""What a metric declares."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from pcqa_dist.errors import InputError
from pcqa_dist.metrics.stages import CloudRef

Result = dict[str, Any]
MAX_NEIGHBOURS = 1024


class NoColourError(InputError):
    """A metric needs colours that a cloud does not have."""


@dataclass(frozen=True)
class Value:
    """One number that a metric gives. A `headline` value is shown where room is short."""

    name: str
    meaning: str
    range: str
    direction: Literal["higher", "lower", "none"]
    headline: bool = False


def option(
    default: Any,
    meaning: str,
    *,
    between: tuple[float, float] | None = None,
    choices: tuple[Any, ...] | None = None,
    parse: Callable[[str], Any] | None = None,
) -> Any:
    """Declare an option. Its text is read by `parse`, or else according to its annotation."""
    metadata = {"meaning": meaning, "between": between, "choices": choices, "parse": parse}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A frozen set of options, and a coroutine that measures a pair with them.

    Attributes
    ----------
    name : str
    version : int
        Raised whenever a value changes, which makes stores recompute and models refuse.
    summary : str
    values : tuple of Value
    passes : float
        Roughly how many stages over a cloud `measure` awaits; only the progress bar uses it.
    bytes_per_point : int
        The memory that its fields and rebuilt clouds take, per point of the pair.
    bytes_per_task : int
        The memory that each of its running tasks may take however few its points, as for a picture.
    alias : str or None
        The option `as`: the prefix of the metric's columns, if not its name.
    """

    name: ClassVar[str]
    version: ClassVar[int] = 1
    summary: ClassVar[str]
    values: ClassVar[tuple[Value, ...]]
    passes: ClassVar[float] = 1
    bytes_per_point: ClassVar[int] = 0
    bytes_per_task: ClassVar[int] = 0

    alias: str | None = dataclasses.field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        for declared in self.options():
            value, rules = getattr(self, declared.name), declared.metadata
            if value is None:
                continue
            if rules["between"] and not rules["between"][0] <= value <= rules["between"][1]:
                allowed = "a value from {:g} to {:g}".format(*rules["between"])
            elif rules["choices"] and value not in rules["choices"]:
                allowed = "one of " + ", ".join(map(str, rules["choices"]))
            else:
                continue
            raise InputError(
                f"{self.name}: {declared.name}={value} is not allowed; give {allowed}."
            )

    @classmethod
    def options(cls) -> list[dataclasses.Field[Any]]:
        return [declared for declared in dataclasses.fields(cls) if declared.metadata]

    @property
    def label(self) -> str:
        return self.alias or self.name

    def settings(self) -> Result:
        """The options as they appear in a row. Those left at None appear only once resolved."""
        chosen = {declared.name: getattr(self, declared.name) for declared in self.options()}
        return {name: value for name, value in chosen.items() if value is not None}

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        """Await stages, and return values by name.

        Other entries, such as a peak that was derived from the reference, join the row as settings.
        An undefined value is NaN; a failure is an exception.
        """
        raise NotImplementedError

    def require_colour(self, *clouds: CloudRef) -> None:
        for cloud in clouds:
            if "rgb" not in cloud.columns:
                raise NoColourError(
                    f"{cloud.name}: has no colour, which {self.name} needs; "
                    "give a coloured cloud, or use -m mpeg for geometry alone."
                )

    def require_positions(self, count: int, *clouds: CloudRef) -> None:
        for cloud in clouds:
            if cloud.positions < count:
                raise InputError(
                    f"{cloud.name}: has {cloud.positions} distinct points, but {self.name} needs "
                    f"at least {count}; give a larger cloud or ask for fewer neighbours."
                )
