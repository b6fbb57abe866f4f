"""Figures of an evaluation, ready for a paper. Each function returns a matplotlib figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from pcqa_dist.errors import InputError
from pcqa_dist.evaluation.mapping import fit_curve
from pcqa_dist.evaluation.result import Evaluation
from pcqa_dist.io.names import some
from pcqa_dist.reporting import style
from pcqa_dist.reporting.style import COLOURS, SMALL, Plot, literal, new_plot

_VERDICTS = {"1": "row is better", "-": "no difference", "0": "row is worse"}


def score_against_mos(
    result: Evaluation,
    metric: str | None = None,
    *,
    database: str | None = None,
    trained_on: str | None = None,
) -> Plot:
    """A metric's scores against MOS, by distortion, with the fitted curve.

    Here and in the other plots, a choice that is left out means the first in the result.
    """
    rows = _select(result.predictions, database=database, metric=metric, trained_on=trained_on)
    first = rows.iloc[0]
    source = f", trained on {first['trained_on']}" if first.get("trained_on") else ""
    figure, axes = new_plot(2.8, title=f"{first['database']}{source}")
    kinds = rows["distortion"].replace("", "other")
    if kinds.nunique() > style.MOST_SERIES:
        kinds = pd.Series("", rows.index)
    size, handles, names = 4.0 if len(rows) < 400 else 2.8, [], []
    for (name, group), look in zip(rows.groupby(kinds), style.series_styles(), strict=False):
        look |= {"linestyle": "none", "markersize": size, "markeredgewidth": 0, "alpha": 0.75}
        handles += axes.plot(group["score"], group["mos"], **look)
        names.append(str(name))
    if len(handles) == 1:
        handles, names = [], []
    if (mapping := result.settings["mapping"]) != "none":
        scores = rows["score"].to_numpy(dtype=float)
        curve = fit_curve(scores, rows["mos"].to_numpy(dtype=float), mapping)
        grid = np.union1d(np.linspace(scores.min(), scores.max(), 300), scores)
        handles += axes.plot(grid, curve(grid), color="black", linewidth=1.2)
        names.append("fitted curve")
    axes.set(xlabel=literal(first["metric"], 50), ylabel="MOS")
    if handles:
        style.add_legend(figure, handles, names)
    return figure


def across_splits(
    result: Evaluation, statistic: str = "srocc", *, database: str | None = None
) -> Plot:
    """How a statistic of the protocol "within" varies over the splits, for each metric."""
    _require(result, "within")
    rows = _whole(_select(result.per_split, database=database))
    title = f"{rows['database'].iloc[0]}, {rows['split'].nunique()} splits by content"
    values = {str(name): each[statistic] for name, each in rows.groupby("metric", sort=False)}
    return distributions(values, statistic.upper().replace("_", " "), title)


def distributions(values: Mapping[str, pd.Series], label: str, title: str = "") -> Plot:
    """A box of quartiles for each series, over its single values."""
    figure, axes = new_plot(0.85 + 0.24 * len(values), title=title)
    finite = [each[np.isfinite(each)].to_numpy() for each in values.values()]
    jitter = np.random.default_rng(0)
    for row, each in enumerate(finite):
        if not len(each):
            continue
        heights = row + jitter.uniform(-0.2, 0.2, len(each))
        axes.plot(each, heights, ".", color=COLOURS[0], markersize=3.5, alpha=0.5, mew=0)
        least, low, median, high, most = np.percentile(each, [0, 25, 50, 75, 100])
        axes.hlines([row, row], [least, high], [low, most], color="black", linewidth=0.6)
        axes.barh(row, high - low, 0.6, low, fill=False, linewidth=0.7, zorder=3)
        axes.vlines(median, row - 0.3, row + 0.3, color="black", linewidth=1.5, zorder=3)
    axes.use_sticky_edges = False
    axes.set_yticks(range(len(values)), [literal(name, 28) for name in values])
    axes.set(xlabel=literal(label), ylim=(len(values) - 0.4, -0.6))
    axes.grid(axis="x", linewidth=0.3)
    return figure


def cross_database(result: Evaluation, metric: str | None = None) -> Plot:
    """SROCC for each pair of a training and a test database."""
    _require(result, "cross")
    rows = _whole(_select(result.summary[result.summary["trained_on"] != ""], metric=metric))
    names = result.summary["database"].unique()
    matrix = rows.pivot(index="trained_on", columns="database", values="srocc")
    matrix = matrix.reindex(index=names, columns=names)
    figure, axes = new_plot(2.8, title=rows["metric"].iloc[0])
    least = min(0.0, rows["srocc"].min())
    image = _heat_map(axes, matrix, cmap="Blues", vmin=least, vmax=1)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        text = "–" if np.isnan(value) else f"{value:.3f}"
        _write(axes, row, column, text, on_dark=value > least + 0.6 * (1 - least))
    _add_scale(figure, image, "SROCC")
    axes.set(xlabel="Tested on", ylabel="Trained on")
    return figure


def significance(result: Evaluation, *, database: str | None = None) -> Plot:
    """The matrix of F-tests between metrics."""
    _require(result, "significance")
    rows = _select(result.summary, database=database)
    entries = rows.set_index("metric").reindex(columns=rows["metric"]).fillna("-")
    side = max(style.COLUMN_INCHES, 1.7 + 0.19 * len(rows))
    title = f"{rows['database'].iloc[0]}, F-test at 95 % on {rows['n'].iloc[0]} stimuli"
    figure, axes = new_plot(min(side, 2 + 0.3 * len(rows)), side, title)
    colours = (COLOURS[0], "#E4E4E4", COLOURS[1])
    codes = entries.map([*_VERDICTS].index)
    _heat_map(axes, codes, cmap=ListedColormap(colours), vmin=0, vmax=2)
    for (row, column), entry in np.ndenumerate(entries.to_numpy()):
        _write(axes, row, column, entry.replace("-", "–"), on_dark=entry == "1")
    style.add_legend(figure, [Patch(color=colour) for colour in colours], [*_VERDICTS.values()])
    return figure


def importance(
    result: Evaluation, metric: str | None = None, *, database: str | None = None, top: int = 15
) -> Plot:
    """The features whose shuffling raises the error most, with the deviation over splits."""
    _require(result, "importance")
    rows = _whole(_select(result.summary, database=database, metric=metric)).head(top)
    title = "{database}, {metric}".format_map(rows.iloc[0])
    figure, axes = new_plot(0.9 + 0.15 * len(rows), title=title)
    places, errors = range(len(rows)), rows["importance_std"].fillna(0)
    axes.barh(places, rows["importance"], xerr=errors, color=COLOURS[5], error_kw={"lw": 0.7})
    axes.set_yticks(places, map(literal, _without_common_label(rows["feature"])))
    axes.set(xlabel="Rise in MSE when shuffled", ylim=(len(rows) - 0.4, -0.6))
    axes.locator_params(axis="x", nbins=5)
    return figure


def importance_by_group(
    result: Evaluation, metric: str | None = None, *, database: str | None = None, top: int = 15
) -> Plot:
    """Each distortion's, or other group's, importances as shares of its greatest."""
    _require(result, "importance")
    rows = _select(result.summary, database=database, metric=metric)
    if "by" not in rows or (rows["by"] == "all").all():
        raise InputError("this result has no groups; evaluate it with by='distortion'")
    rows = _select(rows[rows["by"] != "all"], by=None)
    matrix = rows.pivot(index="feature", columns="group", values="importance").clip(lower=0)
    matrix = (matrix / matrix.max()).fillna(0)
    matrix = matrix.loc[(matrix.max(axis=1) + matrix.mean(axis=1)).nlargest(top).index]
    width = max(style.COLUMN_INCHES, 1.9 + 0.16 * matrix.shape[1])
    title = "{database}, {metric}".format_map(rows.iloc[0])
    figure, axes = new_plot(1.7 + 0.15 * len(matrix), width, title)
    image = _heat_map(axes, matrix.set_axis(_without_common_label(matrix.index)), cmap="Blues")
    _add_scale(figure, image, "Relative importance")
    axes.set_xlabel(literal(rows["by"].iloc[0]))
    return figure


def rate_curves(points: pd.DataFrame, rate: str, quality: str, content: str | None = None) -> Plot:
    """Quality against rate for each codec. ``points`` has content, codec, rate and quality."""
    codecs = [*points["codec"].unique()]  # of all contents, so that a codec keeps its look
    rows = _select(points, content=content)
    figure, axes = new_plot(2.5, title=rows["content"].iloc[0])
    handles, names = [], []
    for codec, look in zip(codecs, style.series_styles(), strict=False):
        if len(curve := rows[rows["codec"] == codec].sort_values("rate")):
            handles += axes.plot(curve["rate"], curve["quality"], lw=1.1, markersize=4, **look)
            names.append(codec)
    axes.set(
        xscale="log", xlabel=literal(rate), ylabel="MOS" if quality == "mos" else literal(quality)
    )
    decades = np.log10(rows["rate"].max() / rows["rate"].min())
    steps = range(1, 10) if decades < 0.7 else (1, 2, 5) if decades < 2.5 else (1,)
    axes.xaxis.set_major_locator(LogLocator(subs=[*steps]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(linewidth=0.3)
    style.add_legend(figure, handles, names)
    return figure


def of_evaluation(result: Evaluation) -> dict[str, Plot]:
    """Every plot that suits the result's protocol, by a descriptive name."""
    figures = {}
    keys = [*result.predictions.columns.intersection(["database", "metric", "trained_on"])]
    if result.protocol != "significance":
        for choice in result.predictions[keys].drop_duplicates().to_dict("records"):
            name = " ".join(filter(None, ["scatter", *choice.values()]))
            figures[name] = score_against_mos(result, **{str(k): v for k, v in choice.items()})
    for database, rows in result.summary.groupby("database", sort=False):
        where: dict[str, Any] = {"database": database}
        if result.protocol == "within":
            figures[f"splits {database}"] = across_splits(result, **where)
        elif result.protocol == "significance":
            figures[f"significance {database}"] = significance(result, **where)
        for metric in rows["metric"].unique() if result.protocol == "importance" else ():
            name = f"importance {database} {metric}"
            figures[name] = importance(result, metric, **where)
            if len(_whole(rows)) < len(rows):
                figures[f"{name} by group"] = importance_by_group(result, metric, **where)
    if result.protocol == "cross":
        for metric in result.summary.loc[result.summary["trained_on"] != "", "metric"].unique():
            figures[f"cross {metric}"] = cross_database(result, metric)
    return figures


