"""What a run is asked to compute."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pcqa_dist.api.arguments import several
from pcqa_dist.errors import InputError
from pcqa_dist.io.paths import PathLike
from pcqa_dist.metrics.base import Metric
from pcqa_dist.metrics.registry import parse_metrics

MetricsLike = str | Metric | Iterable[str | Metric] | None

DEFAULT_MODEL = "general"
DEFAULT_METRICS = ("mpeg",)


@dataclass(frozen=True)
class Request:
    """Metrics, with those that the model needs, and where the results go.

    `is_default` is true if the user chose neither. A cloud without colour then gets what can be
    computed for it, where otherwise it would be an error.
    """

    metrics: list[Metric]
    model: Any
    store: PathLike | None
    maps: bool
    is_default: bool
    overwrite: bool

    @property
    def model_name(self) -> str | None:
        return self.model and self.model.full_name

    @classmethod
    def of(
        cls,
        metrics: MetricsLike,
        model: Any,
        store: PathLike | None = None,
        maps: bool = False,
        overwrite: bool = False,
    ) -> "Request":
        if maps and store is None:
            raise InputError("Maps are kept in a store; name one with --store.")
        chosen = several(metrics)
        is_default = not chosen and model is None
        if is_default:
            chosen, model = list(DEFAULT_METRICS), DEFAULT_MODEL
        parsed = parse_metrics(chosen)
        if model is None:
            return cls(parsed, None, store, maps, is_default, overwrite)
        from pcqa_dist.models.registry import load_model

        model = model if hasattr(model, "predict") else load_model(model)
        model.check_metrics(parsed)
        given = {metric.label for metric in parsed}
        needed = [metric for metric in parse_metrics(model.metrics) if metric.label not in given]
        return cls([*needed, *parsed], model, store, maps, is_default, overwrite)
