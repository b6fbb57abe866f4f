import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist import Cloud, InputError, distort, textured_surface, write_ply
from pcqa_dist.cli import main


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pcqa(*words):
    result = CliRunner().invoke(main, words)
    assert result.exit_code == 0, result.output
    return result


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_manifest_goes_straight_into_run():
    write_ply("=my vase.ply", textured_surface(1500))
    manifest = pcqa("distort", "=my vase.ply", "-o", "db", "--steps", "600").stdout.strip()
    Path("db").rename("moved")
    words = ["run", manifest.replace("db", "moved"), "--store", "s", "-m", "mpeg"]
    rows = json.loads(pcqa(*words, "--format", "json").stdout)
    assert len(rows) == 24
    assert {row["content"] for row in rows} == {"my_vase"}
    assert pcqa_dist.read_cloud(rows[0]["reference"]).xyz.max() == 600
    psnr = [row["mpeg.y_psnr"] for row in rows if row["settings"].startswith("geometry=0")]
    np.testing.assert_allclose(np.diff(psnr), -6, atol=0.5)  # each doubles the noise


@pytest.mark.parametrize("steps", [20, None])
def test_only_the_points_and_the_seed_matter(steps):
    cloud = textured_surface(1500, voxelised=False)
    order = np.random.default_rng(0).permutation(len(cloud))
    distort(cloud, "a", steps=steps)
    distort(Cloud(cloud.xyz[order], cloud.rgb[order], name=cloud.name), "b", steps=steps)
    distort([textured_surface(500, 1), cloud], "c", steps=steps, distortions="sjtu")
    distort(cloud, "d", steps=steps, seed=1)
    first, fewer, reseeded = contents("a"), contents("c"), contents("d")
    assert first == contents("b")
    assert sum(fewer.get(name) == data for name, data in first.items()) == 1 + 12
    assert sum(reseeded[name] == data for name, data in first.items()) == 1 + 3


def test_a_repeat_completes_the_folder_and_touches_nothing():
    cloud = textured_surface(500)
    distort(cloud, "db", distortions="wpc")
    before, (lost, kept, *_) = contents("db"), Path("db/distorted").iterdir()
    lost.unlink()
    identity = kept.stat().st_ino
    distort(cloud, "db", distortions="wpc")
    assert contents("db") == before
    assert kept.stat().st_ino == identity


@pytest.mark.parametrize(
    "name", ["manifest.csv", "references/surface-0.ply", "distorted/surface-0_octree_8.ply"]
)
def test_no_file_is_replaced(name):
    path = Path("db", name)
    path.parent.mkdir(parents=True)
    write_ply(path, textured_surface(100, 5))
    before = path.read_bytes()
    with pytest.raises(InputError, match="exists with other content"):
        distort(textured_surface(500), "db")
    assert path.read_bytes() == before


def test_a_cloud_without_colour_takes_the_suggested_distortions():
    cloud = Cloud(textured_surface(500).xyz)
    with pytest.raises(InputError, match="gaussian-noise:colour=0"):
        distort(cloud, "db")
    for _ in range(2):
        distort(cloud, "db", distortions=["octree", "gaussian-noise:colour=0"])
    assert len(contents("db")) == 2 + 6


def test_bad_input_is_refused_before_anything_is_written():
    cloud = textured_surface(500)
    for references, options, message in [
        ([cloud, "missing.ply"], {}, "no such file"),
        ([cloud, cloud], {}, "rename or drop one"),
        ([], {}, "at least one"),
        (Cloud([[1, 2, 3]], [[9, 9, 9]]), {}, "extent of 0"),
        (cloud, {"seed": -1}, "seed"),
        (cloud, {"steps": 0.5}, "steps"),
    ]:
        with pytest.raises(InputError, match=message):
            distort(references, "db", **options)
    assert not Path("db").exists()


def test_the_demo_runs_twice_beside_a_users_folder_and_its_advice_works():
    Path("pcqa-demo").mkdir()
    Path("pcqa-demo/manifest.csv").write_text("mine")
    first = pcqa("demo", "--format", "json")
    scores = {row["stimulus"]: row["predicted_mos"] for row in json.loads(first.stdout)}
    assert scores["pebble_octree_6"] > scores["pebble_octree_5"]
    assert scores["pebble_gaussian-noise_0_8"] > scores["pebble_gaussian-noise_2_32"]
    again = pcqa_dist.demo()
    assert again["predicted_mos"].to_series().to_dict() == scores
    assert again.attrs["store"] == str(Path("pcqa-demo-2/results.zarr"))
    assert contents("pcqa-demo") == {"manifest.csv": b"mine"}
    advice = [line for line in first.stderr.splitlines() if line.startswith("  pcqa ")]
    assert len(advice) == 4
    for line in advice:
        pcqa(*shlex.split(line)[1:])
