"""Manifests: tables that list the pairs of a database."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from pcqa_dist.databases.files import Locator, is_cloud_name, list_files, unique_names
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import name_key, some, stem, without_extension
from pcqa_dist.io.paths import is_url
from pcqa_dist.io.table import Table, check_scores, check_stimuli
from pcqa_dist.io.tables import parse_table, table_of

logger = logging.getLogger(__name__)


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
    columns.pop("error", None)  # an export can serve as a manifest, but its failures are past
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


def fill_contents(rows: list[dict[str, Any]]) -> None:
    """Give a row without a content that of its reference's other rows, or the reference's name."""
    references = [row["reference"] for row in rows]
    contents = dict(zip(references, unique_names(references), strict=True))
    contents |= {row["reference"]: row["content"] for row in rows if row.get("content")}
    for row in rows:
        row["content"] = row.get("content") or contents[row["reference"]]


def pair_folders(references: Path, distorted: Path) -> list[dict[str, Any]]:
    """Pair each distorted cloud with the reference that its name, or a folder's, mentions.

    The reference is None where no single one fits.
    """
    originals, clouds = _clouds_in(references), _clouds_in(distorted)
    if distorted != references and distorted.is_relative_to(references):
        originals = sorted(set(originals) - set(clouds))
    if distorted == references:
        words = {path: _words(path.name) for path in clouds}
        originals = [
            path
            for path in clouds
            if not any(other in words[path] and other != words[path] for other in words.values())
        ]
    clouds = sorted(set(clouds) - set(originals))
    if not originals or not clouds:
        raise InputError(
            f"cannot tell the references in {references} from the distorted clouds in "
            f"{distorted}; put them in two folders"
        )
    names = unique_names([str(path) for path in originals])
    known = {path: _words(name) for path, name in zip(originals, names, strict=True)}
    rows = []
    for path in clouds:
        places = [path.name, str(path.relative_to(distorted.parent))]
        reference = originals[0] if len(originals) == 1 else _mentioned(known, places)
        rows.append({"reference": reference and str(reference), "distorted": str(path)})
    if unpaired := [stem(str(row["distorted"])) for row in rows if not row["reference"]]:
        logger.warning(
            "No single reference fits %d clouds; fill in theirs: %s", len(unpaired), some(unpaired)
        )
    return rows


def _clouds_in(place: Path) -> list[Path]:
    if place.is_file():
        return [place]
    if not place.is_dir():
        raise InputError(f"{place} does not exist; name a folder of clouds")
    files = list_files(place)
    clouds = [path for path in files if is_cloud_name(path.name)]
    clouds = clouds or [path for path in files if path.suffix.lower() in (".csv", ".txt")]
    if not clouds:
        raise InputError(f"{place} holds no point clouds; name the folder that does")
    return clouds


def _words(name: str) -> str:
    """A name's words between spaces, so that " p1 " is not found in " p10 r1 "."""
    return " " + " ".join(re.findall(r"[^\W_]+", name_key(name))) + " "


def _mentioned(references: dict[Path, str], places: list[str]) -> Path | None:
    for place in map(_words, places):
        found = {path: words for path, words in references.items() if words in place}
        # "tool box" also mentions "box".
        longest = [path for path in found if all(words in found[path] for words in found.values())]
        if len(longest) == 1:
            return longest[0]
    # loot_vox10_1200 is often just "loot" in the names of its distorted versions.
    first = _words(places[0]).split()[:1]
    starts = [path for path, words in references.items() if words.split()[:1] == first]
    return starts[0] if len(starts) == 1 else None
