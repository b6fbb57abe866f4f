"""The stages that a metric is written in.

A metric's `measure` is a coroutine. It awaits stages, and the engine decides where, when and in
what chunks they run. Stages that are alike run once, whichever metric or pair asks for them.

A stage over a cloud calls `function(anchors, *args)` on a few thousand positions at a time, as
`Points`. Each `CloudRef` among `args` arrives as a `Halo`, which searches that cloud exactly.
`function` is a plain module-level function, and what it gives for one position must not depend on
which others came with it.
"""

from collections.abc import Awaitable, Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from pcqa_dist.metrics.reducers import Reducer

T = TypeVar("T")
Requests = Generator[list["Stage[Any]"], list[Any], T]


@dataclass(frozen=True)
class CloudRef:
    """What a metric knows about a whole cloud, wherever its points are.

    Attributes
    ----------
    name : str
        For messages.
    points, positions : int
        The number of points, and of distinct positions among them.
    low, high : (x, y, z)
        The bounding box.
    on_grid, single_precision : bool
        Whether every coordinate is a whole number, and whether every one is a float32.
    columns : tuple of str
        The names in `Points.members`.
    """

    key: str
    name: str
    points: int
    positions: int
    low: tuple[float, ...]
    high: tuple[float, ...]
    on_grid: bool
    single_precision: bool
    columns: tuple[str, ...]

    @property
    def sides(self) -> tuple[float, ...]:
        return tuple(high - low for low, high in zip(self.low, self.high, strict=True))


@dataclass(frozen=True)
class Stage(Generic[T]):
    """A request to the engine. Awaiting it gives a `T`, or raises what its function raised."""

    function: Callable[..., Any]
    args: tuple[Any, ...]

    def __await__(self) -> Requests[T]:
        (outcome,) = yield [self]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@dataclass(frozen=True)
class Pass(Stage[T]):
    """A stage that visits every position of a cloud."""

    cloud: CloudRef


@dataclass(frozen=True)
class Pool(Pass[dict[str, Any]]):
    reducers: Mapping[str, "Reducer"]
    maps: Mapping[str, Sequence[str]] = field(default_factory=dict)
    side: str = "reference"


class AddFields(Pass[CloudRef]):
    pass


class Rebuild(Pass[CloudRef]):
    pass


def pool(
    function: Callable[..., Mapping[str, Any]],
    cloud: CloudRef,
    *args: Any,
    reducers: Mapping[str, "Reducer"],
    maps: Mapping[str, Sequence[str]] | None = None,
    side: str = "reference",
) -> Pool:
    """Reduce the columns that `function` returns, each by the reducer of its name.

    A column has its points along the last axis. `maps` names the rows of those columns, with one
    entry per position, that `--maps` keeps; `side` says whether they belong to the reference or the
    distorted cloud. Awaiting gives each reducer's result by name.
    """
    return Pool(function, args, cloud, reducers, maps or {}, side)


def add_fields(
    function: Callable[..., Mapping[str, Any]], cloud: CloudRef, *args: Any
) -> AddFields:
    """The same cloud, with the arrays that `function` returns, a row per position, as `fields`."""
    return AddFields(function, args, cloud)


def rebuild(function: Callable[..., Mapping[str, Any]], cloud: CloudRef, *args: Any) -> Rebuild:
    """A new cloud of the rows that `function` returns: `xyz`, and other columns as `members`.

    Rows that land on one position become its members, which makes this a group-by and a scatter.
    """
    return Rebuild(function, args, cloud)


def call(function: Callable[..., T], *args: Any) -> Stage[T]:
    """Run `function(*args)` as one task. For heavy work that is not per point, such as an image."""
    return Stage(function, args)


class Waiter:
    """Steps through an awaitable: `requests` are what it waits for, until `outcome` is known."""

    def __init__(self, awaitable: Awaitable[Any]) -> None:
        self._steps: Any = awaitable.__await__()
        self.requests: list[Stage[Any]] = []
        self.outcome: Any = None
        self.resume(None)

    def resume(self, outcomes: list[Any] | None) -> None:
        try:
            self.requests = self._steps.send(outcomes)
        except StopIteration as finished:
            self.requests, self.outcome = [], finished.value
        except Exception as error:
            self.requests, self.outcome = [], error


class together:  # lower case, since it reads as a verb among the other stages
    """Await several stages or coroutines side by side, and give their results as a list."""

    def __init__(self, *awaitables: Awaitable[Any]) -> None:
        self._awaitables = awaitables

    def __await__(self) -> Requests[list[Any]]:
        waiters = [Waiter(awaitable) for awaitable in self._awaitables]
        while waiting := [waiter for waiter in waiters if waiter.requests]:
            outcomes = iter((yield [stage for waiter in waiting for stage in waiter.requests]))
            for waiter in waiting:
                waiter.resume([next(outcomes) for _ in waiter.requests])
        for waiter in waiters:
            if isinstance(waiter.outcome, Exception):
                raise waiter.outcome
        return [waiter.outcome for waiter in waiters]
