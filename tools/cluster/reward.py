"""Trains for the same total steps in one process and with several ranks, and prints the rewards.

python -m cluster.reward balance-ppo --ranks 0 2 4 --seeds 1 2 3
"""

import argparse
import re

from cluster.jobs import sandbox_job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("config", help="one of the sandbox's")
    parser.add_argument("--ranks", type=int, nargs="+", default=[0, 2, 4], help="0 is a run without MPI")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--num-envs", type=int, default=1, help="games for each rank")
    options = parser.parse_args()
    for ranks in options.ranks:
        for seed in options.seeds:
            with sandbox_job(options.config, {}) as job:
                job.start(ranks, "--seed", seed, "--num-envs", options.num_envs)
                job.finish()
                curve = re.findall(r" s\.(?: Rank: 0\.)? Mean Reward: (\S+)\.", job.output())
                ends = re.findall(r"^\w+: step .*", job.output(), re.MULTILINE)
                behind = job.gauge("Distributed/Updates Behind")["max"]
                print(
                    f"{ranks} ranks, seed {seed}: {'; '.join(ends)}; {behind:.2f} updates behind in the worst summary"
                )
                print(f"    by summary: {' '.join(curve)}", flush=True)


if __name__ == "__main__":
    main()
