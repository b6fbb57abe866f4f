"""Everything that a run reads and writes may lie on S3, here a stand-in server on loopback."""

import os
import socket
import subprocess
import sys
import uuid

import fsspec
import pytest
import xarray

import pcqa_dist
from pcqa_dist.errors import InputError
from tests.support import clouds, runs
from tests.support.mapping_spy import MappingSpy
from tests.support.runs import METRIC, assert_same_values

pytest.importorskip("moto")
s3fs = pytest.importorskip("s3fs")


def set_environment(settings):
    """Returns the settings that undo this."""
    import s3fs

    before = {name: os.environ.pop(name, None) for name in settings}
    os.environ.update({name: value for name, value in settings.items() if value is not None})
    s3fs.S3FileSystem.clear_instance_cache()
    return before


@pytest.fixture(scope="module")
def s3(cluster):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    endpoint = f"http://127.0.0.1:{address[1]}"
    # With all of these given, and none of the user's, boto asks no other address for anything.
    settings = dict.fromkeys(name for name in os.environ if name.startswith("AWS_")) | {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "no_proxy": "127.0.0.1",
    }

    def is_up():
        with socket.socket() as caller:
            return caller.connect_ex(address) == 0

    before = set_environment(settings)
    cluster.run(set_environment, settings)
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(address[1])]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            runs.wait_until(is_up)
            yield fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False)
        finally:
            server.kill()
            set_environment(before)
            cluster.run(set_environment, before)


@pytest.fixture
def bucket(s3):
    name = f"s3://{uuid.uuid4().hex}"
    s3.mkdir(name)
    return name


@pytest.fixture(params=["threads", "processes"])
def compute(request, cluster):
    return {"client": cluster} if request.param == "processes" else {"workers": 1}


def upload(s3, folder, bucket):
    for file in (*folder.glob("*.ply"), *folder.glob("*.csv")):
        s3.put_file(file, f"{bucket}/{file.name}")


def values(table):
    return table.drop_vars(["reference", "distorted"])


def test_a_database_with_its_maps_and_a_changed_input(s3, bucket, compute, tmp_path):
    manifest, store = runs.write_database(tmp_path, 1, 2), f"{bucket}/results.zarr"
    spy = MappingSpy(log=str(tmp_path / "log"))
    upload(s3, tmp_path, bucket)
    pcqa_dist.run(f"{bucket}/manifest.csv", store, metrics=spy, maps=True, **compute)
    assert spy.slabs() == 2

    pcqa_dist.write_ply(tmp_path / "c0_v1.ply", clouds.noisy(clouds.surface(1500, 0), 7, 0.5))
    s3.put_file(tmp_path / "c0_v1.ply", f"{bucket}/c0_v1.ply")
    pcqa_dist.run(f"{bucket}/manifest.csv", store, metrics=spy, maps=True, **compute)
    assert spy.slabs() == 3

    expected = pcqa_dist.run(manifest, metrics=spy)
    assert_same_values(values(xarray.open_zarr(store)), values(expected))
    mapped = pcqa_dist.open_maps(store, "c0_v1").compute()
    assert mapped.x.mean() == pytest.approx(expected["spy.x"].values[1])
    assert (mapped.position == mapped.x.astype("float32")).all()
    assert not s3.exists(f"{store}/_work")


def test_a_tiled_cloud(s3, bucket, compute, tmp_path):
    runs.write_database(tmp_path, 1, 1)
    upload(s3, tmp_path, bucket)
    tiled = pcqa_dist.tile(f"{bucket}/c0.ply", f"{bucket}/c0.zarr", **compute)
    result = pcqa_dist.score(tiled, f"{bucket}/c0_v0.ply", metrics=METRIC, **compute)
    expected = pcqa_dist.score(tmp_path / "c0.ply", tmp_path / "c0_v0.ply", metrics=METRIC)
    assert_same_values(values(result), values(expected))


def test_scratch_outlasts_a_stop_and_is_cleared_away(s3, bucket, cluster, spy, tmp_path):
    """The run begins on threads, and worker processes finish it."""
    runs.write_database(tmp_path, 1, 1, points=16_000)
    upload(s3, tmp_path, bucket)
    files = f"{bucket}/c0.ply", f"{bucket}/c0_v0.ply"
    options = {"metrics": spy, "chunk_points": 4000, "store": f"{bucket}/results.zarr"}
    options |= {"scratch": f"{bucket}/scratch"}
    (tmp_path / "stop").write_text("2")
    with pytest.raises(KeyboardInterrupt):
        pcqa_dist.score(*files, workers=1, memory_limit="16MB", **options)
    assert s3.glob(f"{bucket}/scratch/*/tiles-*/blocks/c/*")
    (tmp_path / "stop").unlink()
    result = pcqa_dist.score(*files, client=cluster, memory_limit="32MB", **options)
    assert spy.slabs() == 4
    assert not s3.find(f"{bucket}/scratch")
    expected = pcqa_dist.score(tmp_path / "c0.ply", tmp_path / "c0_v0.ply", metrics=spy)
    assert_same_values(values(result), values(expected))


def test_no_session_is_left_open(bucket):
    script = f"""
import gc, s3fs, pcqa_dist.engine.folders
pcqa_dist.engine.folders.make_group("{bucket}/group")
s3fs.S3FileSystem.clear_instance_cache()
gc.collect()  # as may or may not happen at exit
"""
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True).stderr


def test_other_peoples_objects_are_not_taken_for_a_store(s3, bucket, manifest):
    s3.pipe_file(f"{bucket}/notes/thesis.txt", b"mine")
    with pytest.raises(InputError, match="is not a pcqa store"):
        pcqa_dist.run(manifest, f"{bucket}/notes", metrics=METRIC)
    assert len(s3.find(bucket)) == 1
