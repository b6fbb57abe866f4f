"""Recognise the folder of a known database by its file names, wherever they lie in it."""

import filecmp
import logging
import re
from pathlib import Path
from typing import Any

from pcqa_dist.databases.files import is_cloud_name, list_files
from pcqa_dist.databases.known import DATABASES, Database, count_stimuli
from pcqa_dist.databases.matching import stimulus_key
from pcqa_dist.databases.score_files import NoScoresError, read_score_file
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import some, stem
from pcqa_dist.io.table import Table

_SCORE_FILE_NAME = re.compile(r"mos|score|subjective|rating|vote", re.I)
_LARGEST_SCORE_FILE = 20 * 2**20

logger = logging.getLogger(__name__)


class UnknownFolderError(InputError):
    """The folder is not that of a known database."""


class Folder:
    """A downloaded copy, whole or partial, of a known database."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._files = list_files(path)
        self._clouds: dict[str, list[Path]] = {}
        for file in self._files:
            if is_cloud_name(file.name):
                self._clouds.setdefault(stimulus_key(file.name), []).append(file)
        self.database = self._recognise()

    def _recognise(self) -> Database:
        counts = count_stimuli(self._clouds, expected=True)
        (count, database), (second_count, second) = counts[:2]
        # A few of a user's own files may happen to be called loot_1 or statue_2.
        if not count or (count < 30 and 3 * count < len(self._clouds)):
            raise UnknownFolderError(
                f"{self.path} is not the folder of {some(known.name for known in DATABASES)}: its "
                "clouds are named otherwise, or are not unpacked; for your own data, give a "
                "manifest (`pcqa databases manifest` writes one)"
            )
        if second_count > 0.1 * count:
            raise InputError(
                f"{self.path} holds both {database.name} and {second.name}; name the folder of one"
            )
        return database

    def rows(self) -> list[dict[str, Any]]:
        """Every stimulus of the database. ``distorted`` is None where the folder lacks it."""
        references = {name: self._file(stimulus_key(name)) for name in self.database.contents}
        present = [path for path in references.values() if path]
        if not present:
            raise InputError(
                f"{self.path} holds distorted clouds of {self.database.name}, but no reference "
                f"(such as {self.database.contents[0]}.ply); name the folder that holds both"
            )
        rows = []
        for key, labels in self.database.stimuli.items():
            content, file = labels["content"], self._file(key)
            names = {
                "stimulus": stem(file.name) if file else labels["stimulus"],
                "reference": str(references[content] or present[0].with_name(f"{content}.ply")),
                "distorted": file and str(file),
            }
            rows.append(names | labels | names)
        expected = {*self.database.stimuli, *map(stimulus_key, references)}
        if extra := [files[0].name for key, files in self._clouds.items() if key not in expected]:
            logger.warning(
                "%d unexpected files are not part of %s, and are left out: %s",
                *(len(extra), self.database.name, some(extra)),
            )
        return rows

    def _file(self, key: str) -> Path | None:
        files = self._clouds.get(key, [])
        # An unpacked archive often lies beside its cloud, and WPC rated the rounded clouds.
        files = [file for file in files if file.suffix.lower() == ".ply"] or files
        files = [file for file in files if "_rounded" in file.name] or files
        for other in files[1:]:
            if not filecmp.cmp(files[0], other):
                raise InputError(
                    f"{files[0]} and {other} differ, but name the same cloud of "
                    f"{self.database.name}; move one out of {self.path}"
                )
        return files[0] if files else None

    def find_scores(self) -> list[Table]:
        """The tables in the folder that hold subjective scores of this database."""
        tables = []
        for file in self._files:
            suffix = file.suffix.lower()
            named = suffix in (".mat", ".txt") and _SCORE_FILE_NAME.search(file.name)
            if not (named or suffix in (".csv", ".tsv", ".xlsx")) or not file.is_file():
                continue
            if file.stat().st_size > _LARGEST_SCORE_FILE:
                continue
            try:
                table = read_score_file(file, unasked=True)
            except InputError as error:
                if not isinstance(error, NoScoresError) and _speaks_of_scores(file):
                    raise InputError(f"{error} (or name other files with --scores)") from None
                logger.info("Not taken as scores: %s", error)
                continue
            if any(map(self.database.labels, table.columns["stimulus"])):
                tables.append(table)
        return tables

    def check_scale(self, scores: Table) -> None:
        """Refuse a MOS that is far outside this database's scale."""
        low, high = self.database.scale
        margin = (high - low) / 4
        for index, mos in enumerate(scores.columns.get("mos", [])):
            if mos is not None and not low - margin <= mos <= high + margin:
                raise scores.error(
                    index,
                    f"mos {mos:g} is far outside {self.database.name}'s scale of {low} to {high}; "
                    "correct it",
                )


def _speaks_of_scores(file: Path) -> bool:
    """Whether an unreadable file is meant as scores, and is not a note or a log."""
    heading = re.search(rb"(?im)(^|[,;\t])\W*mos\W*([,;\t]|$)", file.read_bytes()[:1000])
    return bool(heading or (file.suffix.lower() != ".txt" and _SCORE_FILE_NAME.search(file.name)))
