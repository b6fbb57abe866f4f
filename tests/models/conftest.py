import pytest

from pcqa_dist.models.registry import FOLDER_VARIABLE


@pytest.fixture(autouse=True)
def model_folder(tmp_path, monkeypatch):
    folder = tmp_path / "models"
    monkeypatch.setenv(FOLDER_VARIABLE, str(folder))
    return folder
