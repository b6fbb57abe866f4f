import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import pcqa_dist
from pcqa_dist.metrics import registry
from pcqa_dist.metrics.columns import column_metric
from tests.support import clouds


@pytest.fixture
def install(tmp_path, monkeypatch):
    guide = (Path(__file__).parents[2] / "docs/adding-a-metric.md").read_text(encoding="utf-8")
    (tmp_path / "my_package.py").write_text(
        re.findall("```python(.*?)```", guide, re.S)[0], "utf-8"
    )
    about = tmp_path / "my_package-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: my_package\nVersion: 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    yield lambda line: (about / "entry_points.txt").write_text(f"[pcqa_dist.metrics]\n{line}\n")
    registry._plugins.cache_clear()


def test_the_guides_metric_works_through_an_entry_point(install):
    install("gap = my_package:Gap")
    reference, distorted = clouds.pair(voxelised=False)
    result = pcqa_dist.score(reference, distorted, metrics="gap:k=3")
    expected = np.mean(KDTree(distorted.xyz).query(reference.xyz, [3])[0])
    assert result["gap.score"].item() == pytest.approx(expected, rel=1e-14)
    assert list(pcqa_dist.list_metrics("gap")["direction"]) == ["lower"]


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("no_such_package:Gap", "No module named"),
        ("math:pi", "no subclass"),
        ("my_package:Gap", "must have its name, gap"),
    ],
)
def test_a_faulty_entry_point_stops_nothing_else(install, caplog, target, cause):
    install(f"hole = {target}")
    assert "hole" not in set(pcqa_dist.list_metrics()["metric"])
    assert column_metric("hole.score") is None
    with pytest.raises(pcqa_dist.InputError, match="no metric 'hole'"):
        registry.parse_metric("hole")
    assert caplog.text.count(cause) == 1


@pytest.mark.parametrize("text", ["mpeg,pcqm", "mpeg:d2=0, pcqm", "mpeg,pointpca_plus:k=9"])
def test_a_list_of_metrics_in_one_option_is_explained(text):
    with pytest.raises(pcqa_dist.InputError, match="repeat -m"):
        registry.parse_metrics([text])
