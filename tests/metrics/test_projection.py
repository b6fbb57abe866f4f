import hashlib
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.metrics.projection import cameras, images, planes, rendering
from pcqa_dist.metrics.projection.iw_ssim import iw_ssim
from pcqa_dist.metrics.projection.zbuffer import ZBuffer
from tests.support import clouds

IMAGE_METRICS = {
    "iw_ssim": iw_ssim,
    "ssim": images.ssim,
    "ssim_downsampled": lambda a, b: images.ssim(a, b, True),
    "ms_ssim": images.ms_ssim,
    "vifp": images.vifp,
    "psnr": images.psnr,
}
METRICS = ["iw_ssim_p", "ssim_p", "ms_ssim_p", "vifp_p", "psnr_p"]
WITH_DOWNSAMPLED = [*METRICS, "ssim_p:downsample=yes,as=ssim_downsampled_p"]
TOLERANCE = 1e-8  # the golden files' own


def scores(result):
    return {name[: -len(".score")]: result[name].item() for name in result if ".score" in name}


def assert_scores(result, expected):
    for name, score in scores(result).items():
        assert score == pytest.approx(expected[name], abs=TOLERANCE), name
        assert result[f"{name}.side"].item() == expected["canvas_side"]
        assert result[f"{name}.scale"].item() == expected["scale"]


@pytest.mark.parametrize("name", ["noise", "odd_blur", "flat127"])
def test_image_metrics_match_their_authors_programs(golden, name):
    pair = json.loads((golden / "images/golden.json").read_text())["pairs"][name]
    a, b = (np.array(Image.open(golden / "images" / pair[key])) for key in ("ref", "dist"))
    found = {metric: function(a, b) for metric, function in IMAGE_METRICS.items()}
    assert found == pytest.approx(pair["values"], abs=TOLERANCE)


def test_skipping_the_background_changes_nothing(monkeypatch):
    random = np.random.default_rng(0)
    a, b = np.full((2, 400, 391), 127, np.uint8)
    a[:40, 150:230], b[:44, 140:222] = random.integers(0, 256, (40, 80)), 90
    a[200:330, -60:] = random.integers(100, 150, (130, 60))
    b[200:330, -60:] = a[200:330, -60:] + random.integers(0, 9, (130, 60))
    a[399, 0], b[263, 20] = 0, 255
    skipping = {name: function(a, b) for name, function in IMAGE_METRICS.items()}

    def untrimmed(window, *given):
        return [np.ascontiguousarray(plane, np.float64) for plane in given]

    monkeypatch.setattr(planes, "_STRIP_ROWS", 1000)
    monkeypatch.setattr(planes, "trimmed", untrimmed)
    monkeypatch.setattr("pcqa_dist.metrics.projection.iw_ssim.trimmed", untrimmed)
    whole = {name: function(a, b) for name, function in IMAGE_METRICS.items()}
    assert skipping == pytest.approx(whole, abs=1e-12)


def test_flat_and_opposite_pictures():
    flat = np.full((180, 180), 40, np.uint8)
    assert (iw_ssim(flat, flat), images.psnr(flat, flat)) == (1, math.inf)
    assert math.isnan(images.vifp(flat, flat))
    noise = np.random.default_rng(0).integers(0, 256, flat.shape, dtype=np.uint8)
    assert iw_ssim(noise, 255 - noise) == images.ms_ssim(noise, 255 - noise) == 0
    assert images.ssim(noise, 255 - noise) < 0


@pytest.mark.parametrize(("level", "views"), [("level_0", 12), ("level_1", 42)])
def test_golden_views_and_scores(golden, level, views):
    expected = json.loads((golden / "projection/golden.json").read_text())[level]
    pair = golden / "projection/ref.ply", golden / "projection/dist.ply"
    found = pcqa_dist.render_views(*pair, views=views, grey=True, chunk_points=3000)
    for number, view in enumerate(expected["views"]):
        own = found.isel(view=number)
        assert [own[axis].item() for axis in "xyz"] == pytest.approx(view["direction"], abs=1e-15)
        assert hashlib.sha256(own["reference"].values).hexdigest() == view["ref_sha256"]
        assert hashlib.sha256(own["distorted"].values).hexdigest() == view["dist_sha256"]
        assert own["dropped"] == view["dist_clipped"]
    metrics = [f"{metric}:views={views}" for metric in METRICS]
    assert_scores(pcqa_dist.score(*pair, metrics=metrics, workers=1), expected)


def test_real_pairs(real_data, tmp_path):
    expected = json.loads((real_data / "clouds/expected.json").read_text())
    expected = {name: pair for name, pair in expected.items() if "projection" in pair}
    files = {file.stem: file for file in (real_data / "clouds").iterdir()}
    lines = [f"{files[pair['reference']]},{files[name]}" for name, pair in expected.items()]
    (tmp_path / "pairs.csv").write_text("\n".join(["reference,distorted", *lines]))
    result = pcqa_dist.run(tmp_path / "pairs.csv", metrics=WITH_DOWNSAMPLED)
    assert len(expected) == result.sizes["stimulus"] > 0
    for name, pair in expected.items():
        assert_scores(result.sel(stimulus=name), pair["projection"])


