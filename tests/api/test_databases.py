import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist.cli import main
from pcqa_dist.databases import load_database
from tests.support.databases import touch


def test_listing():
    rows = json.loads(CliRunner().invoke(main, ["databases", "--format", "json"]).stdout)
    counts = {row["database"]: row["stimuli"] for row in rows}
    assert counts == {"BASICS": 1494, "WPC": 740, "SJTU-PCQA": 378, "M-PCCD": 232}


def test_a_manifest_pairs_by_name_and_loads_again(tmp_path, monkeypatch):
    pairs = {
        "tool_box_q1": "tool_box",
        "gpcc_BOX_q1": "box",
        "p10_r1": "p10",
        "p1/r1": "p1",
        "p10/r1": "p10",
        "loot_G_01": "loot_vox10_1200",
    }
    touch(tmp_path, *(f"ref/{name}.ply" for name in pairs.values()))
    touch(tmp_path, *(f"dist/{name}.ply" for name in pairs))
    (tmp_path / "mos.csv").write_text("name,mos\np10_r1.ply,3.5\n")
    monkeypatch.chdir(tmp_path)
    command = ["databases", "manifest", "ref", "dist", "-o", "out/m.csv", "--scores", "mos.csv"]
    assert CliRunner().invoke(main, command).exit_code == 0
    assert "../dist/p1/r1.ply" in Path("out/m.csv").read_text()
    rows = load_database("out/m.csv")
    assert {row["stimulus"]: Path(row["reference"]).stem for row in rows} == pairs
    assert [row["mos"] for row in rows if row["mos"]] == [3.5]
    assert "exists" in CliRunner().invoke(main, command).stderr
    assert CliRunner().invoke(main, [*command, "--overwrite"]).exit_code == 0


def test_one_folder_of_both(tmp_path):
    touch(tmp_path, "a.ply", "a_1.ply", "b.ply", "b_1.ply")
    rows = pcqa_dist.write_manifest(tmp_path, tmp_path, tmp_path / "m.xlsx")
    assert rows[["stimulus", "content"]].values.tolist() == [["a_1", "a"], ["b_1", "b"]]


def test_a_doubtful_reference_is_left_for_the_user(tmp_path, caplog):
    touch(tmp_path, "ref/cat.ply", "ref/dog.ply", "dist/cat_1.ply", "dist/x.ply")
    pcqa_dist.write_manifest(tmp_path / "ref", tmp_path / "dist", tmp_path / "m.csv")
    assert "No single reference fits 1" in caplog.text
    with pytest.raises(pcqa_dist.InputError, match="row 3: the reference file is blank"):
        load_database(tmp_path / "m.csv")
