"""From a manifest or a folder to the list of pairs that a run computes."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pcqa_dist.databases.folders import Folder, UnknownFolderError
from pcqa_dist.databases.manifest_files import is_missing_file, read_manifest
from pcqa_dist.databases.manifests import fill_contents
from pcqa_dist.databases.matching import split_name, stimulus_key
from pcqa_dist.databases.scores import Paths, attach_scores, combine_scores, read_score_files
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some
from pcqa_dist.io.table import Table

Row = dict[str, Any]

logger = logging.getLogger(__name__)


def load_database(
    source: Any,
    *,
    scores: Paths | None = None,
    split: str | Iterable[str] = (),
    content: str | Iterable[str] = (),
    distortion: str | Iterable[str] = (),
) -> list[Row]:
    """List the pairs of a database, and log what is missing or unexpected.

    Parameters
    ----------
    source : path, URL or pandas.DataFrame
        A manifest, the folder of a known database, or another folder with a ``manifest.csv``.
    scores : path or paths, optional
        Score files, in place of the manifest's scores or of those found in the folder.
    split, content, distortion : str or several
        Keep only the stimuli with one of these labels.

    Returns
    -------
    list of dict
        ``stimulus`` (unique), ``reference`` and ``distorted`` (absolute paths or URLs),
        ``content`` and the carried columns, as built-in values with None for a blank.
    """
    filters = {"split": split, "content": content, "distortion": distortion}
    tables = read_score_files(scores or ())
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        source = _database_in(Path(source).expanduser().resolve())
    if isinstance(source, Folder):
        rows = _from_folder(source, tables, filters)
    else:
        rows = read_manifest(source)
        if tables:
            attach_scores(rows, combine_scores(tables))
        fill_contents(rows)
        rows = _select(rows, filters)
    files = dict.fromkeys(row[column] for row in rows for column in ("reference", "distorted"))
    if missing := [path for path in files if is_missing_file(path)]:
        logger.warning(
            "%d files are missing; their pairs will fail: %s", len(missing), some(missing)
        )
    if unscored := [row["stimulus"] for row in rows if "mos" in row and row["mos"] is None]:
        logger.warning("%d stimuli have no MOS: %s", len(unscored), some(unscored))
    return rows


def _database_in(path: Path) -> Folder | Path:
    """The known database in a folder, or else its manifest."""
    manifest = path / "manifest.csv"
    try:
        folder = Folder(path)
    except UnknownFolderError:
        if manifest.is_file():
            return manifest
        raise
    if manifest.is_file():
        logger.warning("Taken as %s; to run %s instead, name it", folder.database.name, manifest)
    return folder


def _from_folder(folder: Folder, tables: list[Table], filters: dict[str, Any]) -> list[Row]:
    name, everything = folder.database.name, folder.rows()
    wanted = _select(everything, filters)
    rows = [row for row in wanted if row["distorted"]]
    absent = [row["stimulus"] for row in wanted if not row["distorted"]]
    if not rows:
        raise InputError(
            f"{folder.path} holds none of the {len(wanted)} chosen stimuli of {name} "
            f"({some(absent, 3)}); download them, or choose others"
        )
    logger.info(
        "%s: %d stimuli of %d contents", name, len(rows), len({row["content"] for row in rows})
    )
    if absent:
        logger.warning("%d stimuli are missing, and are left out: %s", len(absent), some(absent))
    tables = tables or folder.find_scores()
    for table in tables:
        folder.check_scale(table)
    if tables:
        logger.info("Scores: %s", some((table.source for table in tables), 10))
        # With the absent ones too, so that only scores that the database never had are reported.
        for row in everything:
            row["distorted"] = row["distorted"] or row["stimulus"]
        attach_scores(everything, combine_scores(tables))
    else:
        logger.info("No score file found, so there will be no mos; --scores names one")
    return rows


def _select(rows: list[Row], filters: dict[str, Any]) -> list[Row]:
    chosen = rows
    for column, wanted in filters.items():
        labels = [wanted] if isinstance(wanted, str) else [str(label) for label in wanted or ()]
        if not labels:
            continue
        choices = list(dict.fromkeys(row[column] for row in chosen if row.get(column)))
        if not choices:
            raise InputError(f"these stimuli have no {column!r} column to choose by")
        keys = {_label_key(choice) for choice in choices}
        labels = [
            part
            for label in labels
            for part in ([label] if _label_key(label) in keys else label.split(","))
        ]
        if unknown := [label for label in labels if _label_key(label) not in keys]:
            scope = "no stimulus" if chosen is rows else "none of the stimuli chosen so far"
            raise InputError(
                f"{scope} has the {column} {unknown[0]!r}; choose from {some(choices, 100)}"
            )
        keys = set(map(_label_key, labels))
        chosen = [row for row in chosen if row.get(column) and _label_key(row[column]) in keys]
    return chosen


def _label_key(label: str) -> str:
    return split_name(stimulus_key(label))
