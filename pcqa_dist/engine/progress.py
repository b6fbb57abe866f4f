"""A progress bar with the time left, on stderr, for work that turns out to be long."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

Advance = Callable[[float], None]

DELAY_SECONDS = 2

# tqdm's own lock is a multiprocessing one, which takes time to make and leaks when killed.
tqdm.set_lock(threading.RLock())


@contextmanager
def progress_bar(title: str, total: float) -> Iterator[Advance]:
    """Gives a function that any thread can call with an amount of work that it has done."""
    watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    lock = threading.Lock()
    with tqdm(
        desc=title,
        total=total,
        delay=DELAY_SECONDS,
        mininterval=0.2 if watched else 5,  # a log file keeps every update
        miniters=0,
        smoothing=0,
        leave=False,
        bar_format="{desc} {percentage:3.0f}% |{bar:30}| {elapsed} so far, {remaining} left",
    ) as bar:

        def advance(amount: float) -> None:
            with lock:
                bar.update(min(amount, total - bar.n))

        yield advance


class Share:
    """One batch's share of a bar. Its steps are estimates, so they stop short of its end."""

    def __init__(self, advance: Advance, weight: float, steps: float) -> None:
        self._advance, self._weight, self._steps, self._left = advance, weight, steps, weight

    def step(self, steps: float) -> None:
        amount = min(self._weight * steps / self._steps, 0.5 * self._left)
        self._left -= amount
        self._advance(amount)

    def finish(self) -> None:
        self._advance(self._left)
        self._left = 0
