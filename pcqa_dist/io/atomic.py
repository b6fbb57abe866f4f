"""Writing files so that they appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import PathLike, is_url, local_path


@contextmanager
def replacing(path: PathLike, *, parents: bool = False) -> Iterator[Path]:
    """Gives a draft with the same suffix, which once written takes the place of a file or URL.

    With `parents`, missing folders are made.
    """
    name = os.fspath(path)
    target = None if is_url(name) else local_path(name).resolve()
    try:
        if target and target.exists() and not target.is_file():
            raise OSError("it is a folder, a device or a pipe")
        if target and parents:
            target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=target and target.parent) as folder:
            draft = Path(folder, f"draft{Path(name).suffix.lower()}")
            yield draft
            if target is None:
                import fsspec

                system, key = fsspec.url_to_fs(name)
                system.put_file(str(draft), key)
                return
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"{name} cannot be written: {reason}. Choose another place.") from error
