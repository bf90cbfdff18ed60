"""Signals, kills and freezes a run of three ranks. Each time all must end, and the next run must resume.

python -m cluster.mishaps
"""

import argparse
import re
import sys
import time
from signal import SIGINT, SIGKILL, SIGSTOP, SIGTERM, SIGUSR1

import psutil

from cluster.jobs import Job, sandbox_job
from tf_trainers.saving.stems import stems_in

# The signal, the rank that gets it or None for mpiexec, and whether the run has the chance to save.
MISHAPS = {
    "interrupt": (SIGINT, None, True),
    "terminate": (SIGTERM, None, True),
    "warn": (SIGUSR1, None, True),
    "terminate-learner": (SIGTERM, 0, True),
    "freeze-player": (SIGSTOP, 1, True),
    "freeze-learner": (SIGSTOP, 0, False),
    "kill-player": (SIGKILL, 1, False),
    "kill-learner": (SIGKILL, 0, False),
    "kill-mpiexec": (SIGKILL, None, False),
}
_INTERVAL = 4000


def saved_step(job: Job) -> int:
    return max((stem.step for stem in stems_in(job.folder / "results/ppo/Pick")), default=0)


def suffer(job: Job, name: str, ranks: int) -> list[str]:
    """Returns what went wrong."""
    signal, victim, saves = MISHAPS[name]
    resumed_at = saved_step(job)
    job.start(ranks, "--auto-resume", "--timeout-wait", 15)
    while saved_step(job) == resumed_at or "Rank: 1" not in job.output().partition("Exported")[2]:
        if job.process.poll() is not None:
            return [f"it did not train:\n{job.output()}"]
        time.sleep(0.1)
    processes, before, started = job.descendants(), saved_step(job), time.monotonic()
    (job.process if victim is None else job.rank(victim)).send_signal(signal)
    status = job.process.wait(120)
    _, left = psutil.wait_procs(processes, 10)
    errors = re.findall(r"\[ERROR\].*", job.output())
    print(f"{name}: status {status} after {time.monotonic() - started:.0f} s", *errors, flush=True)
    for process in left:
        process.kill()
    checks = {
        "it did not resume": not resumed_at or f"Resuming at step {resumed_at} " in job.output(),
        "processes were left": not left,
        "it did not save": not saves or saved_step(job) > before,
        "its status is wrong": bool(status) == (signal in (SIGSTOP, SIGKILL)),
    }
    return [problem for problem, holds in checks.items() if not holds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(MISHAPS), help=f"by default all of: {', '.join(MISHAPS)}")
    parser.add_argument("--ranks", type=int, default=3)
    options = parser.parse_args()
    changes = {"max_steps": 10**9, "summary_freq": 500, "checkpoint_interval": _INTERVAL}
    with sandbox_job("pick-ppo", changes, "--step-ms", 10) as job:
        for name in options.names:
            if problems := suffer(job, name, options.ranks):
                sys.exit(f"{name}: {', '.join(problems)}.\n{job.output()}")


if __name__ == "__main__":
    main()
