import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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
