"""Rate-quality curves in a table of stimuli, and their Bjøntegaard deltas against an anchor."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation import columns as naming
from pcqa_dist.evaluation.bjontegaard import deltas, rate_curve
from pcqa_dist.io.frames import numbers
from pcqa_dist.io.names import bare, some

MEAN = "(mean)"
_RATE_NAMES = ("bpp", "bpip", "bitsperpoint", "bitrate", "kbps", "mbps", "rate", "bits", "bytes")
_COLUMNS = ["metric", "content", "anchor", "codec", "bd_rate", "bd_quality", "overlap", "note"]


@dataclass(frozen=True)
class RateTable:
    """The coded stimuli of a table.

    Attributes
    ----------
    points : pandas.DataFrame
        ``content``, ``codec`` and ``rate``.
    qualities : pandas.DataFrame
        The score columns as given, on the same index. ``directions`` says which way each points.
    rate : str
        The name of the rate's column in the table.
    """

    points: pd.DataFrame
    qualities: pd.DataFrame
    directions: dict[str, str]
    rate: str

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        columns: naming.Columns = (),
        rate: str | None = None,
        codec: str | None = None,
    ) -> "RateTable":
        """Find the columns that are not named by their usual names."""
        rate = _column(table, rate, "rate", _RATE_NAMES)
        codec = _column(table, codec, "codec", ("codec", "distortion"))
        wanted = naming.requests(columns)
        naming.require_columns([table], (name for name, _ in wanted))
        directions = naming.chosen_columns(table, wanted)
        if not wanted:
            rated = np.isfinite(numbers(table, "mos")).any()
            directions = ({"mos": "higher"} if rated else {}) | naming.headline_columns(table)
        if not directions:
            raise InputError("no column holds a known score; name one, as in --column psnr:higher")
        contents = table.get("content", table.get("reference", pd.Series("", table.index)))
        points = pd.DataFrame(
            {"content": contents.astype("string").fillna(""), "codec": table[codec]}
        )
        points = points.assign(rate=numbers(table, rate)).dropna(subset="codec")
        # A distortion such as noise has no rates at all, and is no codec.
        points = points[points.groupby("codec")["rate"].transform("count") > 0]
        if points.empty:
            raise InputError(f"no row has both a {codec!r} and a {rate!r}; fill those columns")
        qualities = pd.DataFrame({name: numbers(table, name) for name in directions}, table.index)
        return cls(points.astype({"codec": str}), qualities.loc[points.index], directions, rate)

    def curves(self, column: str) -> pd.DataFrame:
        """The points that can be drawn, with one column as their ``quality``."""
        points = self.points.assign(quality=self.qualities[column])
        return points[(points["rate"] > 0) & np.isfinite(points["quality"])]


@dataclass(frozen=True)
class Comparison:
    """How to compare codecs; `pcqa_dist.bd_rate` describes the choices."""

    anchor: str
    method: str = "pchip"
    trim: bool = False

    def table(self, rates: RateTable) -> pd.DataFrame:
        """A row per quality column, codec and content."""
        codecs = [*rates.points["codec"].unique()]
        if self.anchor not in codecs or len(codecs) < 2:
            raise InputError(
                f"the anchor {self.anchor!r} and another codec must both have rates; "
                f"the codecs are {some(codecs, 12)}"
            )
        rows = []
        for metric, direction in rates.directions.items():
            upward = rates.qualities[metric] * (-1 if direction == "lower" else 1)
            points = rates.points.assign(quality=upward)
            curves = {
                key: (each["rate"].to_numpy(), each["quality"].to_numpy())
                for key, each in points.groupby(["content", "codec"], sort=False)
            }
            for codec in (name for name in codecs if name != self.anchor):
                head = {"metric": metric, "anchor": self.anchor, "codec": codec}
                contents = points.loc[points["codec"] == codec, "content"].unique()
                each = [head | self._row(curves, content, codec) for content in contents]
                rows += each + ([head | _mean(each)] if len(each) > 1 else [])
        table = pd.DataFrame(rows).reindex(columns=_COLUMNS)
        if any("error" in row for row in rows):
            table["error"] = [row.get("error", "") for row in rows]
        return table

    def _row(self, curves: dict[Any, Any], content: str, codec: str) -> dict[str, Any]:
        pair = []
        for name in (self.anchor, codec):
            points = curves.get((content, name), np.empty((2, 0)))
            try:
                pair.append(rate_curve(*points, method=self.method, trim=self.trim))
            except InputError as error:
                return {"content": content, "note": "", "error": f"{name}: {error}"}
        return {"content": content} | deltas(*pair, method=self.method)


def _column(table: pd.DataFrame, given: str | None, role: str, usual: tuple[str, ...]) -> str:
    if given:
        naming.require_columns([table], [given])
        return naming.matching_columns(table, given)[0]
    named = {bare(column.partition("(")[0]): column for column in reversed(table.columns)}
    if found := [named[name] for name in usual if name in named]:
        return found[0]
    raise InputError(
        f"no column is named {role!r}, only {some(table.columns, 12)}; add one to the manifest, "
        f"or name it with --{role}"
    )


def _mean(rows: list[dict[str, Any]]) -> dict[str, Any]:
    values = pd.DataFrame(rows).reindex(columns=["bd_rate", "bd_quality"]).astype(float)
    counts = np.unique(values.count())
    note = f"of {' and '.join(map(str, counts))} of the {len(rows)} contents"
    return {"content": MEAN, **values.mean(), "note": note if counts[0] < len(rows) else ""}