def test_162_directions_are_an_even_subdivision():
    finest = cameras.directions(162)
    closeness = finest @ finest.T
    assert (finest @ cameras.directions(42).T).max(axis=0) == pytest.approx(1)
    assert np.bincount((closeness > math.cos(math.radians(20))).sum(axis=1) - 1)[5:].tolist() == [
        12,
        150,
    ]


def slow_view(xyz, rgb, turn, scale, half):
    picture, best = np.full((2 * half + 1, 2 * half + 1, 3), 127, np.uint8), {}
    for point, colour in zip(xyz.tolist(), rgb.tolist(), strict=True):
        *across, depth = (scale * sum(np.multiply(axis, point)) for axis in turn)
        u, v = (int(math.copysign(math.floor(abs(w) + 0.5 + 1e-9), w)) for w in across)
        if max(abs(u), abs(v)) <= half:
            key = math.floor(65536 * depth + 0.5), *point, *colour
            best[half - v, half + u] = max(key, best.get((half - v, half + u), key))
    for pixel, key in best.items():
        picture[pixel] = key[4:]
    return picture


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from([0.1, 0.5, 3, 40]), st.integers(1, 5))
def test_any_partition_gives_the_view_of_the_definition(seed, scale, parts):
    random = np.random.default_rng(seed)
    xyz = random.integers(-4, 5, (200, 3)) * random.choice([-1.0, 1.0], (200, 3))  # with -0.0
    rgb = random.integers(0, 3, (200, 3), dtype=np.uint8) * 127
    turns = tuple(cameras._rotation(*n) for n in cameras.directions(42)[[3, 20, 21]].tolist())
    buffer = ZBuffer(cameras.Cameras(turns, (0.0, 0.0, 0.0), scale, 88), colour=True)
    state, *others = (buffer.partial((xyz[p::parts], rgb[p::parts])) for p in range(parts))
    for other in others:
        state = buffer.merge(other, state)
    for view, turn in zip(buffer.finish(state), turns, strict=True):
        np.testing.assert_array_equal(view.pixels(), slow_view(xyz, rgb, turn, scale, 88))


def test_the_number_of_passes_changes_nothing(monkeypatch):
    pair = clouds.pair("duplicates")
    at_once = pcqa_dist.render_views(*pair, scale=4)
    monkeypatch.setattr(rendering, "_PASS_BYTES", 5 * 32 * at_once.side**2)
    assert pcqa_dist.render_views(*pair, scale=4).identical(at_once)


def test_each_cloud_is_rendered_once(monkeypatch):
    finished, finish = [], ZBuffer.finish
    monkeypatch.setattr(ZBuffer, "finish", lambda *args: finished.append(1) or finish(*args))
    reference = clouds.surface(3000)
    pcqa_dist.score(reference, [clouds.noisy(reference, s) for s in range(2)], metrics=METRICS)
    assert len(finished) == 3


def test_units_and_offsets_change_only_the_scale():
    ordinary, metres, offset = (
        pcqa_dist.score(*clouds.pair(shape), metrics="iw_ssim_p", workers=1)
        for shape in ("ordinary", "metres", "offset")
    )
    assert metres["iw_ssim_p.scale"].item() == pytest.approx(0.5 / 0.0018)
    assert scores(metres) == pytest.approx(scores(ordinary), abs=1e-6)
    assert scores(offset) == scores(ordinary)


def test_identical_clouds():
    cloud = clouds.surface(3000)
    found = scores(pcqa_dist.score(cloud, clouds.shuffled(cloud), metrics=METRICS, workers=1))
    assert found == pytest.approx(dict.fromkeys(METRICS, 1) | {"psnr_p": math.inf}, abs=1e-9)


def test_a_reference_that_looks_like_the_background_has_no_vifp():
    grey = Cloud(np.zeros((1, 3)), np.full((1, 3), 127, np.uint8))
    result = pcqa_dist.score(grey, clouds.surface(3000), metrics="vifp_p", workers=1)
    assert math.isnan(result["vifp_p.score"].item())
    assert result["vifp_p.undefined_views"].item() == 12


def test_a_default_scale_shrinks_to_the_largest_canvas_but_a_given_one_is_refused():
    pair = clouds.pair("far outliers")
    result = pcqa_dist.score(*pair, metrics="psnr_p")
    assert result["psnr_p.side"].item() == 4097
    with pytest.raises(InputError, match="the limit is 4097; give a scale below"):
        pcqa_dist.score(*pair, metrics="psnr_p:scale=0.5")


@pytest.mark.parametrize("option", ["views=13", "views=642", "scale=0", "scale=nan", "scale=inf"])
def test_options_have_limits(option):
    with pytest.raises(InputError, match="is not allowed"):
        pcqa_dist.score(*clouds.pair(), metrics=f"iw_ssim_p:{option}")


def test_colour_is_needed():
    reference, distorted = clouds.pair()
    with pytest.raises(InputError, match="has no colour"):
        pcqa_dist.score(reference, Cloud(distorted.xyz), metrics="ssim_p")
