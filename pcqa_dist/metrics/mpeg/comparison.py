"""MPEG's stages: from tie sets to each point's errors to their means and maxima."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pcqa_dist.metrics.base import Result
from pcqa_dist.metrics.mpeg import Mpeg, colours, normals
from pcqa_dist.metrics.mpeg.preparation import extent_peak, prepare, spacing_peak
from pcqa_dist.metrics.mpeg.rules import Rules
from pcqa_dist.metrics.mpeg.ties import START, tie_sets
from pcqa_dist.metrics.mpeg.values import CHANNELS, values_from
from pcqa_dist.metrics.reducers import Maximum, Mean
from pcqa_dist.metrics.stages import CloudRef, add_fields, pool, rebuild, together
from pcqa_dist.spatial.halo import Halo
from pcqa_dist.spatial.points import Columns, Points

Errors = dict[str, float]
# For each column that a stage returns, such as `colour_mse`, the quantities that are its rows.
Layout = dict[str, tuple[str, ...]]


async def compare(metric: Mpeg, reference: CloudRef, distorted: CloudRef) -> Result:
    reference, distorted, tolerance = await prepare(reference, distorted)
    rules = _rules(metric, reference, distorted, tolerance)
    peak = metric.peak or extent_peak(reference)
    if not metric.peak and metric.peak_from == "spacing":
        peak = await spacing_peak(reference, rules.keep)
    if rules.normals == "none":
        forward, backward = await together(
            _direction(reference, distorted, rules, "reference"),
            _direction(distorted, reference, rules, "distorted"),
        )
    else:
        forward, backward = await _with_planes(reference, distorted, rules, metric.normal_k)
    counts = [cloud.points if rules.keep else cloud.positions for cloud in (reference, distorted)]
    return values_from(forward, backward, peak) | {
        "peak": float(peak),
        "peak_from": "given" if metric.peak else metric.peak_from,
        "normals": rules.normals,
        "colour": rules.colour,
        "reflectance": rules.reflectance,
        "tie_tolerance": rules.tie_tolerance,
        "reference_points": counts[0],
        "distorted_points": counts[1],
    }


def _rules(metric: Mpeg, reference: CloudRef, distorted: CloudRef, tolerance: float) -> Rules:
    in_both = set(reference.columns) & set(distorted.columns)
    source = "none" if metric.normals == "file" else "estimated"
    if "normals" in reference.columns and metric.normals != "estimated":
        source = "file"
    return Rules(
        duplicates=metric.duplicates,
        tie_tolerance=tolerance if metric.tie_tolerance is None else metric.tie_tolerance,
        normals=source if metric.d2 else "none",
        average_normals=metric.average_normals,
        colour=metric.colour and "rgb" in in_both,
        colour_space=metric.colour_space,
        colour_hausdorff=metric.colour_hausdorff,
        tied_colour=metric.tied_colour,
        reflectance=metric.reflectance and "reflectance" in in_both,
    )


async def _with_planes(
    reference: CloudRef, distorted: CloudRef, rules: Rules, k: int
) -> tuple[Errors, Errors]:
    """Each direction's errors share a search with a step of the transfer of normals."""
    oriented, scale = await normals.with_normals(reference, rules.normals, k)
    backward, borrowers = await together(
        _direction(distorted, oriented, rules, "distorted", planes=True),
        add_fields(normals.borrow, distorted, oriented, rules),
    )
    forward, recipients = await together(
        _direction(oriented, borrowers, rules, "reference"),
        rebuild(normals.give, oriented, borrowers, rules, scale),
    )
    # The recipients include every tie set, so they serve in place of the distorted cloud.
    layout = _mean_and_maximum("d2")
    planes = await _pooled(_planes, reference, recipients, rules, scale, layout, "reference")
    return forward | planes, backward


async def _direction(
    cloud: CloudRef, other: CloudRef, rules: Rules, side: str, *, planes: bool = False
) -> Errors:
    layout = _mean_and_maximum("d1")
    if planes:
        layout |= _mean_and_maximum("d2")
    if rules.colour:
        layout["colour_mse"] = CHANNELS[rules.colour_space]
    if rules.colour and rules.colour_hausdorff:
        layout["colour_hausdorff"] = CHANNELS["rgb"]
    if rules.reflectance:
        layout |= _mean_and_maximum("reflectance")
    return await _pooled(_errors, cloud, other, rules, planes, layout, side)


def _mean_and_maximum(quantity: str) -> Layout:
    return {f"{quantity}_mse": (quantity,), f"{quantity}_hausdorff": (quantity,)}


async def _pooled(
    function: Callable[..., Columns],
    cloud: CloudRef,
    other: CloudRef,
    rules: Rules,
    argument: Any,
    layout: Layout,
    side: str,
) -> Errors:
    means = {name: rows for name, rows in layout.items() if name.endswith("_mse")}
    reducers = {name: Mean() if name in means else Maximum() for name in layout}
    # A map has one value for each position, and kept duplicates have several.
    maps = {name: [f"{q}_mse" for q in rows] for name, rows in means.items() if not rules.keep}
    pooled = await pool(
        function, cloud, other, rules, argument, reducers=reducers, maps=maps, side=side
    )
    return {
        f"{quantity}_{name.rpartition('_')[2]}": float(error)
        for name, quantities in layout.items()
        for quantity, error in zip(quantities, pooled[name], strict=True)
    }


def _errors(anchors: Points, other: Halo, rules: Rules, planes: bool) -> Columns:
    ties, positions = tie_sets(anchors, other, rules), rules.positions(anchors)
    columns = _both("d1", ties.squared[positions])
    if planes:
        errors = normals.plane_errors(anchors, ties, ties.column("normals"))
        columns |= _both("d2", errors[positions])
    if rules.colour:
        pairs = colours.compared_colours(anchors, ties)
        columns["colour_mse"] = colours.squared_differences(pairs, rules.colour_space)
        if rules.colour_hausdorff:
            columns["colour_hausdorff"] = colours.squared_differences(pairs, "rgb")
    if rules.reflectance:
        nearest = ties.column("reflectance")[ties.spans[positions, START]].astype(np.float64)
        columns |= _both("reflectance", np.square(rules.column(anchors, "reflectance") - nearest))
    return columns


def _planes(anchors: Points, recipients: Halo, rules: Rules, scale: float) -> Columns:
    ties = tie_sets(anchors, recipients, rules)
    errors = normals.plane_errors(anchors, ties, normals.received_normals(ties, scale))
    return _both("d2", errors[rules.positions(anchors)])


def _both(quantity: str, errors: Any) -> Columns:
    return dict.fromkeys(_mean_and_maximum(quantity), errors[None])
