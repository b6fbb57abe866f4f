"""The sections of a report that compare scores with MOS."""

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from pcqa_dist.evaluation import challenge, protocols
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.evaluation.significance import compare
from pcqa_dist.evaluation.study import Database, Run, Settings
from pcqa_dist.reporting import plots
from pcqa_dist.reporting.page import Section

MOST_PLOTS = 6  # in a section, which keeps the page light enough to mail
_OUTLIERS = 10
MEANINGS = {
    "overall": "Agreement with MOS on all stimuli",
    "within": "Mean ± deviation over 80/20 splits of the contents",
    "cross": "Trained on one database and tested on another",
    "challenge": "The full-reference tracks of the ICIP 2023 challenge",
    "significance": "1: the row's errors are significantly smaller than the column's; 0: larger",
    "importance": "The rise in held-out mean squared error when a feature is shuffled",
}


def agreement_sections(database: Database, settings: Settings, run: Run) -> Iterator[Section]:
    kinds = len(set(database.labels("distortion")))
    by = ("distortion",) if 1 < kinds <= len(database.table) / 3 else ()
    # Fewer resamples keep a report on dozens of scores to seconds.
    draws = int(np.clip(4000 // len(database.candidates), 200, settings.bootstrap))
    result = protocols.overall([database], replace(settings, by=by, bootstrap=draws), run)
    result.settings = asdict(settings)
    summary = result.summary.drop(columns="database")
    whole = summary[summary["by"] == "all"].drop(columns=["by", "group"]) if by else summary
    whole = whole.sort_values("srocc", ascending=False, kind="stable")
    ranked = [*whole.loc[whole["n"] > 0, "metric"]]
    text = (
        f"PLCC, RMSE and the outlier ratio follow the mapping {settings.mapping}. In brackets are "
        f"95 % intervals from {draws} resamples of the contents. "
        "Lower-is-better scores are negated."
    )
    if result.splits:
        text += f" Recipes predict each content unseen, in {len(result.splits)} folds."
    if len(ranked) > MOST_PLOTS:
        text += f" The plots show the {MOST_PLOTS} best."
    figures = {
        f"{metric} against MOS": plots.score_against_mos(result, metric)
        for metric in ranked[:MOST_PLOTS]
    }
    yield Section("Agreement with MOS", text, replace(result, summary=whole).for_reading(), figures)
    if by:
        groups = summary[summary["by"] != "all"].drop(columns="by")
        shown = replace(result, summary=groups.rename(columns={"group": "distortion"}))
        yield Section("By distortion", "With the mapping of all stimuli.", shown.for_reading())
    yield from _comparisons(database, result, settings, run)
    yield _outliers(result, "predicted_mos" if "predicted_mos" in ranked else ranked[0])


def _comparisons(
    database: Database, result: Evaluation, settings: Settings, run: Run
) -> Iterator[Section]:
    figures, texts = {}, []
    scores = [candidate for candidate in database.candidates if not candidate.learns]
    # The F-test needs common stimuli, which a metric that stands apart would take away.
    sizes = result.predictions.groupby("metric")["metric"].transform("size")
    common = result.predictions[sizes == sizes.max()]
    if common["metric"].nunique() > 1 and sizes.max() > 50:
        matrix = Evaluation("significance", compare(common, mapping=settings.mapping))
        figures["significance matrix"] = plots.significance(matrix)
        texts.append(f"{MEANINGS['significance']}.")
    contents = set(database.contents[np.any([each.tested for each in scores], axis=0)].flat)
    if len(contents) >= 5 and "" not in contents:
        ready = Database(database.name, database.table, scores)
        splits = protocols.within([ready], replace(settings, mapping="none"), run)
        figures["SROCC across splits"] = plots.across_splits(splits)
        texts.append("Each dot is the SROCC on a fifth of the contents.")
    if figures:
        yield Section("Significance and stability", " ".join(texts), figures=figures)
    test = database.labels("split") == "test"
    if scores and test.any():
        tested = [each.only_on(test) for each in scores]
        plain = replace(settings, mapping="none", bootstrap=0)
        tracks = challenge.challenge([Database(database.name, database.table, tested)], plain, run)
        text = f"{MEANINGS['challenge']}, on the split 'test' and without a mapping."
        yield Section("Challenge tracks", text, tracks.for_reading().drop(columns="database"))


def _outliers(result: Evaluation, metric: str) -> Section:
    rows = result.predictions[result.predictions["metric"] == metric]
    rows = rows.assign(miss=rows["mapped"] - rows["mos"]).drop(columns=["database", "metric"])
    rows = rows.loc[rows["miss"].abs().nlargest(_OUTLIERS).index]
    text = f"Where {metric}, once mapped, is furthest from MOS. A positive miss is too kind."
    return Section("Worst outliers", text, rows.loc[:, (rows.notna() & (rows != "")).any()])
