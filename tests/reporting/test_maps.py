import numpy as np
import pytest
import xarray
from click.testing import CliRunner
from matplotlib import colormaps
from PIL import Image
from plyfile import PlyData
from scipy.ndimage import binary_fill_holes

import pcqa_dist
from pcqa_dist import Cloud, InputError
from pcqa_dist.cli import main
from pcqa_dist.reporting.maps import values
from tests.support import clouds

LOWEST, HIGHEST = colormaps["viridis"]([0.0, 1.0], bytes=True)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("maps")
    for name, cloud in zip(("a.ply", "b.ply"), clouds.pair(), strict=True):
        pcqa_dist.write_ply(folder / name, cloud)
    options = {"store": folder / "store", "maps": True, "chunk_points": 1000}
    pcqa_dist.score(folder / "a.ply", folder / "b.ply", metrics="mpeg:d2=no", **options)
    return folder / "store"


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(values, "_BLOCK_POINTS", 1700)


def as_map(xyz, **variables):
    coordinates = {axis: ("point", along) for axis, along in zip("xyz", xyz.T, strict=True)}
    return xarray.Dataset({n: ("point", v) for n, v in variables.items()}, coordinates)


def pictures(figure):
    return [np.asarray(axes.images[0].get_array()) for axes in figure.axes if axes.images]


def pcqa_map(*arguments):
    return CliRunner().invoke(main, ["map", *map(str, arguments)])


@pytest.mark.parametrize(("points", "voxelised"), [(2000, True), (20_000, False)])
def test_a_closed_surface_has_no_holes_and_hides_its_back(points, voxelised):
    xyz = clouds.surface(points, 0, voxelised).xyz
    depth = xyz[:, 2] - np.median(xyz[:, 2])
    maps = as_map(xyz + 5_000_000, behind=1.0 * (depth < 0.5 * depth.min()))
    (picture,) = pictures(pcqa_dist.map_figure(maps, clouds=False))
    shown = picture[..., 3] > 0
    assert shown.mean() > 0.6
    assert binary_fill_holes(shown).sum() - shown.sum() < 0.001 * shown.sum()
    assert (picture[shown] == HIGHEST).all(axis=1).mean() < 0.002


@pytest.mark.parametrize(
    ("viewpoint", "top", "right"),
    [({}, 1, 0), ({"up": "z"}, 2, 1), ({"up": "z", "azimuth": -90, "elevation": 90}, 1, 0)],
)
def test_the_viewpoint_and_a_stray_point(viewpoint, top, right):
    xyz = np.indices((12, 12, 12), float).reshape(3, -1).T
    xyz[0] = -1e6
    maps = as_map(xyz, corner=1.0 * ((xyz[:, top] > 5) & (xyz[:, right] > 5)))
    (picture,) = pictures(pcqa_dist.map_figure(maps, clouds=False, **viewpoint))
    near, far = len(picture) // 4, 3 * len(picture) // 4
    quarters = picture[[near, near, far, far], [far, near, near, far]]
    np.testing.assert_array_equal(quarters, [HIGHEST, LOWEST, LOWEST, LOWEST])


def test_files_tiled_clouds_and_arrays_are_drawn_alike(store, tmp_path):
    maps, (reference, _) = pcqa_dist.open_maps(store), clouds.pair()
    tiled = pcqa_dist.tile(store.parent / "b.ply", tmp_path / "b.zarr")
    from_files = pcqa_dist.map_figure(maps, "mpeg.y_mse")
    others = pcqa_dist.map_figure(maps, "y_mse", reference=reference, distorted=tiled)
    assert [axes.get_title() for axes in from_files.axes[:2]] == ["Reference", "Distorted"]
    assert from_files.axes[-1].get_xlabel() == "mpeg.y_mse"
    for one, other in zip(pictures(from_files), pictures(others), strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_cloud_without_colour_is_shaded_and_undefined_values_are_grey():
    cloud = Cloud(clouds.surface(3000).xyz)
    maps = as_map(cloud.xyz, nothing=np.full(len(cloud), np.nan))
    shaded, _, undefined = pictures(pcqa_dist.map_figure(maps, reference=cloud, distorted=cloud))
    assert np.ptp(shaded[shaded[..., 3] > 0, 0]) > 80
    assert np.unique(undefined[undefined[..., 3] > 0, :3]).tolist() == [200]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([*range(100), 1e9, np.inf, np.nan], (1, 99, "both")),
        ([0] * 500 + [7], (0, 7, "neither")),
        ([3, 3], (3, 6, "neither")),
    ],
)
def test_the_colour_scale(given, expected):
    sample = values.Sample.of(as_map(np.zeros((len(given), 3)), v=np.array(given, float)), ["v"])
    assert sample.scale(0) == values.ColourScale(*expected)


