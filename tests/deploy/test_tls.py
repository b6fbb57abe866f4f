"""TLS needs nothing but the Dask settings that deploy/configure.sh writes."""

import stat
import subprocess

import dask
import pytest

import pcqa_dist
from pcqa_dist.engine import cluster as engine_cluster
from pcqa_dist.errors import ClusterError
from tests.support import clouds
from tests.support.runs import METRIC, ROOT, assert_same_values


def settings_in(folder):
    """Applied on entry, and undone on exit, setting by setting."""

    def flat(prefix, tree):
        for name, value in tree.items():
            yield from (
                flat(f"{prefix}{name}.", value)
                if isinstance(value, dict)
                else [(prefix + name, value)]
            )

    return dask.config.set(dict(flat("", dask.config.collect([str(folder)], env={}))))


def test_only_the_holder_of_the_key_gets_in(dask_config, tmp_path, monkeypatch):
    pair = clouds.pair()
    expected = pcqa_dist.score(*pair, metrics=METRIC)
    subprocess.run([ROOT / "deploy/configure.sh", tmp_path], check=True, capture_output=True)
    with settings_in(dask_config), pcqa_dist.local_cluster(1) as client:
        address = client.scheduler.address
        assert address.startswith("tls://127.0.0.1:")
        assert_same_values(pcqa_dist.score(*pair, metrics=METRIC, scheduler=address), expected)

        monkeypatch.setattr(engine_cluster, "_CONNECT_SECONDS", 0.5)
        with settings_in(tmp_path), pytest.raises(ClusterError, match="TLS settings"):
            pcqa_dist.score(*pair, metrics=METRIC, scheduler=address)


def test_the_key_is_private_and_is_kept(dask_config):
    key = dask_config / "key.pem"
    before = key.read_bytes()
    subprocess.run([ROOT / "deploy/configure.sh", dask_config], check=True, capture_output=True)
    assert key.read_bytes() == before
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_dask_knows_each_setting(dask_config):
    import distributed  # noqa: F401 (it registers its defaults)

    settings = dask.config.collect([str(dask_config)], env={})["distributed"]
    known = dask.config.merge(*dask.config.defaults)["distributed"]
    for section in ("comm", "scheduler"):
        assert settings[section].keys() <= known[section].keys()
    assert settings["comm"]["timeouts"].keys() <= known["comm"]["timeouts"].keys()
