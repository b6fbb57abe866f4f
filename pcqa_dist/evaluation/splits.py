"""Divisions of a database's contents into training and test sets."""

import itertools
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from pcqa_dist.databases.matching import stimulus_key
from pcqa_dist.errors import InputError
from pcqa_dist.models.training import content_folds

TEST_SHARE = 0.2
_MOST_SPLITS = 100_000


@dataclass(frozen=True)
class Split:
    """The contents to train on, and the contents to test on."""

    train: tuple[str, ...]
    test: tuple[str, ...]

    @classmethod
    def holding_out(cls, test: Iterable[str], contents: Sequence[str]) -> "Split":
        held = set(test)
        return cls(tuple(name for name in contents if name not in held), tuple(sorted(held)))


def content_splits(contents: Iterable[str], most: int | None, seed: int) -> list[Split]:
    """Every 80/20 split, or a seeded sample of ``most`` different ones if there are more."""
    names = sorted(set(contents))
    size = max(1, round(TEST_SHARE * len(names)))
    possible = math.comb(len(names), size)
    wanted = possible if most is None else min(most, possible)
    if wanted > _MOST_SPLITS:
        raise InputError(
            f"{len(names)} contents give more than the limit of {_MOST_SPLITS:,} splits; "
            "ask for a sample, such as --splits 200"
        )
    if wanted == possible:
        return [Split.holding_out(test, names) for test in itertools.combinations(names, size)]
    random = np.random.default_rng(seed)
    drawn: dict[frozenset[str], None] = {}
    while len(drawn) < wanted:
        drawn[frozenset(names[i] for i in random.choice(len(names), size, replace=False))] = None
    return [Split.holding_out(test, names) for test in drawn]


def fold_splits(contents: Iterable[str], seed: int) -> list[Split]:
    """Five 80/20 splits that between them test each content once."""
    names = sorted(set(contents))
    folds = content_folds(names, round(1 / TEST_SHARE), seed)
    return [Split.holding_out(itertools.compress(names, held), names) for held in folds]


def source_key(content: str) -> str:
    """What the names of one content share across databases, such as loot and loot_vox10_1200."""
    return re.sub(r"_vox\d+[^/]*$", "", stimulus_key(content))
