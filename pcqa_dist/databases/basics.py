"""The peculiarities of BASICS's score files: two versions of the MOS, and a biased deviation."""

import logging
import math

from pcqa_dist.databases.known import BASICS, database_of
from pcqa_dist.databases.ratings import half_width
from pcqa_dist.io.names import some
from pcqa_dist.io.table import Table

_VERSIONS = ("challenge", "later", "other")

logger = logging.getLogger(__name__)


def one_version_per_split(tables: list[Table]) -> list[Table]:
    """BASICS's MOS was published twice. Prefer the challenge's, which its rankings rest on."""
    offers: dict[str, set[str]] = {}
    for table in tables:
        if "mos" in table.columns:
            for split in table.columns["split"]:
                offers.setdefault(split, set()).add(_version(table))
    chosen = {split: min(found, key=_VERSIONS.index) for split, found in offers.items()}
    kept = []
    for table in tables:
        if "mos" in table.columns:
            version = _version(table)
            table = table.take(
                [i for i, s in enumerate(table.columns["split"]) if chosen[s] == version]
            )
            if version != "other" and table.numbers:
                table.columns["mos_version"] = [version] * len(table.numbers)
                splits = some(dict.fromkeys(table.columns["split"]))
                logger.info(
                    "BASICS %s: the %s version of the MOS, from %s", splits, version, table.source
                )
        if table.numbers:
            kept.append(table)
    return kept


def _version(table: Table) -> str:
    if "std" in table.columns:
        return "challenge"
    return "later" if "ci" in table.columns else "other"


def restore_sample_deviation(table: Table) -> None:
    """The BASICS challenge's files divide by n, and omit n, which ci / std gives away."""
    columns = table.columns
    if "votes" in columns or not {"stimulus", "mos", "std", "ci"} <= columns.keys():
        return
    if database_of(columns["stimulus"]) is not BASICS:
        return
    import numpy as np

    mos, std, ci = (np.array(columns[name], dtype=float) for name in ("mos", "std", "ci"))
    counts = np.arange(200, 1, -1)
    with np.errstate(all="ignore"):
        ratios = np.interp(ci / std, half_width(1, counts), counts, left=np.nan, right=np.nan)
    votes = ratios.round()
    # Whole ratings have a whole sum, which confirms n. Their sum of squares is whole too, which
    # shows when the divisor was n - 1 after all.
    sure = abs(mos * votes - (mos * votes).round()) < 0.05
    if sure.mean() <= 0.5:
        return
    squares = ((votes - 1) * std**2 + votes * mos**2)[sure]
    if not np.allclose(squares, squares.round(), rtol=0, atol=1e-3):
        std = np.where(votes > 1, std * np.sqrt(votes / (votes - 1)), std)
    columns["std"] = [None if math.isnan(value) else value for value in std.tolist()]
    columns["votes"] = [int(n) if known else None for n, known in zip(votes, sure, strict=True)]
