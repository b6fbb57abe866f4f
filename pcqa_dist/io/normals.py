"""Telling whether normals are real ones, and bringing those coded as integers to unit length."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

import numpy as np

from pcqa_dist.io.colours import Levels

# The largest component of a unit vector is from 0.577 to 1, and in 8 bits at least 73.
_UNIT_REACH = (0.55, 1.02)
_CODED_REACH = 50

_log = logging.getLogger(__name__)


class NormalCoding(Enum):
    """How a cloud's normals are stored."""

    PLAIN = auto()
    INTEGER = auto()


def normal_levels(components: Sequence[np.ndarray]) -> Levels:
    """Measure what `normal_coding` needs."""
    # The first few values spare nearly every cloud a pass.
    parts = [*(values[:16] for values in components), *components]
    whole = all((np.rint(values) == values).all() for values in parts)
    return replace(Levels.bounds_of(components), whole=whole)


def normal_coding(levels: Levels, name: str) -> NormalCoding | None:
    """Decide for a whole cloud. None if it has no usable normals: writers fill in zeros or NaN."""
    reach = max(-levels.low, levels.high)
    if not reach:
        return None
    if reach > float(np.finfo(np.float32).max):
        _log.info("%s: ignoring the normals, since some are NaN or infinite.", name)
        return None
    if levels.whole and reach >= _CODED_REACH:
        if levels.low < 0:
            return NormalCoding.INTEGER
        _log.info("%s: ignoring the normals: unsigned integers do not show their zero.", name)
        return None
    if not _UNIT_REACH[0] < reach < _UNIT_REACH[1]:
        _log.warning(
            "%s: its normals are not of unit length. Like their authors' programs, mpeg and pcm_rr "
            "use them as they are; rescale them, or give those the option normals=estimated.",
            name,
        )
    return NormalCoding.PLAIN


def decoded(normals: np.ndarray, coding: NormalCoding) -> np.ndarray:
    """Float32 normals (n, 3) as the metrics get them. A zero vector stays one."""
    if coding is NormalCoding.PLAIN:
        return normals
    lengths = np.hypot(np.hypot(normals[:, 0], normals[:, 1]), normals[:, 2])
    return normals / np.maximum(lengths, 1)[:, None]
