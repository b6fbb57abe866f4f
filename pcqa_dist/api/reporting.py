"""One HTML file with the results of a run, their statistics and their plots."""

import hashlib
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pcqa_dist.api.arguments import several
from pcqa_dist.api.estimators import estimators_for
from pcqa_dist.api.studies import load_databases
from pcqa_dist.api.tables import as_sources
from pcqa_dist.databases.scores import Paths
from pcqa_dist.engine.executors import open_executor
from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.candidates import Lineup, should_train
from pcqa_dist.evaluation.columns import Columns, requests, require_columns
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.study import Settings
from pcqa_dist.io.atomic import replacing
from pcqa_dist.io.paths import PathLike
from pcqa_dist.io.tables import read_bytes
from pcqa_dist.reporting import page, sections

logger = logging.getLogger(__name__)


def report(
    tables: Any,
    output: PathLike,
    *,
    title: str = "Point cloud quality report",
    columns: Columns = (),
    scores: Paths | None = None,
    evaluations: Any = (),
    mapping: str = "logistic4",
    overwrite: bool = False,
    **compute: Any,
) -> Path:
    """Write a report that works offline, with whatever statistics and plots the tables allow.

    Parameters
    ----------
    tables, columns, scores, mapping
        As for `evaluate`, except that ``columns`` adds to the default ones.
    output : path
        The HTML file. It may replace an earlier report, but another file only with ``overwrite``.
    evaluations : Evaluation or path, or a sequence of them
        Earlier results to include, such as those of "cross" and "importance".
    **compute
        Where to compute, as for `run`.

    Returns
    -------
    pathlib.Path
        The file that was written.
    """
    output = _destination(output, overwrite)
    tables = tables if isinstance(tables, dict) else as_sources(tables)
    settings = Settings(mapping=mapping)
    earlier = [
        (f"Evaluation {number}", each)
        if isinstance(each, Evaluation)
        else (Path(each).absolute().name, Evaluation.load(each))
        for number, each in enumerate(several(evaluations), start=1)
    ]
    frames = load_databases(tables, scores)
    wanted = requests(columns)
    require_columns([*frames.values()], (name for name, _ in wanted))
    chapters = []
    with open_executor(**compute) as executor:
        for name, table in frames.items():
            learns = "mos" in table and should_train(table)
            lineup = Lineup(wanted, True, estimators_for(None) if learns else {})
            chapters.append(sections.database_chapter(name, table, lineup, settings, executor.map))
    chapters += [sections.evaluation_chapter(name, result) for name, result in earlier]
    sources = [*tables.values()] if isinstance(tables, dict) else [tables]
    if origins := _origins([each for source in sources for each in as_sources(source)]):
        chapters.append(sections.provenance_chapter(origins))
    text = page.render(title, chapters)
    with replacing(output, parents=True) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
    logger.info("Wrote %s (%.1f MB)", output, output.stat().st_size / 1e6)
    return output


def _destination(output: PathLike, overwrite: bool) -> Path:
    path = Path(output).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{path} cannot hold the report; name a file that ends in .html")
    if path.is_file() and not overwrite:
        with path.open("rb") as file:
            start = file.read(200)
        if start and page.GENERATOR.encode() not in start:
            raise InputError(f"{path} exists and is not a report; name another, or --overwrite")
    return path


def _origins(sources: Sequence[Any]) -> dict[str, dict[str, Any]]:
    """A store's own record, or a file's digest, by its name without folders or a URL's query."""
    origins: dict[str, dict[str, Any]] = {}
    for number, source in enumerate(sources, start=1):
        if isinstance(source, str | os.PathLike):
            name = Path(source).absolute().name.partition("?")[0]
            name = f"{name} ({number})" if name in origins else name
            origins[name] = _origin(os.fspath(source))
    return origins


def _origin(source: str) -> dict[str, Any]:
    if not Path(source).expanduser().is_file():
        from pcqa_dist.engine import store

        if store.is_store(source):
            return store.read_provenance(source)
    return {"sha256": hashlib.sha256(read_bytes(source)).hexdigest()}
