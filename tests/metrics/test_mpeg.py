import itertools
import json
import re

import numpy as np
import pytest

import pcqa_dist
from pcqa_dist import Cloud, InputError
from tests.support import clouds, mpeg_oracle

# pc_error holds normals, colours and each point's errors in single precision.
PARITY = 1e-6


def mpeg(reference, distorted, options="", **compute):
    result = pcqa_dist.score(reference, distorted, metrics=f"mpeg:{options}", workers=1, **compute)
    return {name.removeprefix("mpeg."): result[name].item() for name in result if "." in name}


def our_name(label):
    """For a label of pc_error's, such as `h.c[1],PSNR2`."""
    if label == "peak":
        return label
    largest, channel = label.startswith("h."), re.search(r"\[(\d)\]", label)
    quantity = "d1" if "p2point" in label else "d2"
    if channel:
        quantity = (("red", "green", "blue") if largest else ("y", "cb", "cr"))[int(channel[1])]
    kind = ("mse", "psnr", "hausdorff", "hausdorff_psnr")[2 * largest + ("PSNR" in label)]
    mark = re.sub(r"\[\d\]|\(.*\)", "", label)
    return f"{quantity}_{kind}" + ("_ab" if "1" in mark else "_ba" if "2" in mark else "")


def assert_as_pc_error(result, expected):
    expected = {our_name(label): float(value) for label, value in expected.items()}
    for name in [name for name, value in expected.items() if 0 < value < 1e-300]:
        # It prints a largest error of 0 as the smallest double, with a PSNR to match.
        expected |= {name: 0, name.replace("hausdorff", "hausdorff_psnr"): np.inf}
    assert {name: result[name] for name in expected} == pytest.approx(expected, PARITY, 1e-12)


@pytest.mark.parametrize("case", ["mpeg", "mpeg_jit"])
def test_matches_pc_error(golden, case):
    folder = golden / "point-metrics"
    entry = json.loads((folder / "golden.json").read_text())[case]
    files = folder / entry["reference"], folder / entry["distorted"]
    result = mpeg(*files, "peak_from=spacing,colour_hausdorff=1")
    assert_as_pc_error(result, entry["values"])
    assert result["normals"] == "file"
    assert result["yuv_psnr"] == (6 * result["y_psnr"] + result["cb_psnr"] + result["cr_psnr"]) / 8


@pytest.mark.parametrize("name", ["phil_G_01", "phil_G_04"])
def test_matches_pc_error_on_real_clouds(real_data, name):
    folder = real_data / "clouds"
    expected = json.loads((folder / "expected.json").read_text())[name]["pc_error"]
    result = mpeg(folder / "phil.zip", folder / f"{name}.zip", "d2=0,colour_hausdorff=1")
    assert_as_pc_error(result, expected)


def dressed(xyz, random):
    """With random colours, reflectance, and normals of any length and sign."""
    rgb = random.integers(0, 256, xyz.shape, dtype=np.uint8)
    reflectance = random.integers(0, 65536, len(xyz))
    return Cloud(xyz, rgb, random.normal(0, 3, xyz.shape), reflectance=reflectance)


def tied_pair():
    """Crowded voxels, and in each cloud a point amid 48 of the other that are equally far."""
    random = np.random.default_rng(0)
    shell = [p for p in itertools.product(range(-3, 4), repeat=3) if np.dot(p, p) == 14]
    a = np.vstack([random.integers(0, 6, (130, 3)), np.add(shell, 40), [[-40, -40, -40]]])
    b = np.vstack([random.integers(0, 4, (50, 3)) * 2, np.add(shell, -40), [[40, 40, 40]]])
    return dressed(a, random), dressed(b, random)


def assert_as_oracle(result, expected):
    shared = [name for name in expected if name in result]
    assert len(shared) == 24
    assert {n: result[n] for n in shared} == pytest.approx({n: expected[n] for n in shared}, PARITY)


@pytest.mark.parametrize(
    ("duplicates", "rule", "average", "space"),
    [
        ("merge", "mean", True, "ycbcr"),
        ("merge", "weighted", False, "rgb"),
        ("merge", "furthest", True, "ycgco"),
        ("first", "weighted", True, "ycgco"),
        ("first", "first", False, "ycbcr"),
        ("keep", "mean", True, "rgb"),
        ("keep", "closest", False, "ycbcr"),
    ],
)
def test_options_match_the_oracle(duplicates, rule, average, space):
    options = (
        f"duplicates={duplicates},tied_colour={rule},average_normals={average},"
        f"colour_space={space},colour_hausdorff=1,reflectance=1"
    )
    result = mpeg(*tied_pair(), options, chunk_points=64)
    assert_as_oracle(result, mpeg_oracle.errors(*tied_pair(), duplicates, rule, average))


