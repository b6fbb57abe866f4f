import os
import time

import numpy as np
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.io.cloud import Cloud
from pcqa_dist.io.clouds import read_cloud, write_ply
from pcqa_dist.io.paths import fingerprint, is_url
from tests.support.cloud_forms import sample


def test_urls_are_told_from_odd_local_names(tmp_path):
    assert is_url("s3://bucket/a.ply") and not is_url("C://clouds/a.ply")
    xyz, rgb = sample()
    for path in (tmp_path / "a*[1]::b.ply", f"memory://{tmp_path.name}/a[1].ply"):
        write_ply(path, Cloud(xyz, rgb))
        before = fingerprint(path)
        assert np.array_equal(read_cloud(path).xyz, xyz) and fingerprint(path) == before
        write_ply(path, Cloud(xyz + 1, rgb))
        assert fingerprint(path) != before


def test_fingerprint_sees_a_rewrite_with_the_same_size_and_time(tmp_path):
    path = tmp_path / "a.ply"
    path.write_bytes(bytes(100_000))
    before, status = fingerprint(path), path.stat()
    # File times advance in ticks of a few milliseconds.
    time.sleep(0.02)
    path.write_bytes(bytes(20_000) + b"1" + bytes(79_999))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(path) != before


@pytest.mark.parametrize("call", [fingerprint, read_cloud])
def test_missing_files_and_folders_are_named(tmp_path, call):
    for path in (tmp_path / "a.ply", "memory://nothing/a.ply"):
        with pytest.raises(InputError, match=r"a\.ply: no such file"):
            call(path)
    with pytest.raises(InputError, match="is a folder"):
        call(tmp_path)


def test_the_home_folder_is_the_same_for_reading_and_writing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name in ("~/a.ply", "~b.ply"):
        write_ply(name, Cloud([[1, 2, 3]]))
        assert read_cloud(name).xyz.tolist() == [[1, 2, 3]]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.ply", "~b.ply"]


def test_a_pipe_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "a.ply")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_ply(tmp_path / "a.ply", Cloud([[1, 2, 3]]))
    assert (tmp_path / "a.ply").is_fifo()
