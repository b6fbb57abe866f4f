import json
import os
import shutil
import warnings

import numpy as np
import pytest
import xarray
import zarr

import pcqa_dist
from pcqa_dist.engine.store import open_store
from pcqa_dist.errors import InputError
from tests.support import clouds, runs
from tests.support.mapping_spy import MappingSpy
from tests.support.runs import METRIC, assert_same_values


def snapshot(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and file.name != ".lock")
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


def test_xarray_opens_the_store_without_warnings(manifest, store):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = pcqa_dist.run(manifest, store, metrics=METRIC, maps=True)
        opened = xarray.open_zarr(store).load()
    assert_same_values(opened, result)
    assert_same_values(pcqa_dist.export(store), result)
    assert list(opened.remark.values) == ["synthetic"] * 6
    assert len(list(zarr.open_group(store, mode="r")["_maps"].groups())) == 6
    assert opened.attrs["pcqa_format_version"] == 1
    assert opened.attrs["runs"][0]["metrics"]["pointpca_plus"]["options"] == {"k": 9}


def test_maps_and_chunks_pool_to_the_features(manifest, store):
    result = pcqa_dist.run(manifest, store, metrics=METRIC, maps=True, chunk_points=400)
    expected = result["pointpca_plus.t_mu_y"].sel(stimulus="c1_v2").item()
    maps = pcqa_dist.open_maps(store, "c1_v2")
    assert maps.t_mu_y.chunks[0][0] == 400
    assert maps.t_mu_y.astype(float).mean().compute() == pytest.approx(
        expected, rel=1e-7
    )  # float32
    stored = np.column_stack([maps.x, maps.y, maps.z])
    np.testing.assert_array_equal(np.unique(stored, axis=0), clouds.surface(1500, 1).xyz)
    (stage,) = pcqa_dist.read_chunks(store, "c1_v2")
    sums, errors, counts = np.sum(
        [chunk["predictors"]["data"] for chunk in stage["chunks"]], axis=0
    )
    assert len(stage["chunks"]) == len(maps.t_mu_y.chunks[0])
    assert (sums[0] + errors[0]) / counts[0] == pytest.approx(expected, rel=1e-14)


def test_the_journal_is_plain_zarr(manifest, store):
    result = pcqa_dist.run(manifest, store, metrics=METRIC)
    (_, run), *_ = zarr.open_group(store, mode="r")["_runs"].groups()
    records = [json.loads(text) for text in run["results"][:] if text]
    stored = {each["values"]["t_mu_y"] for record in records for each in record.values()}
    assert stored == set(result["pointpca_plus.t_mu_y"].values)


def test_maps_can_be_added_later(manifest, store):
    pcqa_dist.run(manifest, store, metrics=METRIC)
    with pytest.raises(InputError, match="--maps"):
        pcqa_dist.open_maps(store, "c0_v0")
    pcqa_dist.run(manifest, store, metrics=METRIC, maps=True)
    assert pcqa_dist.open_maps(store, "c0_v0").g_pB2pA.notnull().all()


def test_only_the_maps_of_changed_clouds_are_pruned(tmp_path, store):
    manifest = runs.write_database(tmp_path, 1, 2)
    first, second = (MappingSpy(log=str(tmp_path / name)) for name in ("first", "second"))
    for spy in (first, second):
        pcqa_dist.run(manifest, store, metrics=spy, maps=True)
    (store / "_maps" / "mine").mkdir()
    assert len(list(store.glob("_maps/*-*"))) == 4
    pcqa_dist.write_ply(tmp_path / "c0_v1.ply", clouds.surface(900))
    pcqa_dist.run(manifest, store, metrics=second, maps=True)
    assert len(list(store.glob("_maps/*-*"))) == 3
    assert (store / "_maps" / "mine").exists()


def test_maps_that_were_removed_are_made_again(tmp_path, store):
    manifest, spy = runs.write_database(tmp_path, 1, 1), MappingSpy(log=str(tmp_path / "log"))
    pcqa_dist.run(manifest, store, metrics=spy, maps=True)
    shutil.rmtree(store / "_maps")
    with pytest.raises(InputError, match="--maps"):
        pcqa_dist.open_maps(store)
    pcqa_dist.run(manifest, store, metrics=spy, maps=True)
    assert pcqa_dist.open_maps(store).position.notnull().all()


@pytest.mark.parametrize("memory_limit", [None, "16MB"], ids=["in the store", "in scratch"])
def test_half_done_work_goes_as_a_whole_once_nothing_is_missing(tmp_path, store, memory_limit):
    manifest = runs.write_database(tmp_path, 1, 1, points=20_000)
    spy, stop = MappingSpy(log=str(tmp_path / "log")), tmp_path / "stop"
    options = {"metrics": spy, "chunk_points": 4000, "workers": 1, "memory_limit": memory_limit}
    options |= {"scratch": tmp_path / "scratch", "maps": True}
    pcqa_dist.run(manifest, store, metrics=spy)
    stop.write_text(str(spy.slabs() + 2))
    with pytest.raises(KeyboardInterrupt):
        pcqa_dist.run(manifest, store, **options)
    stop.unlink()
    assert len([*store.glob("_work"), *store.glob("_maps/*-*")]) == 2
    pcqa_dist.run(manifest, store, metrics=spy)
    assert not [*store.glob("_work"), *store.glob("_maps/*-*")]
    pcqa_dist.run(manifest, store, **options)
    assert pcqa_dist.open_maps(store).position.notnull().all()


