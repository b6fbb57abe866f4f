"""Read a manifest: a table that lists the pairs of a database."""

import os
from pathlib import Path
from typing import Any

from pcqa_dist.databases.files import Locator, unique_names
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some, without_extension
from pcqa_dist.io.paths import is_url
from pcqa_dist.io.table import Table, check_scores, check_stimuli
from pcqa_dist.io.tables import parse_table, table_of


def read_manifest(source: Any) -> list[dict[str, Any]]:
    """The rows of a manifest file or DataFrame, with named stimuli and absolute paths."""
    if isinstance(source, str | os.PathLike):
        table, place = parse_table(source), os.fspath(source)
    else:
        table, place = table_of(source, "the manifest"), "manifest"
    if not table.numbers:
        raise InputError(f"{table.source} lists no pairs; add a row for each distorted cloud")
    check_scores(table)
    columns = table.columns
    _locate_files(table, place)
    references = columns.pop("reference")
    distorted = columns.pop("distorted")
    given = columns.pop("stimulus", [None] * len(distorted))
    names = [
        without_extension(name) if name else default
        for name, default in zip(given, unique_names(distorted, references), strict=True)
    ]
    if len(set(names)) < len(set(filter(None, given))):  # they differ only in their extensions
        names = [name or default for name, default in zip(given, names, strict=True)]
    table.columns = {"stimulus": names, "reference": references, "distorted": distorted, **columns}
    check_stimuli(table)
    return table.rows()


def _locate_files(table: Table, place: str) -> None:
    columns, headings = table.columns, some(table.columns, 8)
    # Headings such as src and ppc give names in a score file, but files in a manifest.
    borrowed = False
    for column, stand_in in (("reference", "content"), ("distorted", "stimulus")):
        if column not in columns and stand_in in columns:
            columns[column], borrowed = columns.pop(stand_in), True
    not_a_manifest = InputError(
        f"{table.source} needs the columns 'reference' and 'distorted', with the paths of the "
        f"clouds, but has {headings}; `pcqa databases manifest` writes a manifest, and "
        "--scores takes a score file"
    )
    if not {"reference", "distorted"} <= columns.keys():
        raise not_a_manifest
    locator = Locator(place, [path for path in columns["reference"] + columns["distorted"] if path])
    for column in ("reference", "distorted"):
        for index, entry in enumerate(columns[column]):
            if entry is None:
                raise table.error(
                    index, f"the {column} file is blank; fill it in or delete the row"
                )
            try:
                columns[column][index] = locator.locate(entry)
            except (InputError, OSError) as error:
                raise table.error(index, str(error)) from None
    if borrowed and all(map(is_missing_file, columns["reference"])):
        raise not_a_manifest


def is_missing_file(path: str) -> bool:
    """Whether a path is local, and no file is there."""
    return not is_url(path) and not Path(path).is_file()
