"""GraphSIM (Yang, Ma, Xu, Li and Sun, IEEE TPAMI), as the authors' program computes it."""

from dataclasses import dataclass

from pcqa_dist.errors import InputError
from pcqa_dist.io.keypoints import MAX_KEYPOINTS, Keypoints, read_keypoints
from pcqa_dist.metrics.base import Metric, Result, Value, option
from pcqa_dist.metrics.shared.options import length_option, unit_option
from pcqa_dist.metrics.stages import CloudRef, together

_POINTS_PER_KEYPOINT = 10_000
# The count sets only the scatter of the score, not its expectation. A small cloud would otherwise
# get one keypoint or none, and a huge one would take time by the square of its size.
_FEWEST_KEYPOINTS, _MOST_KEYPOINTS = 32, 1000


@dataclass(frozen=True)
class GraphSim(Metric):
    """The similarity of colour gradients around keypoints where the reference's shape is sharp."""

    name = "graphsim"
    summary = "GraphSIM: similarity of colour gradients on local graphs around salient keypoints"
    values = (Value("score", "the mean over the keypoints", "0 to 1", "higher", headline=True),)
    passes = 8
    bytes_per_point = 64

    seed: int | None = option(None, "chooses other keypoints; by default 0", between=(0, 2**32))
    count: int | None = option(
        None, "keypoints to draw; by default one per 10,000 points", between=(1, MAX_KEYPOINTS)
    )
    keypoints: Keypoints | None = option(  # noqa: RUF009 (`option` makes a field)
        None, "a file of x y z red green blue, instead of a draw", parse=read_keypoints
    )
    radius: float | None = length_option(
        "of the ball around a keypoint; by default a tenth of the reference's shortest side"
    )
    unit: float | None = unit_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.keypoints and (self.seed is not None or self.count):
            raise InputError("graphsim: seed and count serve only a draw; drop them or keypoints.")

    def settings(self) -> Result:
        return super().settings() | ({"keypoints": self.keypoints.name} if self.keypoints else {})

    async def measure(self, reference: CloudRef, distorted: CloudRef) -> Result:
        from pcqa_dist.metrics.graphsim.drawing import draw_keypoints
        from pcqa_dist.metrics.graphsim.pooling import mean_similarity
        from pcqa_dist.metrics.graphsim.saliency import with_saliency

        self.require_colour(reference, distorted)
        if self.keypoints:
            derived, rows = await self._ball(reference), self.keypoints.rows
        else:
            derived, salient = await together(self._ball(reference), with_saliency(reference))
            share, seed = int(reference.points / _POINTS_PER_KEYPOINT + 0.5), self.seed or 0
            count = self.count or min(max(share, _FEWEST_KEYPOINTS), _MOST_KEYPOINTS)
            rows = await draw_keypoints(salient, count, seed, derived["radius"])
            derived |= {"seed": seed, "count": count}
        score = await mean_similarity(rows, reference, distorted, derived["radius"])
        return {"score": score, **derived}

    async def _ball(self, reference: CloudRef) -> Result:
        from pcqa_dist.metrics.graphsim.pooling import ball_radius

        if self.radius:
            return {"radius": self.radius}
        radius, unit = await ball_radius(reference, self.unit)
        return {"radius": radius, "unit": unit}
