#!/usr/bin/env bash
# A job that puts itself back in the queue at its time limit, and resumes, until it is done.
# Submit it from the checkout, with any command that checkpoints:
#     sbatch runs/requeue.sbatch run runs/long.toml --samples 1e6 --out runs/long.h5
#SBATCH --job-name=pdebench
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=32
#SBATCH --time=01:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --output=runs/slurm-%j.out
set -uo pipefail
[[ $# -gt 0 ]] || set -- reproduce

# The warning comes to this shell alone. The launcher passes it on to the ranks, which save and exit.
out_of_time=false
trap 'out_of_time=true; kill -USR1 "$job"' USR1

# In the background, because a shell runs no trap while it waits for a foreground command.
# Under sbatch --export=NONE, srun would otherwise keep the environment from its tasks.
./with-env srun --export=ALL --mpi=pmi2 pdebench "$@" &
job=$!
wait "$job"
status=$?

if $out_of_time; then
    wait "$job"
    # Whatever its status: a launcher may report success after a signal, and a finished job resumes to no work.
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit $status