@pytest.mark.parametrize("counts", [(200, 150), (1, 4), (7, 1)])
@pytest.mark.parametrize("tolerance", [0.01, 1.0])
def test_near_ties_and_tiny_clouds_match_the_oracle(counts, tolerance):
    random = np.random.default_rng(1)
    pair = [dressed(random.random((count, 3), np.float32), random) for count in counts]
    options = f"tie_tolerance={tolerance},colour_hausdorff=1,reflectance=1"
    result = mpeg(*pair, options, chunk_points=64)
    assert_as_oracle(result, mpeg_oracle.errors(*pair, tolerance=tolerance))


@pytest.mark.parametrize("shape", clouds.SHAPES)
def test_estimated_normals_give_a_share_of_d1(shape):
    result = mpeg(*clouds.pair(shape, points=1000))
    assert result["normals"] == "estimated"
    for direction in ("ab", "ba"):
        share = result[f"d2_mse_{direction}"] / result[f"d1_mse_{direction}"]
        assert 0.01 < share <= 1 + PARITY


def test_estimated_normals_do_not_cancel():
    """On this plane the normals' largest component, and with it their sign, is a toss-up."""
    random, normal = np.random.default_rng(0), np.array([1, -1, 0]) / 2**0.5
    spread = random.random((4000, 2)) @ [[30, 30, 0], [0, 0, 42]]
    reference = spread + random.normal(0, 0.002, (4000, 1)) * normal
    result = mpeg(Cloud(reference), Cloud(spread[::10] + 2 * normal))
    assert [result["d2_mse_ab"], result["d2_mse_ba"]] == pytest.approx([4, 4], 0.002)


def test_identical_clouds_have_no_error():
    reference, _ = clouds.pair("duplicates")
    result = mpeg(reference, reference, "tied_colour=furthest")
    assert {value for name, value in result.items() if "psnr" in name} == {np.inf}


def test_leaves_out_what_it_cannot_measure():
    reference, distorted = clouds.pair()
    result = mpeg(reference, Cloud(distorted.xyz), "normals=file,reflectance=1")
    assert result["d1_psnr"] == mpeg(reference, distorted)["d1_psnr"]
    assert (result["normals"], result["colour"], result["reflectance"]) == ("none", False, False)
    assert not {"d2_psnr", "y_psnr", "reflectance_psnr"} & result.keys()


@pytest.mark.parametrize(
    ("corners", "peak"),
    [
        ([[0, 0, 0], [3, 511, 9]], 511),
        ([[500, 500, 500], [512, 501, 502]], 1023),
        ([[-100, 0, 0], [100, 1, 1]], 255),
        ([[5_000_000, 0, 0], [5_000_100, 1, 1]], 127),
        ([[0.5, 0, 0], [2.5, 3, 6]], 7),
        ([[0.5, 0, 0]], 1),
    ],
)
def test_default_peak(corners, peak):
    assert mpeg(Cloud(corners), Cloud(corners), "d2=0")["peak"] == peak


def test_a_given_peak_is_used_and_a_single_point_has_no_spacing():
    point, other = Cloud([[0, 0, 0]]), Cloud([[1, 1, 1]])
    assert mpeg(point, other, "peak=10")["d1_psnr"] == pytest.approx(20)
    with pytest.raises(InputError, match="give a peak"):
        mpeg(point, other, "peak_from=spacing")


def test_rounds_to_single_precision_only_where_that_is_harmless():
    pair = clouds.pair(voxelised=False)
    rounded = [Cloud(cloud.xyz.astype(np.float32), cloud.rgb) for cloud in pair]
    assert mpeg(*pair) == mpeg(*rounded)
    far = [clouds.moved(cloud, offset=5_000_000) for cloud in rounded]
    far_psnrs, psnrs = ([mpeg(*p)[n] for n in ("d1_psnr", "d2_psnr")] for p in (far, rounded))
    assert far_psnrs == pytest.approx(psnrs, 1e-6)


@pytest.mark.parametrize("scale", [1e-7, 0.0018])
def test_a_scaled_cloud_keeps_its_ties(scale):
    pair = clouds.pair()
    voxels = mpeg(*pair)
    result = mpeg(*(clouds.moved(c, scale) for c in pair), f"peak={voxels['peak'] * scale}")
    assert result["y_psnr"] == pytest.approx(voxels["y_psnr"], 1e-12)
    assert result["d1_psnr"] == pytest.approx(voxels["d1_psnr"], abs=1e-4)
    # Rounding reorders the tied neighbours to which normals are fitted.
    assert result["d2_psnr"] == pytest.approx(voxels["d2_psnr"], abs=0.2)


def test_maps_hold_each_points_errors(tmp_path):
    result = mpeg(*clouds.pair(), store=tmp_path / "store", maps=True)
    maps = pcqa_dist.open_maps(tmp_path / "store", side="distorted")
    for name in ("d1", "d2", "y"):
        assert float(maps[f"{name}_mse"].mean()) == pytest.approx(result[f"{name}_mse_ba"], 1e-5)
