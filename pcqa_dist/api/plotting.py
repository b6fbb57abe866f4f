"""Plots from tables, and plots to files."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from pcqa_dist.api.arguments import output_folder
from pcqa_dist.api.tables import join_tables
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.columns import Columns
from pcqa_dist.evaluation.rates import RateTable
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.paths import PathLike
from pcqa_dist.reporting.plots import rate_curves

_SUFFIXES = (".pdf", ".png")

logger = logging.getLogger(__name__)


def rate_quality(
    tables: Any,
    column: str | None = None,
    *,
    content: str | None = None,
    rate: str | None = None,
    codec: str | None = None,
) -> Figure:
    """One content's quality against rate, for each codec. The arguments are as for `bd_rate`."""
    found = RateTable.of(join_tables(tables), column or (), rate, codec)
    name = next(iter(found.directions))
    return rate_curves(found.curves(name), found.rate, name, content)


def rate_quality_plots(
    tables: Any, columns: Columns = (), *, rate: str | None = None, codec: str | None = None
) -> dict[str, Figure]:
    """`rate_quality` for every content and quality column, by a descriptive name."""
    found = RateTable.of(join_tables(tables), columns, rate, codec)
    return {
        f"rate {name} {content}": rate_curves(curves, found.rate, name, content)
        for name in found.directions
        for curves in [found.curves(name)]
        for content in curves["content"].unique()
    }


def check_folder(folder: PathLike, *, overwrite: bool = False) -> Path:
    """Refuse a folder in which `save` might replace figures."""
    folder = output_folder(folder)
    if not overwrite and any(path.suffix in _SUFFIXES for path in folder.glob("*")):
        raise InputError(f"{folder} already has figures; name another folder, or --overwrite")
    return folder


def save(figures: Mapping[str, Figure], folder: PathLike, *, overwrite: bool = False) -> list[Path]:
    """Write each figure as PDF and as PNG at 300 dpi, and return the paths."""
    folder = check_folder(folder, overwrite=overwrite)
    paths, taken = [], set()
    for number, (name, figure) in enumerate(figures.items()):
        stem = re.sub(r"[^\w+]+", "-", name).strip("-")[:80]
        stem = f"{stem}-{number}" if stem.casefold() in taken else stem
        taken.add(stem.casefold())
        for suffix in _SUFFIXES:
            paths.append(folder / f"{stem}{suffix}")
            with replacing(paths[-1], parents=True) as draft:
                figure.savefig(draft, dpi=300)
    logger.info("Saved the plots in %s", folder)
    return paths
