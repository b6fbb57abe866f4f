import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from pcqa_dist.errors import InputError
from pcqa_dist.models import archive
from pcqa_dist.models.inputs import Input
from pcqa_dist.models.model import Model
from pcqa_dist.models.regressors import Blend, Network, Trees

COLUMNS = {"x": np.array([0.0, 1.0])}


def small_model():
    inputs = (Input("x"),)
    stump = Trees(inputs, *map(np.array, ([0], [0, -1, -1], [0.5, 2.0, 4.0], [2, 0, 0])))
    network = Network(inputs, *map(np.array, ([[1.0]], [0.0], [np.log(3)], [0.0, 1.0, 5.0])))
    return Model("small", 1, Blend((stump, network), (0.5, 0.5)), uses=(), scale=(1, 5))


def altered(tmp_path, record=None, files=None):
    """The small model's file with some of its record or its arrays replaced."""
    path = tmp_path / "altered.npz"
    source = zipfile.ZipFile(io.BytesIO(archive.model_bytes(small_model())))
    parts = {name: source.read(name) for name in source.namelist()}
    parts["model.json"] = json.dumps(json.loads(parts["model.json"]) | (record or {}))
    for name, array in (files or {}).items():
        buffer = io.BytesIO()
        np.save(buffer, array)
        parts[f"regressor/{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(path, "w") as target:
        for name, data in parts.items():
            target.writestr(name, data)
    return path


def test_a_model_survives_its_file(tmp_path):
    model = archive.read_model(altered(tmp_path))
    np.testing.assert_allclose(model.predict(COLUMNS), [(2 + 3) / 2, (4 + 4) / 2])
    assert archive.model_bytes(model) == archive.model_bytes(small_model())


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("0/jump", [0, 0, 0], "does not end in a leaf"),
        ("0/jump", [-1, 0, 0], "does not end in a leaf"),
        ("0/jump", [7, 0, 0], "does not end in a leaf"),
        ("0/tested", [0, 0, 0], "does not end in a leaf"),
        ("0/tested", [1, -1, -1], "does not exist"),
        ("0/number", [0.5, np.nan, 4], "NaN"),
        ("0/roots", [0.0], "does not fit"),
        ("1/weights", [[1.0, 2.0]], "does not fit"),
        ("1/gains", np.array([{}]), "allow_pickle"),
    ],
)
def test_damaged_arrays_are_refused(tmp_path, name, array, cause):
    with pytest.raises(InputError, match=f"altered.npz is not a usable model.*{cause}"):
        archive.read_model(altered(tmp_path, files={name: array}))


@pytest.mark.parametrize(
    "record",
    [
        {"format_version": 2},
        {"name": "../outside"},
        {"version": "1"},
        {"scale": [5, 1]},
        {"scale": [1, float("inf")]},
        {"features": ["y"]},
        {"regressor": []},
        {"regressor": [{"kind": "pickle"}]},
        {"metrics": [{"label": "x"}]},
        {"guard": 3},
        {"validation": [1]},
    ],
)
def test_a_damaged_record_is_refused(tmp_path, record):
    with pytest.raises(InputError, match="not a usable model"):
        archive.read_model(altered(tmp_path, record))


def test_a_cut_or_corrupted_file_never_gives_other_scores(tmp_path):
    data, path = archive.model_bytes(small_model()), tmp_path / "model.npz"
    for place in range(0, len(data), 7):
        path.write_bytes(data[:place])
        with pytest.raises(InputError):
            archive.read_model(path)
        path.write_bytes(data[:place] + bytes([data[place] ^ 0x10]) + data[place + 1 :])
        try:
            model = archive.read_model(path)
        except InputError:
            continue
        np.testing.assert_allclose(model.predict(COLUMNS), [2.5, 4])


def test_a_file_that_unpacks_beyond_the_limit_is_refused(tmp_path, monkeypatch):
    path = altered(tmp_path)
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="more than a model may"):
        archive.read_model(path)


def test_predicting_needs_only_numpy():
    code = """
import sys
from pcqa_dist.models.registry import load_model
model = load_model("general")
assert 1 <= model.predict(dict.fromkeys(model.features, 0.5))[0] <= 5
assert not {"sklearn", "scipy", "pandas", "numba"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)
