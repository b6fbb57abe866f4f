"""The outcome of an evaluation, and how it is shown and saved."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.agreement import NO_SPREAD, STATISTICS
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.cells import unguard
from pcqa_dist.io.export import format_rows, write_rows
from pcqa_dist.io.paths import is_url
from pcqa_dist.version import __version__

FORMAT_VERSION = 1
_RECORD = "evaluation.json"
_TABLES = ("summary", "per_split", "predictions")
ROUNDED = (*STATISTICS, "ds_auc", "bw_cc", "bw_auc")
_FIGURES = (*ROUNDED, "importance", "mos", "ci", "score", "mapped")
_COUNTS = ("n", "split", "splits", "rank", "different_pairs", "similar_pairs")


@dataclass
class Evaluation:
    """The tables that a protocol gives.

    Attributes
    ----------
    summary : pandas.DataFrame
        The protocol's own table, which the command prints.
    per_split : pandas.DataFrame
        The figures of each split, where the summary averages them.
    predictions : pandas.DataFrame
        Each stimulus's ``mos``, ``score`` and ``mapped`` score, per metric. A trained metric's
        score is held out, and averaged if several splits tested the stimulus.
    splits : list of dict
        For each split: its ``database`` and number, and the ``train`` and ``test`` contents.
    settings : dict
        The choices that affect the figures.
    """

    protocol: str
    summary: pd.DataFrame
    per_split: pd.DataFrame = field(default_factory=pd.DataFrame)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    splits: list[dict[str, Any]] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)

    def for_reading(self) -> pd.DataFrame:
        """The summary as in a paper: "0.874 ± 0.021" over splits, "0.874 [0.85, 0.90]" for an
        interval, and no column that is empty throughout."""
        if self.protocol == "significance":
            return _lettered(self.summary)
        table, rows = self.summary.copy(), self.summary.to_dict("records")
        if "outlier_ratio" in table and table["outlier_ratio"].isna().all():
            # Most tables have no spread of ratings, which is not worth saying in every row.
            table["note"] = table["note"].str.replace(f"(; )?{NO_SPREAD}", "", regex=True)
        for name in table.columns.intersection([*ROUNDED]):
            table[name] = [_with_spread(row, name) for row in rows]
            spreads = [f"{name}_{spread}" for spread in ("std", "low", "high")]
            table = table.drop(columns=spreads, errors="ignore")
        return table.loc[:, (table.notna() & (table != "")).any()]

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the tables as CSV, and the settings and splits as ``evaluation.json``."""
        folder = check_destination(folder, overwrite=overwrite)
        for name in _TABLES:
            if len(table := getattr(self, name)):
                write_rows(table, folder / f"{name}.csv")
            elif (folder / _RECORD).exists():  # an earlier evaluation's table would mislead
                (folder / f"{name}.csv").unlink(missing_ok=True)
        record = {"format_version": FORMAT_VERSION, "package_version": __version__}
        record |= {"protocol": self.protocol, "settings": self.settings, "splits": self.splits}
        with replacing(folder / _RECORD, parents=True) as draft:
            draft.write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> "Evaluation":
        """Read what `save` wrote."""
        folder = Path(folder).expanduser()
        try:
            record = json.loads((folder / _RECORD).read_bytes())
            version = record["format_version"]
            if version == FORMAT_VERSION:
                facts: dict[str, Any] = {
                    name: record[name] for name in ("protocol", "splits", "settings")
                }
                (folder / "summary.csv").stat()
        except (OSError, ValueError, LookupError, TypeError, RecursionError):
            raise InputError(
                f"{folder} holds no saved evaluation; make one with `pcqa evaluate -o DIR`"
            ) from None
        if version != FORMAT_VERSION:
            raise InputError(f"{folder} has format version {version}; upgrade pcqa_dist to read it")
        facts.update({name: _read_rows(folder / f"{name}.csv") for name in _TABLES})
        return cls(**facts)

    def __repr__(self) -> str:
        return f"Evaluation ({self.protocol})\n{format_rows(self.for_reading())}"

    def _repr_html_(self) -> str:
        return self.for_reading().to_html(index=False, na_rep="")


def check_destination(folder: str | os.PathLike[str], *, overwrite: bool) -> Path:
    """Refuse to save an evaluation over files that are already there."""
    if is_url(folder):
        raise InputError(f"{folder} is a URL; an evaluation is saved to a local folder")
    folder = Path(folder).expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file; an evaluation is saved to a folder")
    names = (_RECORD, *(f"{name}.csv" for name in _TABLES))
    if not overwrite and (taken := [name for name in names if (folder / name).exists()]):
        raise InputError(f"{folder} already has {taken[0]}; name another folder, or --overwrite")
    return folder


def _read_rows(file: Path) -> pd.DataFrame:
    if not file.exists():
        return pd.DataFrame()
    try:
        cells = pd.read_csv(file, dtype=str, keep_default_na=False).rename(columns=unguard)
        return pd.DataFrame({name: _typed(str(name), column) for name, column in cells.items()})
    except ValueError as error:
        raise InputError(f"{file} is damaged ({error}); save the evaluation again") from None


def _typed(name: str, cells: pd.Series) -> pd.Series:
    if name in _COUNTS:
        return cells.replace("", "nan").astype(float).astype(int if all(cells) else "Int64")
    if name.removesuffix("_std").removesuffix("_low").removesuffix("_high") in _FIGURES:
        return cells.replace("", "nan").astype(float)
    return cells.map(lambda cell: str(unguard(cell)))


def _lettered(matrix: pd.DataFrame) -> pd.DataFrame:
    """A significance matrix with a letter for each metric, which keeps it narrow."""
    letters = {
        metric: chr(ord("A") + place % 26) * (1 + place // 26)
        for place, metric in enumerate(matrix["metric"].unique())
    }
    table = matrix[["database", "n", "metric"]].assign(key=matrix["metric"].map(letters))
    return table.join(matrix[[*letters]].rename(columns=letters))


def _with_spread(row: dict[Any, Any], name: str) -> str:
    if pd.isna(row[name]):
        return ""
    if pd.notna(row.get(f"{name}_std")):
        return f"{row[name]:.3f} ± {row[f'{name}_std']:.3f}"
    if pd.notna(row.get(f"{name}_low")):
        return f"{row[name]:.3f} [{row[f'{name}_low']:.3f}, {row[f'{name}_high']:.3f}]"
    return f"{row[name]:.3f}"
