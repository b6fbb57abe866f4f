"""The known databases, and manifests for users' own."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

from pcqa_dist.api.arguments import require_new
from pcqa_dist.databases.files import unique_names
from pcqa_dist.databases.known import DATABASES
from pcqa_dist.databases.manifests import fill_contents, pair_folders
from pcqa_dist.databases.scores import Paths, attach_scores, combine_scores, read_score_files
from pcqa_dist.io.export import write_rows
from pcqa_dist.io.paths import PathLike
from pcqa_dist.io.tables import table_of

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)


def list_databases() -> "pd.DataFrame":
    """The databases that `run` recognises from their folders, and where each is published."""
    import pandas as pd

    return pd.DataFrame(
        {
            "database": database.name,
            "stimuli": len(database.stimuli),
            "contents": len(database.contents),
            "scale": "{} to {}".format(*database.scale),
            "publisher": database.publisher,
            "paper": database.paper,
            "url": database.url,
        }
        for database in DATABASES
    )


def write_manifest(
    references: PathLike,
    distorted: PathLike,
    output: PathLike = "manifest.csv",
    *,
    scores: Paths | None = None,
    overwrite: bool = False,
) -> "pd.DataFrame":
    """Write a manifest that pairs the clouds of two folders by their names.

    Parameters
    ----------
    references, distorted : path
        Folders, searched at any depth, or single files. A distorted cloud belongs to the
        reference whose name is part of its own, or of its folder's. Where no single reference
        fits, the cell is left blank.
    output : path
        A .csv, .tsv, .xlsx or .json file. The paths in it are relative to its folder.
    scores : path or paths, optional
        Score files to join by stimulus name.
    overwrite : bool
        Replace `output` if it exists.

    Returns
    -------
    pandas.DataFrame
        The rows, with absolute paths, ready for `run`.
    """
    path = Path(output).expanduser().resolve()
    require_new(output, overwrite)
    rows = pair_folders(*(Path(place).expanduser().resolve() for place in (references, distorted)))
    names = unique_names([row["distorted"] for row in rows])
    rows = [{"stimulus": name, **row} for name, row in zip(names, rows, strict=True)]
    if scores:
        attach_scores(rows, combine_scores(read_score_files(scores)))
    fill_contents([row for row in rows if row["reference"]])

    def relative(file: str | None) -> str | None:
        return file and Path(os.path.relpath(file, path.parent)).as_posix()

    files = ("reference", "distorted")
    write_rows([row | {name: relative(row[name]) for name in files} for row in rows], path)
    logger.info("Wrote %d pairs to %s", len(rows), output)
    return table_of(rows).frame()
