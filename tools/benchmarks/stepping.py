"""Times a script's `step()` loop with whichever `mlagents_envs` this interpreter has, or compares two interpreters.

    python -m benchmarks.stepping --original PYTHON

The original runs this file too, so only `main` may import from this project.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np


def time_loop(build: str, port: int, seconds: float) -> str:
    """Steps per second, and this process's CPU time per step in microseconds, of a script that keeps its balls up."""
    from mlagents_envs.environment import ActionTuple, UnityEnvironment

    env = UnityEnvironment(build, base_port=port)
    env.reset()
    (name,) = env.behavior_specs
    steps, started, cpu = 0, time.perf_counter(), time.process_time()
    while time.perf_counter() - started < seconds:
        obs = env.get_steps(name)[0].obs[0]
        env.set_actions(name, ActionTuple(np.float32(-0.4) * obs[:, 2:4] - obs[:, 4:6] - 2 * obs[:, :2]))
        env.step()
        steps += 1
    result = f"{steps / (time.perf_counter() - started)} {1e6 * (time.process_time() - cpu) / steps}"
    env.close()
    return result


def main() -> None:
    from tf_trainers import sandbox
    from tf_trainers.unity import ports

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--original", required=True, help="a Python that has Unity's mlagents-envs 0.23 or later")
    parser.add_argument("--seconds", type=float, default=2.5, help="per side and number of agents")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for agents in 12, 256:
            build = sandbox.build(Path(folder, "Game"), "--protocol", "1.5.0", "--agents", agents)
            rates = []
            for side, python in ("original", arguments.original), ("tf-trainers", sys.executable):
                port = ports.free_port(ports.hosts_for("localhost"))
                command = [python, __file__, "--loop", str(build), str(port), str(arguments.seconds)]
                rate, cpu = map(float, subprocess.check_output(command, text=True).split()[-2:])
                rates.append(rate)
                print(f"{agents:4} agents  {side:12} {rate:6.0f} steps/s  {cpu:6.0f} us of the script's CPU per step")
            print(f"{agents:4} agents  {rates[1] / rates[0]:.1f} times as fast")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--loop"]:
        print(time_loop(sys.argv[2], int(sys.argv[3]), float(sys.argv[4])))
    else:
        main()
