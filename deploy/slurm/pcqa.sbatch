#!/bin/bash
# Runs a pcqa command in one allocation, with a worker in each task. See README.md.
#
#SBATCH --job-name=pcqa
#SBATCH --ntasks=4
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=2G
#SBATCH --time=02:00:00
#SBATCH --no-kill
set -euo pipefail
: "${PCQA_INTERFACE:?name the link between the nodes, such as ib0}"
: "${DASK_CONFIG:?run deploy/configure.sh and name its folder}"
: "${SLURM_MEM_PER_CPU:?ask for memory with --mem-per-cpu}"

folder=$(mktemp -d "$PWD/.pcqa-job-XXXXXX")
address=$folder/scheduler.json
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$folder"' EXIT

dask scheduler --protocol tls --interface "$PCQA_INTERFACE" --port 0 \
    --dashboard-address 127.0.0.1:0 --scheduler-file "$address" >&2 &
scheduler=$!
until [[ -s $address ]]; do
    kill -0 "$scheduler"  # ends the job if the scheduler could not start
    sleep 0.2
done

# A tenth of the memory is left for the scheduler and for pcqa, which share the first node.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --kill-on-bad-exit=0 --no-kill --wait=0 \
    dask worker --scheduler-file "$address" --interface "$PCQA_INTERFACE" --protocol tls \
    --nthreads "$SLURM_CPUS_PER_TASK" \
    --memory-limit "$((SLURM_MEM_PER_CPU * SLURM_CPUS_PER_TASK * 9 / 10))MiB" \
    --dashboard-address 127.0.0.1:0 --death-timeout 120 >&2 &

# pcqa sizes its batches for the workers that are there when it starts.
python - "$address" "$SLURM_NTASKS" <<'END'
import contextlib, sys, distributed
with distributed.Client(scheduler_file=sys.argv[1]) as client, contextlib.suppress(TimeoutError):
    client.wait_for_workers(int(sys.argv[2]), timeout=120)
END

pcqa "$@" --scheduler "$address"
