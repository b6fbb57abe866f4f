"""A map that can be turned and zoomed, in a notebook or a browser."""

import html
from typing import Any

import numpy as np

from pcqa_dist.errors import InputError
from pcqa_dist.reporting.maps.values import PALETTE, UNDEFINED, Limits, Sample, value_label

_EYE_DISTANCE = 2.2
_FLOAT32_STEPS = 1000  # how far from the origin, in the cloud's own size, float32 still resolves it


def scatter(maps: Any, name: str, points: int, rotation: Any, limits: Limits | None) -> Any:
    """A plotly figure of at most `points` points."""
    try:
        from plotly import graph_objects
    except ImportError:
        raise InputError("A 3D view needs plotly; install pcqa_dist[notebook].") from None

    sample = Sample.of(maps, [name], points)
    scale, values = sample.scale(0, limits), sample.values[0]
    # WebGL has only float32, which would turn a georeferenced cloud into stripes.
    low, size = sample.xyz.min(axis=0), np.ptp(sample.xyz, axis=0).max()
    origin = np.where(abs(low) > _FLOAT32_STEPS * size, low.round(), 0)
    xyz = (sample.xyz - origin).astype(np.float32)
    label = html.escape(value_label(maps, name), quote=False)
    coloured = {
        "colorscale": PALETTE,
        "cmin": scale.low,
        "cmax": scale.high,
        "colorbar": {"title": {"text": label, "side": "right"}, "thickness": 14},
    }
    defined, figure = ~np.isnan(values), graph_objects.Figure()
    for chosen, marker, hover in (
        (defined, {"color": values[defined], **coloured}, "%{marker.color:.4g}"),
        (~defined, {"color": UNDEFINED}, "undefined"),
    ):
        if chosen.any():
            figure.add_scatter3d(
                **_by_axis(xyz[chosen].T),
                mode="markers",
                marker={"size": float(np.clip(900 / np.sqrt(len(xyz)), 1.5, 8)), **marker},
                hovertemplate=f"{hover}<br>%{{x}}, %{{y}}, %{{z}}<extra></extra>",
            )
    axes = {
        f"{axis}axis": {"title": f"{axis} {-shift:+.0f}" if shift else axis}
        for axis, shift in _by_axis(origin).items()
    }
    camera = {"up": _by_axis(rotation[1]), "eye": _by_axis(_EYE_DISTANCE * rotation[2])}
    stimulus = html.escape(str(maps.attrs.get("stimulus", "Map")), quote=False)
    return figure.update_layout(
        title=f"{stimulus}: {len(xyz):,} of {maps.sizes['point']:,} points",
        scene={"aspectmode": "data", "camera": camera, "dragmode": "orbit", **axes},
        template="plotly_white",
        showlegend=False,
        modebar={"remove": ["sendChartToCloud"]},  # one stray click must not upload a cloud
        height=640,
        margin={"l": 0, "r": 0, "b": 0, "t": 40},
    )


def _by_axis(items: Any) -> dict[str, Any]:
    return dict(zip("xyz", items, strict=True))