def _require(result: Evaluation, protocol: str) -> None:
    if result.protocol != protocol:
        raise InputError(f"this plot needs the protocol {protocol!r}, not {result.protocol!r}")


def _select(rows: pd.DataFrame, **choices: str | None) -> pd.DataFrame:
    if rows.empty:
        raise InputError("there is nothing to draw in this plot")
    for column, choice in choices.items():
        if column in rows:
            chosen = rows[column] == (rows[column].iloc[0] if choice is None else choice)
            if not chosen.any():
                raise InputError(f"no {column} is {choice!r}; choose {some(rows[column].unique())}")
            rows = rows[chosen]
    return rows


def _whole(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["by"] == "all"] if "by" in rows else rows


def _without_common_label(features: Any) -> list[str]:
    parts = [name.partition(".") for name in features]
    alike = len({label for label, _, _ in parts}) == 1
    return [value or label for label, _, value in parts] if alike else [*features]


def _heat_map(axes: Axes, matrix: pd.DataFrame, **colouring: Any) -> Any:
    image = axes.pcolormesh(matrix.to_numpy(dtype=float), edgecolors="white", lw=0.6, **colouring)
    across = [literal(name, 28) for name in matrix.columns]
    crowded = len(across) * max(map(len, across)) > 30
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(np.arange(len(across)) + 0.5, across, **(slant if crowded else {}))
    axes.set_yticks(np.arange(len(matrix)) + 0.5, [literal(name, 28) for name in matrix.index])
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return image


def _write(axes: Axes, row: int, column: int, text: str, *, on_dark: bool) -> None:
    look: dict[str, Any] = {"ha": "center", "va": "center", "size": SMALL, "in_layout": False}
    axes.text(column + 0.5, row + 0.5, text, color="white" if on_dark else "black", **look)


def _add_scale(figure: Plot, image: Any, label: str) -> None:
    scale = figure.colorbar(image)
    scale.set_label(label, size=style.TEXT)
    scale.ax.tick_params(labelsize=SMALL, length=2.5)
