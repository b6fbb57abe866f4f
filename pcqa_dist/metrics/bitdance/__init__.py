"""BitDance (Diniz, Freitas and Farias, IEEE Signal Processing Letters 28, 2021)."""

from dataclasses import dataclass

from pcqa_dist.metrics.base import Metric, Result, Value
from pcqa_dist.metrics.stages import CloudRef, together

_RANGE = "0 to 0.833"


@dataclass(frozen=True)
class BitDance(Metric):
    """Each cloud becomes two histograms of local labels, and the histograms are compared."""

    name = "bitdance"
    summary = "BitDance: distance between histograms of local colour and geometry texture"
    values = (
        Value("score", "the mean of colour and geometry", _RANGE, "lower", headline=True),
        Value("colour", "Jensen-Shannon distance of the colour labels", _RANGE, "lower"),
        Value("geometry", "Jensen-Shannon distance of the normals' labels", _RANGE, "lower"),
    )
    passes = 12
    bytes_per_point = 48

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.bitdance.textures import jensen_shannon, texture

        self.require_colour(reference, distorted)
        a, b = await together(texture(reference, "reference"), texture(distorted, "distorted"))
        colour = jensen_shannon(a.colour, b.colour)
        geometry = jensen_shannon(a.geometry, b.geometry)
        return {
            "score": (colour + geometry) / 2,
            "colour": colour,
            "geometry": geometry,
            "reference_cell": a.cell,
            "distorted_cell": b.cell,
        }
