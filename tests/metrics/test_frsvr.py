import numpy as np
import pytest

import pcqa_dist
from pcqa_dist import Cloud, InputError
from tests.support import clouds, frsvr_oracle

NAMES = ("s1", "s2", "s3", "s4", "s5")


def frsvr(reference, distorted, options="", **compute):
    result = pcqa_dist.score(reference, distorted, metrics=f"frsvr:{options}", workers=1, **compute)
    return {name: result[f"frsvr.{name}"].item() for name in (*NAMES, "unit")}


@pytest.mark.parametrize(
    ("shape", "voxelised"), [*((shape, True) for shape in clouds.SHAPES), ("ordinary", False)]
)
def test_matches_the_oracle(shape, voxelised):
    pair = clouds.pair(shape, points=700, voxelised=voxelised)
    result = frsvr(*pair, chunk_points=300)
    unit = result.pop("unit")
    assert result == pytest.approx(frsvr_oracle.features(*pair, unit), rel=1e-9)


def test_matches_the_oracle_with_crowds_in_the_reference_and_few_distorted_points():
    distorted, reference = clouds.pair("duplicates", points=400)
    distorted = clouds.rows(distorted, slice(3))
    expected = frsvr_oracle.features(reference, distorted) | {"unit": 1}
    assert frsvr(reference, distorted) == pytest.approx(expected, rel=1e-9)


def test_identical_clouds_score_one():
    reference, _ = clouds.pair()
    assert frsvr(reference, reference) == pytest.approx(dict.fromkeys((*NAMES, "unit"), 1), 1e-12)


def test_clouds_of_one_colour_agree_in_texture():
    result = frsvr(*(Cloud(c.xyz, np.full_like(c.rgb, 77)) for c in clouds.pair()))
    assert (result["s3"], result["s4"]) == (1, 1)


def test_the_unit_follows_the_spacing():
    pair = clouds.pair()
    small = [clouds.moved(cloud, scale=2.0**-9) for cloud in pair]
    assert frsvr(*small) == pytest.approx(frsvr(*pair) | {"unit": 2.0**-9}, rel=1e-12)
    assert frsvr(*small, "unit=1")["s1"] > 0.9999


def test_refuses_clouds_without_colour_or_with_too_few_points():
    reference, distorted = clouds.pair()
    with pytest.raises(InputError, match="no colour"):
        frsvr(reference, Cloud(distorted.xyz))
    with pytest.raises(InputError, match=r"19 points.*at least 20"):
        frsvr(clouds.rows(reference, slice(19)), distorted)
