import shutil

import pandas
import pytest

import pcqa_dist
from tests.support import runs
from tests.support.runs import METRIC


@pytest.fixture(autouse=True)
def database(tmp_path, monkeypatch):
    runs.write_database(tmp_path, 1, 2, points=500)
    monkeypatch.chdir(tmp_path)


def test_distorted_clouds_may_come_from_a_glob(tmp_path):
    result = pcqa_dist.score("c0.ply", tmp_path.glob("c0_v*.ply"), metrics=METRIC)
    assert sorted(result.stimulus.values) == ["c0_v0", "c0_v1"]


def test_a_misspelt_option_is_refused_though_the_store_has_everything():
    pcqa_dist.run("manifest.csv", "s", metrics=METRIC)
    with pytest.raises(TypeError, match="'modle'"):
        pcqa_dist.run("manifest.csv", "s", metrics=METRIC, modle="general")


def test_files_of_one_name_do_not_displace_each_other_from_a_store(tmp_path):
    for version in ("v0", "v1"):
        (tmp_path / version).mkdir()
        shutil.copy(f"c0_{version}.ply", f"{version}/decoded.ply")
    pairs = [("c0.ply", "v0/decoded.ply"), ("c0.ply", "v1/decoded.ply")]
    pairs.append(("c0_v0.ply", "v1/decoded.ply"))
    results = [pcqa_dist.score(*pair, metrics=METRIC, store="s") for pair in pairs * 2]
    names = [result.stimulus.item() for result in results]
    assert names[:2] == ["decoded", "v1/decoded"]
    assert names[:3] == names[3:]
    assert results[1].distorted.item() == "v1/decoded.ply"
    stored = pcqa_dist.export("s")
    assert list(stored.stimulus.values) == names[:3]
    column = "pointpca_plus.t_var_y"
    assert stored[column].values.tolist() == [result[column].item() for result in results[:3]]


def run_one(distorted, reference="c0.ply", **options):
    manifest = [{"stimulus": "s", "reference": reference, "distorted": distorted}]
    return pcqa_dist.run(pandas.DataFrame(manifest), "s", metrics=METRIC, **options)


def test_a_run_replaces_the_rows_of_other_files_only_if_asked(tmp_path):
    before = run_one("c0_v0.ply")
    (tmp_path / "c0_v0.ply").unlink()
    with pytest.raises(pcqa_dist.InputError, match=r"other files for s .*c0_v0.*--overwrite"):
        run_one("c0_v1.ply")
    runs.assert_same_values(pcqa_dist.export("s"), before)
    after = run_one("c0_v1.ply", overwrite=True)
    runs.assert_same_values(pcqa_dist.export("s"), after)


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copy])
def test_a_database_may_be_moved_or_copied_but_not_swapped_for_its_namesake(tmp_path, transfer):
    run_one("c0_v0.ply")
    for folder in ("same", "other"):
        (tmp_path / folder).mkdir()
    shutil.copy("c0.ply", "other")
    shutil.copy("c0_v1.ply", "other/c0_v0.ply")
    with pytest.raises(pcqa_dist.InputError, match="other files"):
        run_one("other/c0_v0.ply", "other/c0.ply")
    for name in ("c0.ply", "c0_v0.ply"):
        transfer(name, "same")
    run_one("same/c0_v0.ply", "same/c0.ply")
    assert pcqa_dist.export("s").distorted.item() == str(tmp_path / "same/c0_v0.ply")


def test_a_path_that_failed_may_be_corrected(tmp_path):
    (tmp_path / "empty.ply").touch()
    assert "error" in run_one("empty.ply")
    assert "error" not in run_one("c0_v0.ply")


def test_a_manifests_columns_are_all_kept_but_an_exports_old_results_are_not():
    own = {"predicted_mos": 0.5, "pointpca_plus": 7, "pointpca_plus.k": 3, "error": "blur"}
    result = pcqa_dist.run(pandas.read_csv("manifest.csv").assign(**own), metrics=METRIC)
    kept = [
        "manifest_predicted_mos",
        "pointpca_plus",
        "manifest_pointpca_plus_k",
        "pointpca_plus.k",
    ]
    assert [result[name].values[0] for name in kept] == [0.5, 7, 3, 9]
    assert result["manifest_error"].values[0] == "blur"
    assert not {"predicted_mos", "error"} & set(result)
    export = result.to_dataframe().assign(error="old", predicted_mos=1.0)
    again = pcqa_dist.run(export, metrics=METRIC)
    assert set(again) == set(result)
    assert again["manifest_error"].values[0] == "blur"


def test_a_table_without_rows_is_refused():
    with pytest.raises(pcqa_dist.InputError, match="no rows"):
        pcqa_dist.report(pandas.DataFrame({"stimulus": []}), "report.html")


def test_arrays_without_names_do_not_displace_each_other_from_a_store():
    files = (pcqa_dist.read_cloud(f"c0{version}.ply") for version in ("", "_v0", "_v1"))
    reference, *versions = (pcqa_dist.Cloud(cloud.xyz, cloud.rgb) for cloud in files)
    results = [pcqa_dist.score(reference, each, metrics=METRIC, store="s") for each in versions * 2]
    names = [result.stimulus.item() for result in results]
    assert names[:2] == names[2:] == list(pcqa_dist.export("s").stimulus.values)
