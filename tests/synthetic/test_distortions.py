from collections import defaultdict

import numpy as np
import pytest

from pcqa_dist import Cloud, InputError, read_cloud, textured_surface
from pcqa_dist.synthetic.distortions import ColourNoise, GaussianNoise, Octree, RandomDownsampling
from pcqa_dist.synthetic.grid import merged, prepare
from pcqa_dist.synthetic.requests import parse_distortions


@pytest.fixture(scope="module")
def lattice():
    """Grey points, so far apart that noise neither merges nor clips them."""
    xyz = 100.0 * np.indices((25, 25, 25)).reshape(3, -1).T
    return prepare(Cloud(xyz, np.full(xyz.shape, 128, np.uint8)), None)


def test_preparation_keeps_proportions_and_merges():
    xyz = [[5, -1, 2], [7, 0, 2.5], [5.0004, -1, 2]]
    cloud = prepare(Cloud(xyz, [[10, 0, 255], [7, 7, 7], [21, 0, 255]]))
    assert cloud.xyz.tolist() == [[0, 0, 0], [1000, 500, 250]]
    assert cloud.rgb.tolist() == [[16, 0, 255], [7, 7, 7]]


@pytest.mark.parametrize("step", [1, 0.25, 2**22])
def test_merging_matches_a_dictionary(step):
    random = np.random.default_rng(0)
    xyz, rgb = random.integers(-4, 4, (900, 3)) * float(step), random.integers(0, 256, (900, 3))
    colours = defaultdict(list)
    for point, colour in zip(xyz.tolist(), rgb, strict=True):
        colours[tuple(point)].append(colour)
    cloud = merged(xyz, rgb.astype(np.uint8))
    assert list(map(tuple, cloud.xyz.tolist())) == sorted(colours)
    means = [np.mean(colours[point], axis=0) for point in sorted(colours)]
    np.testing.assert_array_equal(cloud.rgb, np.floor(np.add(means, 0.5)))


def test_octree_keeps_the_point_nearest_each_cell_centre():
    cloud = prepare(textured_surface(3000, voxelised=False))
    centre, best = (cloud.xyz.min(axis=0) + cloud.xyz.max(axis=0)) / 2, {}
    for row, place in enumerate(((cloud.xyz - centre) / 1010 + 0.5) * 16):
        cell = tuple(np.floor(place))
        candidate = np.square(place - cell - 0.5).sum(), row
        best[cell] = min(best.get(cell, candidate), candidate)
    rows = sorted(row for _, row in best.values())
    result = Octree(4).apply(cloud, 0)
    np.testing.assert_array_equal(result.xyz, cloud.xyz[rows])
    np.testing.assert_array_equal(result.rgb, cloud.rgb[rows])


def test_octree_has_the_cells_of_wpc(real_data):
    bag = read_cloud(real_data / "clouds" / "bag_level_7.ply")
    # The missing reference reaches this far, so the added corner restores its bounding box.
    whole = merged(np.vstack([bag.xyz, [879, 1000, 605]]), None)
    assert len(Octree(7).apply(whole, 0)) == len(whole)


def test_gaussian_noise_has_its_deviations_and_is_rounded(lattice):
    noisy = GaussianNoise(4, 16).apply(lattice, 0)
    shifts = noisy.xyz - 100 * np.rint(noisy.xyz / 100)
    assert (shifts == np.rint(shifts)).all()
    # 15,625 samples give a deviation to 0.6 %.
    np.testing.assert_allclose(shifts.std(axis=0), 4, rtol=0.02)
    np.testing.assert_allclose(noisy.rgb.std(axis=0), 16, rtol=0.02)
    assert np.abs(np.corrcoef(np.hstack([shifts, noisy.rgb]).T) - np.eye(6)).max() < 0.04


def test_gaussian_noise_merges_voxels_and_leaves_scattered_points_unrounded():
    voxels, scattered = (prepare(textured_surface(2000, 0, on), None) for on in (True, False))
    noisy = GaussianNoise(1, 0).apply(voxels, 0)
    assert len(np.unique(noisy.xyz, axis=0)) == len(noisy) < len(voxels)
    assert (GaussianNoise(0.01, 0).apply(scattered, 0).xyz % 1 != 0).all()


def test_colour_noise_shifts_the_channels_of_some_points_alike(lattice):
    shifts = ColourNoise(30, 50).apply(lattice, 0).rgb.astype(int) - 128
    assert (shifts == shifts[:, :1]).all()
    assert (shifts.min(), shifts.max()) == (-50, 50)
    assert (shifts[:, 0] != 0).mean() == pytest.approx(0.3 * 100 / 101, abs=0.002)


def test_random_downsampling_removes_its_share(lattice):
    kept = RandomDownsampling(60).apply(lattice, 0)
    assert len(np.unique(kept.xyz, axis=0)) == len(kept) == 6250
    assert set(map(tuple, kept.xyz)) < set(map(tuple, lattice.xyz))


def test_requests_expand_to_ladders():
    assert [len(parse_distortions(name)) for name in (None, "WPC", "sjtu")] == [24, 12, 12]
    assert parse_distortions(["gaussian_noise: color=0.5", "gaussian-noise:colour=.5"]) == [
        GaussianNoise(geometry, 0.5) for geometry in (0, 2, 4)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blur", "choose from octree"),
        ("wpc:level=7", "take no options"),
        ("octree:7", "write octree:level=N"),
        ("octree:level=7.5", "whole number"),
        ("octree:level=7,level=8", "twice"),
        ("gaussian-noise:geometry=nan", "a number from 0"),
        ("random-downsampling:percent=100", "to 99.999"),
    ],
)
def test_bad_requests_are_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_distortions(text)
