"""Runs that lose workers, their client or their disk must end as an undisturbed one does.

The full disk is a small tmpfs, and is left out unless this runs as root.
"""

import errno
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

import pcqa_dist
from benchmarks.bench import Bench
from benchmarks.measure import Row
from benchmarks.witness import Witness, drill


@dataclass
class Trial:
    """A workload, and the faults that befall it. Each yields (times it struck, its witness)."""

    folder: Path
    arguments: tuple[Any, ...]
    random: Random

    def __post_init__(self) -> None:
        self.undisturbed = self._witness().finish()

    def stop_client(self, stop: signal.Signals, times: int) -> Iterator[tuple[int, Witness]]:
        """Should the work come to its end first, the remaining stops fall on a new store."""
        stride = max(2, 2 * len(self.undisturbed.records) // (times + 2))
        for _ in range(times):
            witness, struck = self._witness(), 0
            while struck < times and self._stop_once(witness, stop, stride):
                struck += 1
            yield struck, witness.finish()
            times -= struck
            if not times:
                return

    def kill_workers(self, times: int) -> Iterator[tuple[int, Witness]]:
        with pcqa_dist.local_cluster(2) as client:
            witness, struck = self._witness("--scheduler", client.scheduler.address), 0
            witness.start()
            while struck < times and witness.watch_for(self._some_records(times + 2)):
                pids = client.run(os.getpid, on_error="ignore")
                if busy := [
                    pids[w] for w, tasks in client.processing().items() if tasks and w in pids
                ]:
                    os.kill(self.random.choice(busy), signal.SIGKILL)
                    struck += 1
            witness.end(0)
        yield struck, witness

    def fill_disk(self, times: int) -> Iterator[tuple[int, Witness]]:
        disk = Path(tempfile.mkdtemp(dir=self.folder))
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
        try:
            witness, struck = Witness(disk / "results.zarr", self.arguments), 0
            for _ in range(times):
                witness.start()
                witness.watch_for(self._some_records(times + 2))
                witness.watch(lambda: _fill(disk / "ballast"))
                struck += "No space left" in witness.end(0, 2)
                (disk / "ballast").unlink(missing_ok=True)
            yield struck, witness.finish()
        finally:
            subprocess.run(["umount", "--lazy", disk], check=True)

    def _stop_once(self, witness: Witness, stop: signal.Signals, stride: int) -> bool:
        witness.start()
        # Counted in records rather than in seconds, moments spread over the work on any machine.
        # One kill in five comes while the run starts up and reads its store.
        starting = stop == signal.SIGKILL and self.random.random() < 0.2
        witness.watch_for(0 if starting else self.random.randrange(1, stride))
        time.sleep(self.random.uniform(0, 3 if starting else 0.1))
        witness.client.send_signal(stop)
        witness.end(0, 128 + stop, -stop)
        return witness.client.returncode != 0

    def _some_records(self, parts: int) -> int:
        return max(1, round(self.random.uniform(0.5, 1) * len(self.undisturbed.records) / parts))

    def _witness(self, *more: Any) -> Witness:
        return Witness(Path(tempfile.mkdtemp(dir=self.folder)), (*self.arguments, *more))


def _fill(ballast: Path) -> bool:
    """Take all the room that there is. As a condition it never holds, so it is done over again."""
    try:
        with ballast.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
    return False


def run(bench: Bench) -> None:
    title = "Disturbed runs of pointpca_plus and mpeg, a row for each store"
    drill(title, bench.folder, _rows, tiling_limit="16MB")


def _rows(folder: Path, arguments: tuple[Any, ...], kills: int = 20) -> Iterator[Row]:
    trial = Trial(folder, arguments, Random(0))
    faults = {
        "workers killed": trial.kill_workers(3),
        "client killed": trial.stop_client(signal.SIGKILL, kills),
        "Ctrl-C": trial.stop_client(signal.SIGINT, 2),
    }
    if os.geteuid() == 0:
        faults["full disk"] = trial.fill_disk(2)
    for fault, stores in faults.items():
        for struck, witness in stores:
            yield {"fault": fault, "times": struck} | witness.verdict(trial.undisturbed)
