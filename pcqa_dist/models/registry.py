"""Models by name: those that ship with the package, and those in the user's folder."""

import dataclasses
import os
import re
from pathlib import Path

from pcqa_dist.errors import InputError
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.names import some
from pcqa_dist.models.archive import model_bytes, read_model
from pcqa_dist.models.model import NAME, SUFFIX, Model, check_name, versioned_name

FOLDER_VARIABLE = "PCQA_MODELS"
SHIPPED = Path(__file__).parent / "shipped"
_FILE = re.compile(rf"({NAME.pattern})@([1-9][0-9]{{0,5}}){re.escape(SUFFIX)}")


def user_folder() -> Path:
    """Where trained and imported models are kept."""
    data = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share")
    return Path(os.environ.get(FOLDER_VARIABLE) or data / "pcqa_dist" / "models").expanduser()


def model_files() -> dict[tuple[str, int], Path]:
    """Every model's file by name and version, the shipped ones first."""
    shipped = _files_in(SHIPPED)
    reserved = {name for name, _ in shipped}
    own = _files_in(user_folder())
    return shipped | {key: path for key, path in own.items() if key[0] not in reserved}


def installed_names() -> dict[str, tuple[str, int]]:
    """Every model's `NAME@VERSION`, and its two parts."""
    return {versioned_name(*key): key for key in model_files()}


def load_model(name_or_path: str | os.PathLike[str] | Model) -> Model:
    """Load a model.

    Parameters
    ----------
    name_or_path : str or path
        `NAME` for its latest version, `NAME@VERSION`, or an exported file.
    """
    if isinstance(name_or_path, Model):
        return name_or_path
    text = os.fspath(name_or_path)
    installed = installed_names()
    matches = [key for full_name, key in installed.items() if text in (key[0], full_name)]
    if matches and isinstance(name_or_path, str):
        name, version = max(matches)
        model = read_model(model_files()[name, version])
        return dataclasses.replace(model, name=name, version=version)
    path = Path(text).expanduser()
    if path.is_file() or path.name != text or path.suffix == SUFFIX:
        return read_model(path)
    known = some(installed, 10)
    raise InputError(f"there is no model {text!r}; choose from {known}, or name a model's file")


def next_version(name: str, *, new_version: bool = False) -> int:
    """The version that a model of this name would be saved as, if it may be."""
    check_name(name)
    # Some file systems ignore case.
    taken = {key: path for key, path in model_files().items() if key[0].lower() == name.lower()}
    if not taken:
        return 1
    spelling, version = max(taken, key=lambda key: key[1])
    if taken[spelling, version].parent == SHIPPED:
        raise InputError(f"{spelling} is the name of a shipped model; choose another with --name")
    if not new_version or spelling != name:
        raise InputError(
            f"the model {spelling} already exists; choose another --name, or pass "
            f"--name {spelling} --new-version to add version {version + 1} beside it"
        )
    return version + 1


def register(model: Model, *, new_version: bool = False) -> Model:
    """Save a model in the user's folder, and return it with the version that it got."""
    version = next_version(model.name, new_version=new_version)
    model = dataclasses.replace(model, version=version if new_version else model.version)
    write_model(model, user_folder() / file_name(model))
    return model


def file_name(model: Model) -> str:
    return model.full_name + SUFFIX


def write_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    """Write a model's file, whole or not at all."""
    with replacing(path, parents=True) as draft:
        draft.write_bytes(model_bytes(model))
        # Claims the name, so that of two writers at once only one succeeds.
        path.touch(exist_ok=overwrite)


def _files_in(folder: Path) -> dict[tuple[str, int], Path]:
    matches = ((_FILE.fullmatch(path.name), path) for path in folder.glob(f"*{SUFFIX}"))
    return dict(sorted(((match[1], int(match[2])), path) for match, path in matches if match))
