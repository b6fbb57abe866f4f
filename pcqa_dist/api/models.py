"""List, describe and exchange models."""

import dataclasses
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcqa_dist.api.arguments import require_new
from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import PathLike
from pcqa_dist.models import registry
from pcqa_dist.models.archive import read_model
from pcqa_dist.models.model import Model
from pcqa_dist.models.registry import load_model

if TYPE_CHECKING:
    import pandas as pd

ModelLike = PathLike | Model

logger = logging.getLogger(__name__)


def list_models() -> "pd.DataFrame":
    """One row for each version of each model. A damaged file is listed with its `error`."""
    import pandas as pd

    rows = []
    for (name, version), path in registry.model_files().items():
        row: dict[str, Any] = {"name": name, "version": version}
        row["origin"] = "shipped" if path.parent == registry.SHIPPED else "user"
        try:
            rows.append(row | _summary(read_model(path)))
        except InputError as error:
            rows.append(row | {"error": str(error)})
    return pd.DataFrame(rows)


def describe_model(model: ModelLike) -> dict[str, Any]:
    """All that a model records, as one flat row."""
    model = load_model(model)
    row = {"name": model.name, "version": model.version, **_summary(model)}
    for use in model.all_uses:
        settings = {"version": use.version, **use.options}
        row |= {f"{use.label}.{name}": value for name, value in settings.items()}
    row |= {f"training.{name}": _cell(value) for name, value in model.training.items()}
    for figures in model.validation:
        prefix = f"validation.{figures.get('database')}"
        row |= {f"{prefix}.{n}": _cell(value) for n, value in figures.items() if n != "database"}
    return row | {"contents": _cell(model.contents), "features": _cell(model.features)}


def import_model(path: PathLike, name: str | None = None, *, new_version: bool = False) -> Model:
    """Check an exported model, and save it under its own name or `name`."""
    model = read_model(Path(path).expanduser())
    return register(model if name is None else dataclasses.replace(model, name=name), new_version)


def export_model(
    model: ModelLike, path: PathLike | None = None, *, overwrite: bool = False
) -> Path:
    """Write a model as one file, by default `NAME@VERSION.npz`, and return its path."""
    model = load_model(model)
    target = Path(path or ".").expanduser()
    if target.is_dir():
        target /= registry.file_name(model)
    require_new(target, overwrite)
    registry.write_model(model, target, overwrite=overwrite)
    return target


def register(model: Model, new_version: bool) -> Model:
    model = registry.register(model, new_version=new_version)
    logger.info("Saved %s in %s", model.full_name, registry.user_folder())
    return model


def _summary(model: Model) -> dict[str, Any]:
    return {
        "metrics": " ".join(model.metrics),
        "scale": "{:.4g} to {:.4g}".format(*model.scale),
        "trained_on": _cell(model.training.get("databases", "")),
        "description": model.description,
    }


def _cell(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value) if isinstance(value, dict) else value
