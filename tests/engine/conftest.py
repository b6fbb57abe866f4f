import pytest

from tests.support import runs


@pytest.fixture
def manifest(tmp_path):
    return runs.write_database(tmp_path)


@pytest.fixture
def store(tmp_path):
    return tmp_path / "results.zarr"


@pytest.fixture
def spy(tmp_path):
    return runs.Spy(log=str(tmp_path / "log"))
