import shutil
from collections import Counter

import pandas as pd
import pytest

from pcqa_dist.databases import load_database
from pcqa_dist.databases.known import BASICS, DATABASES, MPCCD, SJTU, WPC
from pcqa_dist.errors import InputError
from tests.support.databases import lay_out, touch


@pytest.mark.parametrize(
    ("database", "stimuli", "contents"),
    [(BASICS, 1494, 75), (WPC, 740, 20), (SJTU, 378, 9), (MPCCD, 232, 8)],
)
def test_whole_databases_without_scores(tmp_path, caplog, database, stimuli, contents):
    lay_out(tmp_path, database)
    rows = pd.DataFrame(load_database(tmp_path))
    assert (rows.stimulus.nunique(), rows.reference.nunique()) == (stimuli, contents)
    assert "mos" not in rows
    assert not [record for record in caplog.records if record.levelname == "WARNING"]


def test_official_split():
    splits = Counter(labels["split"] for labels in BASICS.stimuli.values())
    assert splits == {"train": 898, "validation": 300, "test": 296}


def test_a_partial_download_is_reported(tmp_path, caplog):
    touch(tmp_path, "p01.ply", "x/P01_vpcc_r01.PLY", "x/p05_vpcc_r01.ply", "x/p01_draco_r01.ply")
    touch(tmp_path, "x/p03_vpcc_r01.ply", "x/._p01_vpcc_r02.ply", "__MACOSX/p01_vpcc_r03.ply")
    (tmp_path / "x/loop").symlink_to(tmp_path)
    rows = load_database(tmp_path, split="test", distortion="VPCC")
    assert [row["stimulus"] for row in rows] == ["P01_vpcc_r01", "p05_vpcc_r01"]
    for message in ("88 stimuli are missing", "1 unexpected", "p01_draco_r01", "p05.ply"):
        assert message in caplog.text
    with pytest.raises(InputError, match="none of the 300 chosen"):
        load_database(tmp_path, split="validation")


def test_spellings_on_disk_and_in_score_files(tmp_path):
    touch(tmp_path, "reference/UBL_unicorn.ply", "distortion/ULB_Unicorn/ULB_Unicorn_7.ply")
    (tmp_path / "total.csv").write_text("name,mos\nULB Unicorn_7.ply,6.5\n")
    (tmp_path / "results.csv").write_text("stimulus,mos,mpeg.version\nULB Unicorn_7,1,1\n")
    (tmp_path / "psnr_scores.csv").write_text("stimulus,score\nULB Unicorn_7,40\n")
    (row,) = load_database(tmp_path)
    assert (row["content"], row["distortion"], row["mos"]) == ("ULB Unicorn", "colour-noise", 6.5)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["a.ply", "b.ply", "c.ply", "loot_1.ply"], "not the folder of BASICS"),
        (["p01_vpcc_r01.ply"], "no reference"),
        (["p01_vpcc_r01.ply", "bag_level_7.ply"], "both BASICS and WPC"),
    ],
)
def test_unusable_folders(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(InputError, match=message):
        load_database(tmp_path)


def test_copies_must_agree(tmp_path):
    touch(tmp_path, "p01.ply", "a/p01_vpcc_r01.ply", "b/p01_vpcc_r01.ply")
    assert len(load_database(tmp_path)) == 1
    (tmp_path / "b/p01_vpcc_r01.ply").write_text("other")
    with pytest.raises(InputError, match="differ, but name the same cloud"):
        load_database(tmp_path)


@pytest.mark.parametrize("name", ["mos.csv", "total.csv"])
@pytest.mark.parametrize("scores", [(12, 3), (8525, 3), ("?", 3)])
def test_a_faulty_score_file_stops_the_run(tmp_path, name, scores):
    touch(tmp_path, "p01.ply", "p01_vpcc_r01.ply")
    (tmp_path / name).write_text("ppc,mos\np01_vpcc_r01,{}\np01_vpcc_r02,{}\n".format(*scores))
    with pytest.raises(InputError, match="row 2: mos"):
        load_database(tmp_path)


@pytest.mark.parametrize(
    ("database", "name"), list(zip(DATABASES, ["basics", "wpc", "sjtu", "m-pccd"], strict=True))
)
def test_real_names_labels_and_scores(tmp_path, real_data, database, name):
    features = next((real_data / "features").glob(f"{name}*.pointpca_plus_reverse.csv"))
    lay_out(tmp_path, database)
    if database is MPCCD:
        shutil.copy(features, tmp_path)
    else:
        shutil.copytree(real_data / "scores" / name, tmp_path / "scores")
    rows = pd.DataFrame(load_database(tmp_path)).set_index("stimulus")
    assert rows.mos.count() == len(database.stimuli)
    expected = pd.read_csv(features, index_col="stimulus").iloc[:, :3]
    pd.testing.assert_frame_equal(rows.loc[expected.index, expected.columns], expected, rtol=1e-8)
    if database is BASICS:
        official = pd.read_csv(
            real_data / "scores/basics/all_split_mos_ci.csv", index_col="stimulus"
        )
        assert rows.split.to_dict() == official.split.str.lower().str.removesuffix("ing").to_dict()
        assert rows.ratings.count() == 296
