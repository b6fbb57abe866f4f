import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.runs import ROOT


@pytest.fixture(scope="session")
def dask_config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy") / "it's private"
    subprocess.run([ROOT / "deploy/configure.sh", folder], check=True, capture_output=True)
    return folder


@pytest.fixture
def start(tmp_path, dask_config):
    """Starts commands as on a node, where SLURM's are stand-ins, and kills what is left of them."""
    tools = [Path(__file__).parent / "slurm_stand_ins", Path(sys.executable).parent]
    path = os.pathsep.join([*map(str, tools), os.environ["PATH"]])
    started = []

    def start(*command, **settings):
        environment = os.environ | {"PATH": path, "DASK_CONFIG": str(dask_config)} | settings
        # With a group of its own, whatever a command leaves behind can be found.
        started.append(
            psutil.Popen(
                list(map(str, command)),
                cwd=tmp_path,
                env=environment,
                stdout=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
