"""Rules that hold for a whole file, refusals, limits and real files."""

import gzip
import logging
import re
import subprocess
import sys

import laspy
import numpy as np
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.io import clouds
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import open_cloud, read_cloud, write_ply
from pcqa_dist.io.formats import source
from tests.support import cloud_forms as forms

XYZ, RGB = forms.sample(30)
ASCII = forms.plain_ply(XYZ, RGB)
BINARY = forms.plain_ply(XYZ, RGB, "binary_little_endian")
MESH = forms.mesh_ply(XYZ, RGB, "ascii")
PCD = b"FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F F\nWIDTH 2\nPOINTS 2\nDATA ascii\n"


@pytest.fixture
def file(tmp_path):
    def write(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def blocks(path, points):
    opened = open_cloud(path)
    parts = opened.split(points)
    rules = opened.settle([part.survey(10) for part in parts])
    return [block for part in parts for block in part.blocks(rules)]


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_colour_range_and_normals_are_decided_for_the_whole_file(file, encoding):
    rgb, normals = np.ones((30, 3)), np.zeros((30, 3))
    rgb[-1], normals[-1] = 200, (0, 0, 1)
    columns = forms.vertices(XYZ, rgb, colour="float") | forms.properties(
        "float", "nx ny nz", normals
    )
    found = blocks(file("a.ply", forms.ply({"vertex": columns}, encoding)), 10)
    assert len(found) == 3
    assert np.array_equal(np.concatenate([block.rgb for block in found]), rgb)
    assert np.array_equal(np.concatenate([block.normals for block in found]), normals)


def test_many_batches_make_bounded_blocks_and_keep_early_colours(tmp_path, monkeypatch):
    monkeypatch.setattr(clouds, "BLOCK_POINTS", 25_000)
    xyz, rgb = forms.sample(60_000)
    rgb[:30_000] = rgb[:30_000] // 128 * 255
    np.save(tmp_path / "a.npy", np.rec.fromarrays([*xyz.T, *rgb.T / 255], names="x,y,z,r,g,b"))
    assert np.array_equal(read_cloud(tmp_path / "a.npy").rgb, rgb)
    found = blocks(tmp_path / "a.npy", 10**6)
    assert max(map(len, found)) <= 25_000
    assert np.array_equal(np.concatenate([block.rgb for block in found]), rgb)
    sample = open_cloud(tmp_path / "a.npy").split(10**6)[0].survey(7).sample
    assert np.array_equal(sample, xyz[::7])


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_records_may_straddle_batches(file, monkeypatch, encoding):
    for module in ("lines", "ply_lists", "reader"):
        monkeypatch.setattr(f"pcqa_dist.io.formats.{module}.BATCH_BYTES", 13)
    cloud = read_cloud(file("a.ply", forms.mesh_ply(XYZ, RGB, encoding, listed=True)))
    assert np.array_equal(cloud.xyz, XYZ) and np.array_equal(cloud.rgb, RGB)


def test_ascii_keeps_its_digits_whatever_type_is_declared(file):
    header = ASCII.partition(b"end_header")[0].replace(b"vertex 30", b"vertex 1")
    cloud = read_cloud(file("a.ply", header + b"end_header\n5000000.123 0 0 12.0 1e2 255"))
    assert (cloud.xyz[0, 0], cloud.rgb.tolist()) == (5000000.123, [[12, 100, 255]])


def test_pcd_placeholders_are_dropped_and_counted(file, caplog):
    with caplog.at_level(logging.INFO):
        cloud = read_cloud(file("a.pcd", PCD + b"nan nan nan nan\n1 2 3 4.210752e+06\n"))
    assert (cloud.xyz.tolist(), cloud.rgb.tolist()) == ([[1, 2, 3]], [[128, 128, 128]])
    assert "dropped 1 NaN" in caplog.text
    as_integers = read_cloud(file("b.pcd", PCD + b"0 0 0 4278256131\n1 2 3 255\n"))
    assert as_integers.rgb.tolist() == [[1, 2, 3], [0, 0, 255]]


def test_unfilled_las_and_pcd_colours_are_no_colours(file):
    assert read_cloud(file("a.pcd", forms.pcd(XYZ, 0 * RGB, "binary"))).rgb is None
    assert read_cloud(file("a.las", forms.las(XYZ, 0 * RGB))).rgb is None


REFUSED = [
    ("a.ply", b"", "is empty"),
    ("a.ply", b"<html>Not found", "as no .ply file does"),
    ("a.ply", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ("a.obj", b"v 1 2 3\n", "not in a cloud format"),
    ("a.ply", ASCII.decode().encode("utf-16"), "UTF-16"),
    ("a.ply", ASCII.replace(b"vertex 30", b"vertex 0"), "0 vertices"),
    ("a.ply", ASCII.replace(b"vertex 30", b"vertex 29"), "holds 30 points"),
    ("a.ply", MESH.replace(b"vertex 30", b"vertex 29"), "62 lines of data"),
    ("a.ply", BINARY.replace(b"vertex 30", b"vertex 29"), "more data than"),
    ("a.ply", ASCII.replace(b"vertex 30", b"vertex 999999999999"), "999,999,999,999 points"),
    ("a.ply", BINARY.replace(b"vertex 30", b"vertex 999999999999"), "999,999,999,999 points"),
    ("a.ply", ASCII.replace(b"float y", b"real y"), "line 5: 'property real y'"),
    ("a.ply", ASCII.replace(b"uchar red", b"float f_dc_0"), "Gaussian-splat"),
    ("a.ply", ASCII.replace(b"uchar red", b"float X"), "two columns"),
    ("a.ply", ASCII.replace(b" 200 100 50", b" 200 100"), "line 11: expected 6 values"),
    ("a.ply", ASCII.replace(b" 200 100 50", b" 200 1oo 50"), "line 11: '1oo' is not a number"),
    ("a.ply", ASCII.replace(b" 200 100 50", b" 200 256 50"), "colours reach 256"),
    ("a.ply", ASCII.replace(b".25", b",25"), "decimal mark"),
    ("a.ply", forms.plain_ply(XYZ * np.nan, RGB), "NaN or infinite"),
    ("a.ply", forms.plain_ply(XYZ * np.nan, RGB, "binary_big_endian"), "NaN or infinite"),
    ("a.ply", b"ply\n" + b"comment\n" * 200_000, "first 1 MiB"),
    ("a.ply", ASCII + b"1" * 2_000_000, "limit of 1 MiB"),
    ("a.zip", forms.zipped({"a.ply": ASCII, "b.ply": ASCII}), "holds 2 clouds"),
    ("a.ply.gz", gzip.compress(ASCII)[:-8] + bytes(8), "CRC"),
    ("a.npy", forms.saved(np.save, np.array([{}])), "pickled"),
    ("a.npy", forms.saved(np.save, np.zeros((2, 4, 3))), r"shape \(2, 4, 3\)"),
    ("a.npz", forms.saved(np.savez, XYZ, RGB), "no array called xyz"),
    ("a.npz", forms.saved(np.savez, xyz=XYZ, rgb=RGB[1:]), r"shape \(29, 3\)"),
    ("a.las", forms.las(XYZ, RGB) + bytes(26), "holds 31 points"),
    ("a.pcd", PCD + b"0 0 0 nan\n1 2 3 0\n", "written as NaN"),
]


@pytest.mark.parametrize(("name", "data", "cause"), REFUSED, ids=[case[2] for case in REFUSED])
def test_refusals_name_the_file_and_the_cause(file, name, data, cause):
    path = file(name, data)
    for read in (read_cloud, lambda path: blocks(path, 7)):
        with pytest.raises(InputError, match=f"^{re.escape(str(path))}.*{cause}"):
            read(path)


def test_unpacked_size_is_limited(file, monkeypatch):
    monkeypatch.setattr(source, "MIN_UNPACKED_LIMIT", 1000)
    data = b"0 0 0\n" * 500_000
    for name, packed in (
        ("a.xyz.gz", gzip.compress(data)),
        ("a.zip", forms.zipped({"a.xyz": data})),
    ):
        with pytest.raises(InputError, match="unpacks to more than 200 times"):
            read_cloud(file(name, packed))


def test_binary_ply_needs_no_heavy_library(tmp_path):
    write_ply(tmp_path / "a.ply", Cloud(XYZ, RGB))
    script = (
        "import sys; from pcqa_dist.io.clouds import read_cloud; read_cloud(sys.argv[1]); "
        "assert not {'numba', 'pandas', 'laspy', 'pypcd4', 'fsspec'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.ply"], check=True)


def test_real_files_have_their_published_counts(real_data):
    listed = (real_data / "SOURCES.md").read_text(encoding="utf-8")
    counts = dict(
        re.findall(r"^\| ((?:clouds|ply-flavours)/\S+) .*?\| (\d+) points;", listed, re.M)
    )
    counts |= {
        "clouds/autzen_trim.laz": 110_000,
        "clouds/milk_cartoon_all_small_clorox.pcd": 241_407,
    }
    refused = {"blender_zero_vertices.ply": "0 vertices", "gaussian_splat.ply": "Gaussian-splat"}
    assert len(counts) > 40
    for name, count in counts.items():
        path = real_data / name
        if path.name in refused:
            with pytest.raises(InputError, match=refused[path.name]):
                read_cloud(path)
        else:
            assert len(read_cloud(path)) == int(count), name


def test_real_twins_agree(real_data):
    text = read_cloud(real_data / "ply-flavours/meshlab_ascii_alpha_faces.ply")
    binary = read_cloud(real_data / "ply-flavours/bigendian_alpha_faces.ply")
    # The text has six digits.
    assert np.abs(text.xyz - binary.xyz).max() < 1e-6
    assert np.array_equal(text.rgb, binary.rgb)


@pytest.mark.parametrize("point_format", [1, 6, 8, 9, 10])
def test_laz_of_several_chunks_reads_in_parts(tmp_path, point_format):
    xyz = np.arange(3 * 60_000).reshape(-1, 3) % 1000
    data = laspy.create(point_format=point_format)
    data.add_extra_dim(laspy.ExtraBytesParams("reflectance", "u2"))
    data.x, data.y, data.z = xyz.T
    data.reflectance = xyz[:, 0]
    data.write(tmp_path / "a.laz", laz_backend=laspy.LazBackend.Lazrs)
    found = blocks(tmp_path / "a.laz", 55_000)
    assert np.array_equal(np.concatenate([block.xyz for block in found]), data.xyz)
    assert np.array_equal(found[1].reflectance, xyz[55_000:, 0])


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
@pytest.mark.parametrize(("kind", "full"), [("char", 127), ("short", 32767), ("float", 127)])
def test_integer_normals_get_unit_length(file, encoding, kind, full):
    unit = np.random.default_rng(0).normal(size=(30, 3))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    unit[:10], unit[10] = (0, 0, 1), 0
    codes = np.rint(unit * full)
    columns = forms.vertices(XYZ, RGB) | forms.properties(kind, "nx ny nz", codes)
    path = file("a.ply", forms.ply({"vertex": columns}, encoding))
    found = np.concatenate([block.normals for block in blocks(path, 10)])
    assert found == pytest.approx(unit, abs=1 / full)  # the rounding of the codes
    assert np.array_equal(found, Cloud(unit, normals=codes.astype(np.int16)).normals)
