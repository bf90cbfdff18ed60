"""Steps per second with one slow game for each rank, by the games' own clocks, and what they cost rank 0.

python -m cluster.throughput balance-ppo --ranks 1 2 4
"""

import argparse
import re
import time

import numpy as np

from cluster.jobs import Job, sandbox_job


def measure(job: Job, ranks: int, seconds: float) -> tuple[float, float]:
    """Steps per second over all games, and the cores that rank 0 keeps busy, from when every rank is playing."""
    job.start(ranks, "--seed", 1)
    while len(set(re.findall(r"Rank: (\d+)", job.output()))) < ranks:
        if job.process.poll() is not None:
            raise SystemExit(job.output())
        time.sleep(0.1)
    learner = job.rank(0)
    start, cpu_before = time.time(), sum(learner.cpu_times()[:2])
    time.sleep(seconds)
    end, cpu = time.time(), sum(learner.cpu_times()[:2]) - cpu_before
    time.sleep(1)  # So that every game reads its clock once more.
    job.process.terminate()
    job.finish()
    clocks = [np.array(account["clock"]) for account in job.accounts()]
    steps = sum(np.diff(np.interp([start, end], clock[:, 1], clock[:, 0])).item() for clock in clocks)
    return steps / (end - start), cpu / (end - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", help="one of the sandbox's")
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 4], help="the first is the baseline")
    parser.add_argument("--step-ms", type=float, default=20)
    parser.add_argument("--seconds", type=float, default=22, help="enough for one rank to reach an update")
    options = parser.parse_args()
    baseline = None
    for ranks in options.ranks:
        with sandbox_job(
            options.config, {"max_steps": 10**9, "summary_freq": 500}, "--step-ms", options.step_ms
        ) as job:
            speed, cores = measure(job, ranks, options.seconds)
        baseline = baseline or speed / ranks
        share = speed / ranks / baseline
        print(f"{ranks} ranks: {speed:,.0f} steps/s, {share:.0%} of linear; rank 0 uses {cores:.3f} cores", flush=True)


if __name__ == "__main__":
    main()
