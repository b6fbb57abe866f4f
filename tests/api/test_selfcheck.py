import hashlib
import json

import pytest
from click.testing import CliRunner

import pcqa_dist
from pcqa_dist.api import selfcheck
from pcqa_dist.cli import main
from pcqa_dist.metrics.registry import metric_class, metric_names
from pcqa_dist.synthetic.exact import exact_pairs


def test_the_clouds_are_the_same_to_the_bit():
    clouds = [cloud for pair in exact_pairs().values() for cloud in pair]
    data = b"".join(cloud.xyz.astype("<f8").tobytes() + cloud.rgb.tobytes() for cloud in clouds)
    assert hashlib.sha256(data).hexdigest().startswith("78686b8042481bc2870f2579ae5b1e75")


def test_every_metric_passes():
    """After a deliberate change of values, or a new metric, run scripts/known_values.py."""
    result = pcqa_dist.selfcheck()
    assert list(result["metric"]) == metric_names()
    assert result["passed"].all(), result[~result["passed"]].to_string()
    assert (result["values"] >= 2).all()


def test_every_worker_is_checked(cluster):
    result = pcqa_dist.selfcheck("pointpca_plus", client=cluster)
    assert list(result["worker"]) == sorted(cluster.nthreads())
    assert result["passed"].all()


def test_a_mismatch_is_named_and_gives_status_1(tmp_path, monkeypatch):
    record = json.loads(selfcheck.KNOWN_VALUES.read_bytes())
    record["metrics"]["pointpca_plus"]["voxels"]["t_mu_y"] *= 1.00001
    monkeypatch.setattr(selfcheck, "KNOWN_VALUES", tmp_path / "known.json")
    selfcheck.KNOWN_VALUES.write_text(json.dumps(record))
    words = ["selfcheck", "-m", "pointpca_plus", "-m", "mpeg", "--format", "json"]
    result = CliRunner().invoke(main, words)
    wrong, right = json.loads(result.stdout)
    assert (result.exit_code, wrong["passed"], right["passed"]) == (1, False, True)
    assert wrong["problem"].startswith("t_mu_y is")


@pytest.mark.parametrize("outcome", [lambda: 1 / 0, dict, lambda: {"t_mu_y": float("nan")}])
def test_a_broken_metric_fails(monkeypatch, outcome):
    async def measure(*_):
        return outcome()

    monkeypatch.setattr(metric_class("pointpca_plus"), "measure", measure)
    (row,) = selfcheck.selfcheck_rows("pointpca_plus")
    assert not row["passed"]
    assert row["problem"]


def test_an_unknown_name_is_refused():
    with pytest.raises(pcqa_dist.InputError, match="choose from pointpca_plus"):
        pcqa_dist.selfcheck("psnr")
