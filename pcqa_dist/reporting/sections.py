"""What a report says about one database: whatever its table allows."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.candidates import MODEL_COLUMN, Lineup
from pcqa_dist.evaluation.columns import chosen_columns, headline_columns
from pcqa_dist.evaluation.rates import MEAN, Comparison, RateTable
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.study import Run, Settings
from pcqa_dist.metrics.columns import is_setting
from pcqa_dist.reporting import plots
from pcqa_dist.reporting.agreement import MEANINGS, MOST_PLOTS, agreement_sections
from pcqa_dist.reporting.page import Chapter, Section

_MOST_CELLS = 100_000  # which a browser still sorts quickly
_FIRST_COLUMNS = ("stimulus", "content", "distortion", "split", "mos", "ci")


def database_chapter(
    name: str, table: pd.DataFrame, lineup: Lineup, settings: Settings, run: Run
) -> Chapter:
    """The statistics, rate curves, failures, results and settings of one table."""
    scores = headline_columns(table) if lineup.headlines else {}
    scores |= chosen_columns(table, lineup.columns)
    try:
        sections = [*agreement_sections(lineup.database(name, table), settings, run)]
    except InputError as error:
        sections = [
            Section(
                "Agreement with MOS",
                f"{str(error).removesuffix('.')}.",
                figures=_spread(table, scores),
            )
        ]
    sections += _rates(table, scores)
    failed = table[table["error"].fillna("") != ""] if "error" in table else table[:0]
    if len(failed):
        shown = [name for name in ("stimulus", "reference", "distorted", "error") if name in table]
        sections.append(Section("Failed pairs", table=failed[shown]))
    sections += [_results(table, [*scores]), *_metric_settings(table)]
    facts = [f"{len(table)} stimuli"]
    facts += [f"{table[c].nunique()} {c}s" for c in ("content", "distortion") if c in table]
    return Chapter(name, ", ".join([*facts, f"{len(failed)} failed"]), sections)


def evaluation_chapter(name: str, result: Evaluation) -> Chapter:
    """An evaluation that was made earlier, with its plots and splits."""
    # The plots that sum the protocol up come last.
    figures = dict(itertools.islice(reversed(plots.of_evaluation(result).items()), MOST_PLOTS))
    text = f"{MEANINGS[result.protocol]}. Mapping: {result.settings['mapping']}."
    sections = [Section(f"Protocol {result.protocol}", text, result.for_reading(), figures)]
    if result.splits:
        splits = pd.DataFrame(result.splits).drop(columns="train")
        splits["test"] = splits["test"].map(", ".join)
        sections.append(Section("Splits", "The contents that each split tested.", splits))
    return Chapter(name, "", sections)


def provenance_chapter(records: Mapping[str, Mapping[str, Any]]) -> Chapter:
    """What is known about the origin of each source."""
    rows = [
        {"source": source, "item": item, "value": value}
        for source, record in records.items()
        for item, value in _flatten(record)
    ]
    return Chapter("Provenance", "", [Section("Sources", table=pd.DataFrame(rows))])


def _flatten(record: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(record, list) and any(isinstance(item, Mapping) for item in record):
        record = dict(enumerate(record, start=1))
    if isinstance(record, Mapping):
        for key, value in record.items():
            yield from _flatten(value, f"{path} {key}".strip())
    elif record is not None:
        yield path, ", ".join(map(str, record)) if isinstance(record, list) else str(record)


def _spread(table: pd.DataFrame, scores: Mapping[str, str]) -> dict[str, Any]:
    """With no MOS to plot against: the scores of each distortion."""
    kinds = table.get("distortion", pd.Series("all", table.index)).astype("string").fillna("other")
    kinds = kinds if kinds.nunique() <= 20 else pd.Series("all", table.index)
    numeric = table[[*scores]].select_dtypes("number")
    return {
        f"{name} by distortion": plots.distributions(dict(iter(values.groupby(kinds))), str(name))
        for name, values in itertools.islice(numeric.items(), MOST_PLOTS)
    }


def _rates(table: pd.DataFrame, scores: Mapping[str, str]) -> Iterator[Section]:
    try:
        rates = RateTable.of(table, dict(itertools.islice(scores.items(), 1)))
    except InputError:
        return  # the table has no rates
    quality = next(iter(rates.directions))
    curves, codecs = rates.curves(quality), rates.points["codec"].unique()
    contents = curves["content"].unique()
    figures = {
        f"rate and quality of {content}": plots.rate_curves(curves, rates.rate, quality, content)
        for content in contents[:3]
    }
    text = f"The plots show {len(figures)} of {len(contents)} contents."
    deltas = None
    if len(codecs) > 1:
        deltas = Comparison(codecs[0]).table(rates)
        deltas = deltas.sort_values("content", key=lambda names: names != MEAN, kind="stable")
        text = f"A negative bd_rate is the percentage of bits saved against the anchor. {text}"
    yield Section("Rate and quality", text, deltas, figures)


def _results(table: pd.DataFrame, scores: list[str]) -> Section:
    first = [*dict.fromkeys(name for name in (*_FIRST_COLUMNS, *scores) if name in table)]
    hidden = {*first, "ratings", "error", MODEL_COLUMN}
    rest = [name for name in table.columns if name not in hidden and not is_setting(name, table)]
    rest.sort(key=lambda name: name in ("reference", "distorted"))
    room = max(0, _MOST_CELLS // len(table) - len(first))
    text = f"{len(rest) - room} more columns are left out." if len(rest) > room else ""
    return Section("Results", text, table[first + rest[:room]])


def _metric_settings(table: pd.DataFrame) -> Iterator[Section]:
    rows = []
    for name in table.columns:
        if name == MODEL_COLUMN or is_setting(name, table):
            values = table[name].dropna().unique()
            shown = ", ".join(str(value).removesuffix(".0") for value in values)
            rows.append((name, shown if len(values) <= 4 else f"{len(values)} different values"))
    if rows:
        yield Section("Metric settings", table=pd.DataFrame(rows, columns=["setting", "value"]))
