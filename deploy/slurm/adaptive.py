"""Run a pcqa command on SLURM jobs that come and go with the work. See README.md."""

import math
import shlex
import subprocess
import sys
from typing import Any

import click
import dask
from dask.utils import parse_timedelta
from dask_jobqueue import SLURMCluster


def start_cluster(
    interface: str,
    node_interface: str | None = None,
    jobs: int = 10,
    walltime: str = "2h",
    **job_options: Any,
) -> SLURMCluster:
    """A scheduler on one interface of this machine, with up to `jobs` jobs of one worker each.

    `job_options` go to `SLURMCluster`, and must include `cores` and `memory`.
    """
    if not dask.config.get("distributed.comm.tls.ca-file"):
        raise click.UsageError("TLS is not set up; run deploy/configure.sh and set DASK_CONFIG.")
    seconds = parse_timedelta(walltime)
    cluster = SLURMCluster(
        walltime=str(math.ceil(seconds / 60)),
        # Kernels release the interpreter, and Dask replaces a job only if it is a single worker.
        processes=1,
        python=shlex.quote(sys.executable),
        # Workers retire at 80 to 90% of the walltime, and hand their data to the others first.
        worker_extra_args=[
            f"--lifetime={0.85 * seconds:.1f}s",
            f"--lifetime-stagger={0.05 * seconds:.1f}s",
            "--dashboard-address=127.0.0.1:0",
        ],
        protocol="tls://",
        # Without an interface, each would listen on all of its machine's.
        interface=node_interface or interface,
        scheduler_options={"interface": interface, "dashboard_address": "127.0.0.1:0"},
        **job_options,
    )
    # A job is slow to get, so an idle one is kept for a minute.
    cluster.adapt(maximum_jobs=jobs, wait_count=60)
    return cluster


@click.command(context_settings={"show_default": True, "allow_interspersed_args": False})
@click.option("--interface", required=True, help="This machine's link to the nodes, such as ib0.")
@click.option("--node-interface", help="Its name on the nodes, if that differs.")
@click.option("--jobs", default=10, help="The most jobs at once.")
@click.option("--cores", default=8, help="Per job.")
@click.option("--memory", default="16GB", help="Per job.")
@click.option("--walltime", default="2h", help="Per job, such as 90m.")
@click.option("--queue", help="The partition.")
@click.option("--account")
@click.option("--log-directory", default="pcqa-logs")
@click.argument("command", nargs=-1, required=True)
def main(command: tuple[str, ...], **options: Any) -> None:
    """Run `pcqa COMMAND` on an adaptive cluster, such as: run manifest.csv --store results.zarr"""
    with start_cluster(**options) as cluster:
        click.echo(f"Dashboard: {cluster.dashboard_link}", err=True)
        pcqa = [sys.executable, "-m", "pcqa_dist", *command]
        # The work is divided for the full cluster, though it starts with the first job.
        cores = f"--workers={options['jobs'] * options['cores']}"
        status = subprocess.call([*pcqa, cores, "--scheduler", cluster.scheduler_address])
    sys.exit(status)


if __name__ == "__main__":
    main()
