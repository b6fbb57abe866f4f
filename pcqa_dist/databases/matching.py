"""Match the names of stimuli across files that spell them differently."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from pcqa_dist.io.names import name_key

# WPC's G-PCC files end in _rounded on disk only, and SJTU's unicorn has four spellings.
_ALIASES = (
    (re.compile(r"(_pqs_\d+_qs_\d+)_rounded$"), r"\1"),
    (re.compile(r"\b(ulb|ubl)[ _-]?unicorn"), "unicorn"),
)
_SPLITS = {"training": "train", "val": "validation", "valid": "validation", "testing": "test"}


def stimulus_key(name: str) -> str:
    """What the spellings of one stimulus or content share."""
    key = name_key(name)
    for pattern, replacement in _ALIASES:
        key = pattern.sub(replacement, key)
    return key


def split_name(name: str) -> str:
    """Our spelling of "Training", "val" and the like."""
    name = name.strip().lower()
    return _SPLITS.get(name, name)


def match_names(names: Sequence[str], known: Sequence[str]) -> list[int | None]:
    """For each name, the index of the same stimulus in `known`, or None.

    Equal names match first, then those that differ in case or extension, then a name and a
    path that ends in it. A match is always one to one.
    """
    matches: dict[int, int] = {}
    spellings: list[Callable[[str], str]] = [str, stimulus_key, _last_part]
    for spelling in spellings:
        groups: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, (listed, taken) in enumerate([(names, matches), (known, {*matches.values()})]):
            for index, name in enumerate(listed):
                if index not in taken:
                    groups[spelling(name)][side].append(index)
        for ours, theirs in groups.values():
            if len(ours) == len(theirs) == 1 and _nested(names[ours[0]], known[theirs[0]]):
                matches[ours[0]] = theirs[0]
    return [matches.get(index) for index in range(len(names))]


def _last_part(name: str) -> str:
    return stimulus_key(name).rsplit("/", 1)[-1]


def _nested(one: str, other: str) -> bool:
    """Whether one name ends the other: gpcc/r1 may be r1, but is not vpcc/r1."""
    if one == other:
        return True
    short, long = sorted((stimulus_key(one), stimulus_key(other)), key=len)
    return f"/{long}".endswith(f"/{short}")