def test_a_rerun_does_and_writes_nothing(manifest, store, spy):
    first = pcqa_dist.run(manifest, store, metrics=spy)
    slabs, files = spy.slabs(), snapshot(store)
    assert_same_values(pcqa_dist.run(manifest, store, metrics=spy), first)
    assert (spy.slabs(), snapshot(store)) == (slabs, files)


def test_only_a_changed_file_is_recomputed_even_with_its_size_and_time_restored(
    manifest, store, spy
):
    first = pcqa_dist.run(manifest, store, metrics=spy)["spy.x"]
    file, slabs = manifest.with_name("c0_v1.ply"), spy.slabs()
    before = file.stat()
    pcqa_dist.write_ply(file, clouds.moved(pcqa_dist.read_cloud(file), offset=8))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    pcqa_dist.run(manifest, store, metrics=spy)
    assert spy.slabs() == slabs + 1
    change = xarray.open_zarr(store)["spy.x"].values - first.values
    np.testing.assert_allclose(change, [0, 8, 0, 0, 0, 0])


def test_runs_add_up_and_other_options_are_never_mixed_in(manifest, store, spy):
    pcqa_dist.run(manifest, store, metrics=METRIC, content="c0")
    pcqa_dist.run(manifest, store, metrics=spy)
    pcqa_dist.run(manifest, store, metrics="pointpca_plus:k=25", content="c1")
    table = pcqa_dist.export(store)
    assert table["spy.x"].notnull().all()
    assert list(table["pointpca_plus.k"].values) == [9, 9, 9, 25, 25, 25]


def test_failed_pairs_are_recorded_and_tried_again(manifest, store):
    cut, gone = manifest.with_name("c0_v1.ply"), manifest.with_name("c1_v0.ply")
    whole = cut.read_bytes()
    cut.write_bytes(whole[:-100])
    gone.rename(gone.with_suffix(".away"))
    pcqa_dist.run(manifest, store, metrics=METRIC)
    table = xarray.open_zarr(store).load()
    assert [bool(error) for error in table.error.values] == [False, True, False, True, False, False]
    assert "c0_v1.ply" in table.error.values[1]
    assert table["pointpca_plus.t_mu_y"].notnull().sum() == 4
    cut.write_bytes(whole)
    gone.with_suffix(".away").rename(gone)
    pcqa_dist.run(manifest, store, metrics=METRIC)
    assert "error" not in xarray.open_zarr(store)


def test_results_outlive_their_files(manifest, store):
    first = pcqa_dist.run(manifest, store, metrics=METRIC)
    manifest.with_name("c0.ply").unlink()
    pcqa_dist.run(manifest, store, metrics=METRIC)
    assert_same_values(pcqa_dist.export(store), first)


@pytest.mark.parametrize("kind", ["folder", "zarr", "file"])
def test_a_place_that_is_not_ours_is_left_untouched(manifest, tmp_path, kind):
    place = tmp_path / "mine" / "thesis"
    place.parent.mkdir()
    if kind == "zarr":
        zarr.open_group(place, mode="w").create_array("a", data=np.arange(3))
    elif kind == "folder":
        place.mkdir()
        (place / "chapter.tex").write_text("years of work")
    else:
        place.write_text("years of work")
    before = snapshot(place.parent), sorted(place.parent.rglob("*"))
    with pytest.raises(InputError, match="thesis: exists and is not a pcqa store"):
        pcqa_dist.run(manifest, place, metrics=METRIC)
    assert (snapshot(place.parent), sorted(place.parent.rglob("*"))) == before


def test_a_newer_format_is_refused(manifest, store):
    pcqa_dist.run(manifest, store, metrics=METRIC)
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["pcqa_format_version"] = 2
    (store / "zarr.json").write_text(json.dumps(root))
    with pytest.raises(InputError, match="upgrade"):
        pcqa_dist.run(manifest, store, metrics=METRIC)


def test_a_second_writer_is_refused(manifest, store):
    with open_store(store), pytest.raises(InputError, match="another run is writing"):
        pcqa_dist.run(manifest, store, metrics=METRIC)


def test_any_column_name_can_be_stored(manifest, store, spy):
    lines = manifest.read_text().splitlines()
    extra = [",../up,zarr.json,_runs,bits/point", *[",a,b,c,0.5"] * 6]
    manifest.write_text("\n".join(map(str.__add__, lines, extra)))
    pcqa_dist.run(manifest, store, metrics=spy)
    assert {"../up", "zarr.json", "_runs", "bits/point"} <= set(pcqa_dist.export(store))
    assert xarray.open_zarr(store)["bits%2Fpoint"].values[0] == 0.5
    assert not (store.parent / "up").exists()


def test_arrays_are_known_by_their_content(store, spy):
    reference, distorted = clouds.pair(points=900)
    for cloud in (distorted, clouds.moved(distorted), clouds.moved(distorted, offset=1)):
        pcqa_dist.score(reference, cloud, metrics=spy, store=store)
    assert spy.slabs() == 2
