import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from pcqa_dist import jit
from pcqa_dist.engine import progress

# Examples are the same on every run, and the first one may have to compile a kernel.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def golden():
    """Synthetic inputs, with the values that the authors' programs give for them."""
    return Path(__file__).parent / "golden"


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party clouds and tables, which is not part of the project."""
    if not os.environ.get("PCQA_TEST_DATA"):
        pytest.skip("set PCQA_TEST_DATA to the folder of real clouds and tables")
    return Path(os.environ["PCQA_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def cluster():
    """A client of two worker processes on loopback. Pass it as `client=`; it is not the default."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
        ) as workers,
        Client(workers, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session", autouse=True)
def own_model_folder(tmp_path_factory):
    """Keeps the user's models out of the tests, and the tests' out of the user's folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PCQA_MODELS", str(tmp_path_factory.mktemp("models")))
        yield


@pytest.fixture(autouse=True)
def steady_stderr(monkeypatch):
    """Whether a test is the first to compile a kernel, or is slow, must not change its messages."""
    monkeypatch.setattr(jit._CompileNotice, "said", True)
    monkeypatch.setattr(progress, "DELAY_SECONDS", 3600)
