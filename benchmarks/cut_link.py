"""A scheduler and two workers on separate hosts, with TLS, finish a run while one link is cut.

The hosts are network namespaces with no way out, which this makes and removes. It needs Linux,
root, iproute2 and openssl. Dask's settings are those of deploy/configure.sh.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.measure import Row
from benchmarks.witness import Witness, drill

_CONFIGURE = Path(__file__).parents[1] / "deploy" / "configure.sh"
_ADDRESSES = {"scheduler": "10.77.0.1", "kept": "10.77.0.2", "cut": "10.77.0.3"}
_SCHEDULER = f"tls://{_ADDRESSES['scheduler']}:8786"


def _namespace(host: str) -> str:
    return f"pcqa-{os.getpid()}-{host}"


def _ip(host: str, command: str) -> None:
    subprocess.run(["ip", "-n", _namespace(host), *command.split()], check=True)


def _on(host: str, config: Path) -> list[str]:
    return ["ip", "netns", "exec", _namespace(host), "env", f"DASK_CONFIG={config}"]


@contextmanager
def _network() -> Iterator[None]:
    """Each host has a cable to a switch, which is a namespace too."""
    with ExitStack() as stack:
        for host in ("switch", *_ADDRESSES):
            subprocess.run(["ip", "netns", "add", _namespace(host)], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", _namespace(host)])
        _ip("switch", "link add name hub up type bridge")
        for host, address in _ADDRESSES.items():
            _ip("switch", f"link add {host} type veth peer name eth0 netns {_namespace(host)}")
            _ip("switch", f"link set {host} master hub up")
            _ip(host, f"address add {address}/24 dev eth0")
            _ip(host, "link set eth0 up")
            _ip(host, "link set lo up")
        yield


@contextmanager
def _cluster(config: Path, log: Path) -> Iterator[None]:
    with _network(), log.open("w") as file, ExitStack() as stack:
        for host, address in _ADDRESSES.items():
            role = ["scheduler"] if host == "scheduler" else ["worker", _SCHEDULER, "--nthreads=1"]
            listen = ["--protocol=tls", f"--host={address}", "--dashboard-address=127.0.0.1:0"]
            command = [*_on(host, config), sys.executable, "-m", "dask", *role, *listen]
            process = subprocess.Popen(command, stdout=file, stderr=file, start_new_session=True)
            stack.callback(process.wait)
            stack.callback(os.killpg, process.pid, signal.SIGKILL)
        deadline = time.monotonic() + 120
        while log.read_text().count("Registered to") < 2:
            if time.monotonic() > deadline:
                raise TimeoutError(f"The cluster did not start:\n{log.read_text()}")
            time.sleep(0.2)
        yield


def _cut_during(folder: Path, arguments: tuple[Any, ...]) -> Iterator[Row]:
    config, log = folder / "dask", folder / "cluster.log"
    subprocess.run([_CONFIGURE, config], check=True, capture_output=True)
    undisturbed = Witness(folder / "undisturbed.zarr", arguments).finish()
    arguments = (*arguments, "--scheduler", _SCHEDULER)
    witness = Witness(folder / "cut.zarr", arguments, _on("scheduler", config))
    with _cluster(config, log):
        witness.start()
        witness.watch_for(len(undisturbed.records) // 3)
        # Unplugged from the bridge, the link stays up and packets vanish, so nobody is told.
        _ip("switch", "link set cut nomaster")
        cut, before = time.monotonic(), len(witness.records)
        if not witness.watch(lambda: _was_removed(log)):
            raise RuntimeError(f"The run ended before it missed the worker:\n{witness.end(0)}")
        noticed = time.monotonic()
        witness.end(0)
        ended = time.monotonic()
    yield {
        "seconds until noticed": noticed - cut,
        "seconds until finished": ended - cut,
        "records before the cut": before,
    } | witness.verdict(undisturbed)


def _was_removed(log: Path) -> bool:
    lines = log.read_text().splitlines()
    return any("Remove worker" in line and _ADDRESSES["cut"] in line for line in lines)


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        sys.exit("Making network namespaces needs root.")
    title = "pointpca_plus and mpeg over TLS, with one of two workers cut off"
    drill(title, bench.folder, _cut_during, tiling_limit="32MB")
