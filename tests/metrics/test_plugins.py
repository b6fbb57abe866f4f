import re
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import KDTree

import pcqa_dist
from pcqa_dist.metrics import registry
from tests.support import clouds


def test_the_guides_metric_works_through_an_entry_point(tmp_path, monkeypatch, request):
    guide = (Path(__file__).parents[2] / "docs/adding-a-metric.md").read_text(encoding="utf-8")
    (tmp_path / "my_package.py").write_text(
        re.findall("```python(.*?)```", guide, re.S)[0], "utf-8"
    )
    about = tmp_path / "my_package-1.0.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: my_package\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[pcqa_dist.metrics]\ngap = my_package:Gap\n")
    monkeypatch.syspath_prepend(tmp_path)
    registry._plugins.cache_clear()
    request.addfinalizer(registry._plugins.cache_clear)

    reference, distorted = clouds.pair(voxelised=False)
    result = pcqa_dist.score(reference, distorted, metrics="gap:k=3")
    expected = np.mean(KDTree(distorted.xyz).query(reference.xyz, [3])[0])
    assert result["gap.score"].item() == pytest.approx(expected, rel=1e-14)
    assert list(pcqa_dist.list_metrics("gap")["direction"]) == ["lower"]
