"""Make the rows of a manifest: pair clouds with their references, and name their contents."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pcqa_dist.databases.files import is_cloud_name, list_files, unique_names
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import name_key, some, stem

Words = tuple[str, ...]

logger = logging.getLogger(__name__)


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
        taken = set(words.values())
        originals = [
            path for path, own in words.items() if taken.intersection(_phrases(own)) <= {own}
        ]
    clouds = sorted(set(clouds) - set(originals))
    if not originals or not clouds:
        raise InputError(
            f"cannot tell the references in {references} from the distorted clouds in "
            f"{distorted}; put them in two folders"
        )
    known = _References(originals)
    rows = []
    for path in clouds:
        places = [path.name, str(path.relative_to(distorted.parent))]
        reference = originals[0] if len(originals) == 1 else known.mentioned(places)
        rows.append({"reference": reference and str(reference), "distorted": str(path)})
    if unpaired := [stem(str(row["distorted"])) for row in rows if not row["reference"]]:
        logger.warning(
            "No single reference fits %d clouds; fill in theirs: %s", len(unpaired), some(unpaired)
        )
    used = {row["reference"] for row in rows}
    if unused := [path.name for path in originals if str(path) not in used]:
        logger.info("%d references have no distorted cloud: %s", len(unused), some(unused))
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


def _words(name: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", name_key(name)))


def _phrases(words: Words) -> Iterator[Words]:
    """Every run of whole words, so that p1 is not found in p10_r1."""
    return (words[start:stop] for stop in range(len(words) + 1) for start in range(stop))


class _References:
    """References, found by the words of their names."""

    def __init__(self, paths: list[Path]) -> None:
        self._by_name: defaultdict[Words, list[Path]] = defaultdict(list)
        self._by_first_word: defaultdict[Words, list[Path]] = defaultdict(list)
        for path, name in zip(paths, unique_names([str(path) for path in paths]), strict=True):
            self._by_name[_words(name)].append(path)
            self._by_first_word[_words(name)[:1]].append(path)

    def mentioned(self, places: list[str]) -> Path | None:
        """The one reference that the first possible of these names or paths mentions."""
        for place in places:
            found = self._by_name.keys() & _phrases(_words(place))
            # "tool box" also mentions "box".
            longest = max(found, key=len, default=())
            if found and found <= set(_phrases(longest)) and len(self._by_name[longest]) == 1:
                return self._by_name[longest][0]
        # loot_vox10_1200 is often just "loot" in the names of its distorted versions.
        starts = self._by_first_word.get(_words(places[0])[:1], [])
        return starts[0] if len(starts) == 1 else None
