"""Find cloud files, and name them."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from pcqa_dist.errors import InputError
from pcqa_dist.io.names import name_key, without_extension
from pcqa_dist.io.paths import is_url, local_path
from pcqa_dist.io.tables import TABLE_SUFFIXES

MAX_FILES = 200_000

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")


def list_files(folder: Path) -> list[Path]:
    """The files under a folder, through links, without hidden files and stores."""
    files: list[Path] = []
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in seen or "zarr.json" in names:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(parent, name) for name in sorted(names) if not name.startswith((".", "~$"))]
        if len(files) + len(seen) > MAX_FILES:
            raise InputError(
                f"{folder} holds more than {MAX_FILES:,} files; name the database's own folder"
            )
    return files


def is_cloud_name(name: str) -> bool:
    """Whether a file has the extension of a cloud, and not one that tables have too."""
    return without_extension(name) != name and not name.lower().endswith(TABLE_SUFFIXES)


def unique_names(paths: Sequence[str], references: Sequence[str] | None = None) -> list[str]:
    """Name each file by its stem, with as few of its folders as tell it from the others.

    Failing that, the name keeps its extension, and then gains its reference's name.
    """
    parts = [re.split(r"[\\/]+", path.split("?")[0] if is_url(path) else path) for path in paths]
    names = [without_extension(path[-1]) for path in parts]
    rivals: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        rivals.setdefault(name_key(name), []).append(index)
    for indices in (indices for indices in rivals.values() if len(indices) > 1):
        folders = {tuple(parts[index][:-1]) for index in indices}
        depth = 0
        while len({folder[max(len(folder) - depth, 0) :] for folder in folders}) < len(folders):
            depth += 1
        neighbours = Counter(path[:-1] for path in {tuple(parts[index]) for index in indices})
        for index in indices:
            name = "/".join(parts[index][-depth - 1 :])
            names[index] = (
                name if neighbours[(*parts[index][:-1],)] > 1 else without_extension(name)
            )
    if references is None:
        return names
    counts = Counter(names)
    return [
        f"{name} vs {reference}" if counts[name] > 1 else name
        for name, reference in zip(names, unique_names(references), strict=True)
    ]


class Locator:
    """Turns a manifest's entries into absolute paths or URLs.

    Parameters
    ----------
    manifest : str
        The manifest's path or URL; relative entries start from its folder.
    entries : sequence of str
        All of its entries.
    """

    def __init__(self, manifest: str, entries: Sequence[str]) -> None:
        self._manifest = manifest if is_url(manifest) else str(local_path(manifest))
        self._listings: dict[str, dict[str, list[str]]] = {}
        self._foreign_depth = 0
        foreign = {entry for entry in entries if _WINDOWS_ROOT.match(entry)}
        if foreign and os.name != "nt":
            self._rebase([re.split(r"[\\/]+", entry) for entry in sorted(foreign)])

    def _rebase(self, paths: list[list[str]]) -> None:
        """Paths from a Windows machine lose the same leading folders: those that are not here."""
        levels = zip(*(path[:-1] for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len({*map(str.lower, names)}) == 1, levels)))

        def found(depth: int) -> int:
            return sum(Path(self.locate("/".join(path[depth:]))).is_file() for path in paths[:50])

        if shared and found(best := max(range(1, shared + 1), key=found)):
            self._foreign_depth = best

    def locate(self, entry: str) -> str:
        """The file that an entry means, or where it would be if there is none."""
        entry = entry.strip('"')
        if is_url(entry):
            return self._remote(entry)
        if _WINDOWS_ROOT.match(entry) and os.name != "nt":
            if not self._foreign_depth:
                return entry
            entry = "/".join(re.split(r"[\\/]+", entry)[self._foreign_depth :])
        entry = os.path.expanduser(entry.replace("\\", "/"))  # noqa: PTH111 (Path's raises for ~x)
        if is_url(self._manifest) and not Path(entry).is_absolute():
            first, chain, rest = self._manifest.partition("::")
            protocol, _, inner = first.split("?")[0].partition("://")
            inner = posixpath.normpath(posixpath.join(posixpath.dirname(inner), entry))
            return self._remote(f"{protocol}://{inner}{chain}{rest}")
        path = Path(self._manifest).parent / entry
        if ".." in path.parts:
            path = path.parent.resolve() / path.name
        return str(path if path.is_file() else self._respelled(path, is_file=True))

    def _respelled(self, path: Path, is_file: bool = False) -> Path:
        """The path in the letter case that it has on disk, and with its extension."""
        if path == path.parent or (not is_file and path.is_dir()):
            return path
        parent = self._respelled(path.parent)
        return parent / self._choose(str(parent), path.name, is_file)

    def _remote(self, url: str) -> str:
        folder, _, name = url.rpartition("/")
        if without_extension(name) != name or "?" in name or "::" in url:
            return url
        return f"{folder}/{self._choose(folder, name, is_file=True)}"

    def _choose(self, folder: str, name: str, is_file: bool) -> str:
        found = self._listing(folder).get(name_key(name), [])
        if is_file and without_extension(name) == name:
            found = [other for other in found if is_cloud_name(other)] or found
        else:
            suffix = Path(name.rstrip("'")).suffix.lower()
            found = [other for other in found if Path(other).suffix.lower() == suffix]
        if len(found) > 1 and name not in found:
            raise InputError(
                f"{name!r} may be {' or '.join(found)} in {folder}; write its full name"
            )
        return found[0] if len(found) == 1 else name

    def _listing(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = {}
            for name in _names_in(folder):
                self._listings[folder].setdefault(name_key(name), []).append(name)
        return self._listings[folder]


def _names_in(folder: str) -> list[str]:
    try:
        if not is_url(folder):
            return sorted(path.name for path in Path(folder).iterdir())
        import fsspec

        system, path = fsspec.url_to_fs(folder)
        return sorted(posixpath.basename(name) for name in system.ls(path, detail=False))
    except (OSError, ValueError, ImportError):
        return []  # the entry stays as written, and reading it will name the cause
