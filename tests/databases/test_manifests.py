import json
from pathlib import Path

import fsspec
import pandas as pd
import pytest

from pcqa_dist.databases import load_database
from pcqa_dist.databases.files import unique_names
from pcqa_dist.databases.manifests import pair_folders
from pcqa_dist.errors import InputError
from pcqa_dist.io.names import CLOUD_SUFFIXES
from tests.support.databases import touch


@pytest.fixture
def load(tmp_path):
    touch(tmp_path, "ref/loot.ply", "ref/007.ply", "dist/loot_0.5.ply", "dist/007_a.ply")

    def load(text, **options):
        (tmp_path / "manifest.csv").write_text(text)
        return load_database(tmp_path / "manifest.csv", **options)

    return load


PAIRS = (
    "reference,distorted,split,mos\n"
    "ref/loot.ply,dist/loot_0.5.ply,Training,\nref/007.ply,dist/007_a.ply,Test,4\n"
)


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS.replace("/", "\\"),
        PAIRS.replace(".ply", ""),
        PAIRS.replace("ref/", "./dist/../REF/").replace("loot.ply", "Loot.PLY"),
        PAIRS.replace("ref/", "D:\\data\\ref\\").replace("dist/", "D:\\data\\dist\\"),
        PAIRS.replace("reference,distorted", "SRC,PPC"),
    ],
)
def test_paths_as_people_write_them(load, tmp_path, text):
    rows = load(text)
    assert json.loads(json.dumps(rows))[0] == {
        "stimulus": "loot_0.5",
        "reference": str(tmp_path / "ref/loot.ply"),
        "distorted": str(tmp_path / "dist/loot_0.5.ply"),
        "content": "loot",
        "split": "Training",
        "mos": None,
    }
    assert (rows[1]["content"], rows[1]["mos"]) == ("007", 4)


def test_a_missing_file_is_reported_and_never_replaced_by_another(load, tmp_path, caplog):
    rows = load("reference,distorted\nref/loot.ply,dist/007_a.pcd\nref/loot.ply,gone/007.ply\n")
    assert [Path(row["distorted"]).exists() for row in rows] == [False, False]
    assert "2 files are missing" in caplog.text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PAIRS + "ref/007.ply,dist/007_a,Test,3\n", "row 4: stimulus .* is already in row 3"),
        (PAIRS + ",dist/x.ply,Test,3\n", "row 4: the reference file is blank"),
        (PAIRS + "ref/007.ply,two,Test,3\n", "row 4: 'two' may be two.pcd or two.ply"),
        (PAIRS + "ref/007.ply,x,Test,3500\n", "row 4: mos 3500"),
        ("src,ppc,mos\np01,p01_vpcc_r01,3\n", "needs the columns 'reference' and 'distorted'"),
        ("reference,distorted\n", "lists no pairs"),
    ],
)
def test_refusals(load, tmp_path, text, message):
    touch(tmp_path, "two.ply", "two.pcd")
    with pytest.raises(InputError, match=message):
        load(text)


def test_filters(load):
    assert [row["content"] for row in load(PAIRS, split="train")] == ["loot"]
    assert len(load(PAIRS, content=["LOOT,007"])) == 2
    with pytest.raises(InputError, match="split 'val'; choose from Training, Test"):
        load(PAIRS, split=["test", "val"])
    with pytest.raises(InputError, match="no 'distortion' column"):
        load(PAIRS, distortion="vpcc")


def test_scores_replace_the_manifests(load, tmp_path):
    (tmp_path / "mos.csv").write_text("name,MOS\nLOOT_0.5.ply,2.5\n")
    assert [row["mos"] for row in load(PAIRS, scores=tmp_path / "mos.csv")] == [2.5, None]
    (tmp_path / "mos.csv").write_text("name,MOS\nother,2.5\n")
    with pytest.raises(InputError, match=r"no stimulus in .*mos\.csv"):
        load(PAIRS, scores=[tmp_path / "mos.csv"])


@pytest.mark.parametrize(
    ("paths", "references", "names"),
    [
        (["/d/g/r1.ply", "/d/v/r1.ply", "/d/v/r2.ply.gz"], None, ["g/r1", "v/r1", "r2"]),
        (["/d/a/x/r.ply", "/d/b/x/r.ply"], None, ["a/x/r", "b/x/r"]),
        (["/d/r.ply", "/d/r.pcd"], None, ["r.ply", "r.pcd"]),
        (["/d/r.ply", "/d/r.ply"], ["/a.ply", "/b.ply"], ["r vs a", "r vs b"]),
    ],
)
def test_names_are_qualified_just_enough(paths, references, names):
    assert unique_names(paths, references) == names


def test_no_cloud_format_leaves_its_extension_in_a_name():
    assert {unique_names([f"/d/r{suffix}"])[0] for suffix in CLOUD_SUFFIXES} == {"r"}


def test_references_of_one_name_are_separate_contents(load):
    rows = load("reference,distorted\na/ref.ply,a/1.ply\nb/ref.ply,b/2.ply\n")
    assert [row["content"] for row in rows] == ["a/ref", "b/ref"]


def test_frames_start_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"reference": [Path("r.ply")], "distorted": ["d.ply"], "qp": [3]})
    (row,) = load_database(frame)
    assert (row["reference"], type(row["qp"])) == (str(tmp_path / "r.ply"), int)


def test_urls(tmp_path):
    root = f"memory://{tmp_path.name}"
    text = b"reference,distorted\n..\\r.ply,d\n"
    fsspec.filesystem("memory").pipe({f"{root}/db/m.csv": text, f"{root}/db/d.ply": b""})
    (row,) = load_database(f"{root}/db/m.csv")
    assert (row["reference"], row["distorted"]) == (f"{root}/r.ply", f"{root}/db/d.ply")


def test_a_reference_is_paired_only_if_no_other_fits(tmp_path):
    touch(tmp_path, "r/cat.ply", "r/big_cat.ply", "r/dog.ply", "d/x_big_cat.ply", "d/x_cat_dog.ply")
    rows = pair_folders(tmp_path / "r", tmp_path / "d")
    assert [row["reference"] for row in rows] == [str(tmp_path / "r/big_cat.ply"), None]


def test_a_folder_stands_for_its_manifest_unless_it_is_a_known_database(load, tmp_path, caplog):
    assert load(PAIRS) == load_database(tmp_path)
    touch(tmp_path, "p03.ply", *(f"p03_vpcc_r0{rate}.ply" for rate in range(6)))
    assert {row["content"] for row in load_database(tmp_path)} == {"p03"}
    assert "manifest.csv instead" in caplog.text
