"""FRSVR's features (Watanabe et al., Signal Processing: Image Communication 131, 2025).

Where the paper and the authors' program differ, this follows the program.
"""

from dataclasses import dataclass

from pcqa_dist.metrics.base import Metric, Result, Value
from pcqa_dist.metrics.shared.options import unit_option
from pcqa_dist.metrics.shared.requirements import require_points
from pcqa_dist.metrics.stages import CloudRef

NEIGHBOURS = 20


@dataclass(frozen=True)
class Frsvr(Metric):
    """Five similarities, from which the model `frsvr-basics` predicts the MOS."""

    name = "frsvr"
    summary = "FRSVR: five features of distance, lightness and point count"
    values = tuple(
        Value(name, meaning, "0 to 1", "higher")
        for name, meaning in {
            "s1": "closeness from point to point, both ways",
            "s2": "closeness of the distorted points to the reference's planes",
            "s3": "agreement in the local spread of lightness",
            "s4": "agreement in how much local lightness contrast varies over the cloud",
            "s5": "distorted points per reference point, up to 1",
        }.items()
    )
    passes = 4
    bytes_per_point = 60

    unit: float | None = unit_option()

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.frsvr.features import features

        self.require_colour(reference, distorted)
        require_points(self.name, NEIGHBOURS, reference)
        return await features(reference, distorted, self.unit)