def test_the_3d_view_thins_keeps_precision_and_shows_names_as_text():
    xyz = clouds.surface(20_000).xyz + 5e8
    maps = as_map(xyz, x_again=xyz[:, 0] - 5e8).assign_attrs(stimulus="<a href=x>")
    figure = pcqa_dist.map_3d(maps, points=500)
    (trace,) = figure.data
    assert len(trace.x) == 500
    assert np.ptp(trace.x) > 0.9 * np.ptp(xyz[:, 0])
    assert np.ptp(trace.x - trace.marker.color) == 0
    assert "<" not in figure.layout.title.text


def test_a_ply_has_every_point_and_value(store, tmp_path):
    assert pcqa_map(store, "--side", "distorted", "-o", tmp_path / "map.ply").exit_code == 0
    maps = pcqa_dist.open_maps(store, side="distorted")
    vertices = PlyData.read(tmp_path / "map.ply")["vertex"]
    for name in "xyz":
        np.testing.assert_array_equal(vertices[name], maps[name])
    for name in maps:
        np.testing.assert_array_equal(vertices[f"scalar_{name}"], maps[name])
    assert [path.name for path in tmp_path.iterdir()] == ["map.ply"]


def test_the_verb_lists_draws_and_replaces_only_when_asked(store, tmp_path):
    assert "mpeg.d1_mse" in pcqa_map(store).stdout.split()
    output = tmp_path / "map.png"
    output.write_text("mine")
    assert "already exists" in pcqa_map(store, "d1_mse", "-o", output).stderr
    assert output.read_text() == "mine"
    assert pcqa_map(store, "mpeg.d1_mse", "-o", output, "--no-clouds", "--overwrite").exit_code == 0
    assert Image.open(output).width > 500
    assert pcqa_map(store, "d1_mse", "-o", tmp_path / "map.html").exit_code == 0
    assert "<script src" not in (tmp_path / "map.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-o m.png", "name one of d1_mse"),
        ("d1_ms -o m.png", "try d1_mse"),
        ("d1_mse -o m.doc", "end the name in .png"),
        ("d1_mse pcqm.score -o m.png", "one metric at a time"),
        ("d1_mse -o m.png --limits 2 1", "give the lower first"),
        ("d1_mse -o m.png --azimuth nan", "in degrees"),
        ("d1_mse -o m.png --reference gone.ply", "no such file"),
        ("d1_mse -o m.ply --up z", "up has no meaning"),
        ("d1_mse y_mse -o m.html", "at most 1"),
        ("d1_mse -o m.html --points 0", "give 1 to"),
    ],
)
def test_bad_requests_name_the_remedy_and_leave_nothing(
    store, tmp_path, monkeypatch, arguments, message
):
    monkeypatch.chdir(tmp_path)
    run = pcqa_map(store, *arguments.split())
    assert run.exit_code == 2
    assert message in run.stderr
    assert not list(tmp_path.iterdir())


def test_clouds_that_were_arrays_have_to_be_given(store):
    maps = pcqa_dist.open_maps(store).assign_attrs(reference="surface-0")
    with pytest.raises(InputError, match="reference= in Python"):
        pcqa_dist.map_figure(maps, "d1_mse")


def test_only_the_files_that_were_scored_are_drawn(tmp_path, monkeypatch):
    for folder, seed in (("here", 0), ("there", 1)):
        (tmp_path / folder).mkdir()
        pcqa_dist.write_ply(tmp_path / folder / "a.ply", clouds.surface(500, seed))
    monkeypatch.chdir(tmp_path / "here")
    pcqa_dist.score("a.ply", "a.ply", metrics="mpeg:d2=no", store="../store", maps=True)
    monkeypatch.chdir(tmp_path / "there")
    maps = pcqa_dist.open_maps("../store")
    assert maps.attrs["reference"] == str(tmp_path / "here" / "a.ply")
    (tmp_path / "there" / "a.ply").replace(tmp_path / "here" / "a.ply")
    with pytest.raises(InputError, match="moved or changed"):
        pcqa_dist.map_figure(maps, "d1_mse")


def test_a_map_shows_lost_surface_by_default(tmp_path):
    whole = clouds.surface(500)
    half = clouds.rows(whole, slice(250))
    pcqa_dist.score(whole, half, metrics="mpeg:d2=no", store=tmp_path / "store", maps=True)
    assert pcqa_dist.open_maps(tmp_path / "store")["d1_mse"].max() > 1


def test_the_3d_view_has_no_button_that_uploads():
    figure = pcqa_dist.map_3d(as_map(np.eye(3), v=np.arange(3.0)))
    assert "sendChartToCloud" in figure.layout.modebar.remove


def test_a_pdf_has_no_type_3_fonts(tmp_path):
    figure = pcqa_dist.map_figure(as_map(np.eye(3), v=np.arange(3.0)), clouds=False)
    figure.savefig(tmp_path / "map.pdf")
    assert b"/Type3" not in (tmp_path / "map.pdf").read_bytes()
