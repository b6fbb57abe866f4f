"""Options that several metrics have."""

from typing import Any

from pcqa_dist.metrics.base import option


def length_option(meaning: str) -> Any:
    """A length in the unit of the coordinates, which the metric derives if it is not given."""
    return option(None, meaning, between=(1e-30, 1e30))


def unit_option() -> Any:
    return length_option("the length of a voxel; by default from the reference")
