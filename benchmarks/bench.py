"""What the command hands to every suite."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from benchmarks.peer import Peer


@dataclass
class Bench:
    """`folder` is for generated files. Empty `metrics` or `interfaces` mean the suite's own."""

    folder: Path
    data: Path | None
    sizes: tuple[int, ...]
    kinds: tuple[str, ...]
    metrics: tuple[str, ...]
    interfaces: tuple[str, ...]

    @property
    def real_data(self) -> Path:
        if self.data is None:
            raise click.UsageError("This suite needs the real clouds; give --data.")
        return self.data

    @cached_property
    def peer(self) -> "Peer":
        data = self.real_data
        from benchmarks.peer import Peer  # needs the extra `benchmark`, which other suites do not

        return Peer(data, self.folder)
