import numpy as np
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import read_cloud, write_ply
from tests.support.cloud_forms import sample

XYZ, RGB = sample(40)


@pytest.mark.parametrize("text", [False, True])
@pytest.mark.parametrize(("xyz", "declared"), [(XYZ, b"float x"), (XYZ / 7 + 5e6, b"double x")])
def test_every_attribute_reads_back_unchanged(tmp_path, text, xyz, declared):
    cloud = Cloud(xyz, RGB, XYZ / 999, reflectance=np.arange(40) * 1000)
    write_ply(tmp_path / "a.ply", cloud, text=text)
    found = read_cloud(tmp_path / "a.ply")
    assert declared in (tmp_path / "a.ply").read_bytes()
    for name in ("xyz", "rgb", "normals", "reflectance"):
        assert np.array_equal(getattr(found, name), getattr(cloud, name))


@pytest.mark.parametrize("text", [False, True])
def test_blocks_stay_exact_even_if_a_late_one_needs_doubles(tmp_path, monkeypatch, text):
    monkeypatch.setattr("pcqa_dist.io.ply_writer._BATCH_POINTS", 7)
    xyz = np.vstack([XYZ[:30], XYZ[30:] / 7])
    blocks = (Cloud(xyz[at : at + 10], RGB[at : at + 10]) for at in range(0, 40, 10))
    write_ply(tmp_path / "a.ply", blocks, count=40, text=text)
    found = read_cloud(tmp_path / "a.ply")
    assert np.array_equal(found.xyz, xyz) and np.array_equal(found.rgb, RGB)


def test_fields_follow_the_attributes(tmp_path):
    write_ply(tmp_path / "a.ply", Cloud([[1, 2, 3]]), text=True, fields={"error": [0.25]})
    assert (tmp_path / "a.ply").read_text().endswith("double error\nend_header\n1 2 3 0.25\n")


def test_blocks_bring_their_own_fields(tmp_path):
    blocks = ((Cloud(part), {"height": part[:, 1]}) for part in np.split(XYZ, 4))
    write_ply(tmp_path / "a.ply", blocks, count=40)
    write_ply(tmp_path / "b.ply", Cloud(XYZ), fields={"height": XYZ[:, 1]})
    assert (tmp_path / "a.ply").read_bytes() == (tmp_path / "b.ply").read_bytes()


@pytest.mark.parametrize(
    ("blocks", "options", "cause"),
    [
        ([Cloud(XYZ)], {"count": 41}, "held 40"),
        ([Cloud(XYZ)], {}, "needs count"),
        ([Cloud(XYZ), Cloud(XYZ, RGB)], {"count": 80}, "differ"),
        ([(Cloud(XYZ), {"a": np.ones(40, kind)}) for kind in "Bf"], {"count": 80}, "differ"),
        (Cloud(XYZ), {"fields": {"x_": XYZ[:, 0]}}, "cannot name"),
        (Cloud(XYZ), {"fields": {"a b": XYZ[:, 0]}}, "cannot name"),
        (Cloud(XYZ), {"fields": {"error": [1]}}, "each of 40"),
    ],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, blocks, options, cause):
    (tmp_path / "a.ply").write_text("old")
    with pytest.raises(InputError, match=cause):
        write_ply(tmp_path / "a.ply", blocks, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
