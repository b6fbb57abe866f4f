"""Single ratings: the headings that they stand under, and their mean and spread."""

import math
import re
from collections.abc import Iterable
from typing import Any

from pcqa_dist.errors import InputError
from pcqa_dist.io.names import bare
from pcqa_dist.io.table import Table

# Headings, without case or punctuation.
_PERSON = "obs|observer|partner|subject|subj|sub|user|rater|viewer|participant"
SUBJECT = re.compile(rf"({_PERSON})(id|name)?")
SITTING = re.compile("(sitting|session)(id)?")
RATING = re.compile("ratings?|scores?|vote|subjective")
ONE_PERSON = re.compile(rf"({_PERSON})[0-9]+[a-z]?")
NUMBERED = re.compile(rf"{ONE_PERSON.pattern}|(vote|rating|score|[oprsuv])?[0-9]+")

# A MOS further than this from its ratings' mean was screened or normalised, and so does not have
# their spread. Nearer, it was only published to two places.
MOS_ROUNDING = 0.006


def headed(headings: Iterable[str], pattern: re.Pattern[str]) -> list[str]:
    """The headings of one of the kinds above."""
    return [heading for heading in headings if pattern.fullmatch(bare(heading))]


def check_headed(headings: Iterable[str]) -> None:
    """Refuse a column of numbers without a heading, which may be ratings or their mean."""
    for heading in headings:
        if unnamed := re.fullmatch(r"column_([0-9]+)", heading):
            raise InputError(
                f"column {unnamed[1]} has no heading, so it may or may not hold ratings; "
                "name it or delete it"
            )


def half_width(std: Any, votes: Any) -> Any:
    """Half the width of the 95 % Student interval of a mean, for numbers or arrays."""
    import numpy as np
    from scipy.special import stdtrit

    with np.errstate(invalid="ignore", divide="ignore"):
        return stdtrit(votes - 1, 0.975) * std / np.sqrt(votes)


def summarise_ratings(table: Table) -> None:
    """Fill in the ``mos``, ``std``, ``ci`` and ``votes`` that the ``ratings`` imply."""
    summaries = [_summary(table, index) for index in range(len(table.numbers))]
    published = table.columns.get("mos", [None] * len(summaries))
    plain = all(
        mos is None or not summary or abs(mos - summary["mos"]) < MOS_ROUNDING
        for mos, summary in zip(published, summaries, strict=True)
    )
    for name in ("mos", "std", "ci", "votes") if plain else ("votes",):
        given = table.columns.get(name, [None] * len(summaries))
        table.columns[name] = [
            summary.get(name) if value is None else value
            for value, summary in zip(given, summaries, strict=True)
        ]


def _summary(table: Table, index: int) -> dict[str, float]:
    try:
        votes = [float(vote) for vote in (table.columns["ratings"][index] or "").split()]
    except ValueError:
        raise table.error(index, "ratings must be numbers with spaces between them") from None
    count = len(votes)
    if count < 2:
        return {"mos": votes[0], "votes": 1} if votes else {}
    mean = sum(votes) / count
    std = math.sqrt(sum((vote - mean) ** 2 for vote in votes) / (count - 1))
    return {"mos": mean, "std": std, "ci": float(half_width(std, count)), "votes": count}
