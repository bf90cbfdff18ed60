"""The sizes that are timed."""

from pathlib import Path
from typing import Any, NamedTuple

CAMERA = [84, 84, 3]

# `spec` is the sensors' shapes, the continuous actions and the branches.
NETWORKS: dict[str, dict[str, Any]] = {
    "2x128": {"spec": ([[8]], 2, []), "normalize": True},
    "3x512": {"spec": ([[243]], 39, []), "normalize": True, "hidden_units": 512, "num_layers": 3},
    "LSTM": {"spec": ([[36]], 0, [3, 3, 2]), "memory": 256},
    "camera": {"spec": ([CAMERA], 0, [5])},
    "resnet": {"spec": ([CAMERA], 0, [5]), "encoder": "resnet"},
    "attention": {"spec": ([[8], [20, 6]], 2, [])},
}
REPLAYS = {
    "50,000 steps of 8 floats": {"shape": [8], "actions": 2, "steps": 50_000},
    "50,000 steps of 243 floats": {"shape": [243], "actions": 39, "steps": 50_000},
    "2,000 steps of a camera": {"shape": CAMERA, "actions": 2, "steps": 2_000},
}
DEMOS = [("balance", 0.1), ("balance", 2), ("limbs", 10), ("grid", 1)]  # A game, and the file's megabytes.


class Interface(NamedTuple):
    module: str
    loop: str  # In `stepping`.
    protocol: str
    peer: str
    requirements: str = ""  # What the original needs beside that peer's packages.
    sizes: tuple[tuple[int, int], ...] = ((12, 100), (256, 12))  # Agents, and the steps to time at once.


_WRAPPED = "gym==0.26.2 gym-notices==0.0.8 pettingzoo==1.15.0"
INTERFACES = {
    "unityagents 0.4": Interface("unityagents", "brains", "API-4", "tf2", "unityagents==0.4.0"),
    "mlagents.envs 0.11": Interface("mlagents.envs.environment", "brains", "API-11", "tf2", "mlagents-envs==0.11.0"),
    "groups 0.14": Interface("mlagents_envs.environment", "agent_groups", "API-14", "tf2", "mlagents-envs==0.14.1"),
    "steps 1.1.0": Interface("mlagents_envs.environment", "steps", "1.5.0", "torch"),
    "Gym 1.1.0": Interface("mlagents_envs.environment", "gym", "1.5.0", "torch", _WRAPPED, ((1, 100),)),
    "PettingZoo 1.1.0": Interface("mlagents_envs.environment", "pettingzoo", "1.5.0", "torch", _WRAPPED),
}

_AGENT = """using UnityEngine;
using MLAgents;

public class NAME : Agent
{
    public override void CollectObservations()
    {
        AddVectorObs(transform.position);
    }

    public override void AgentAction(float[] vectorAction)
    {
        transform.Translate(vectorAction[0], 0, vectorAction[1]);
        if (transform.position.y < 0) Done();
    }

    public override void AgentReset() { transform.position = Vector3.zero; }
"""
_SCRIPT = """from mlagents_envs.environment import UnityEnvironment

env = UnityEnvironment("NAME")
for group in env.get_agent_groups():
    print(env.get_agent_group_spec(group))
"""


def write_project(folder: Path, agents: int) -> None:
    """A project of release 0.14. Each agent has a section of the config, and C# and Python of over 200 lines each."""
    names = [f"Agent{number}" for number in range(agents)]
    (folder / "Assets").mkdir(parents=True)
    for name in names:
        methods = "".join(f"    float Part{n}(float x) {{ return x * {n}; }}\n" for n in range(200))
        (folder / "Assets" / f"{name}.cs").write_text(_AGENT.replace("NAME", name) + methods + "}\n")
        functions = "".join(f"def part_{n}(x):\n    return x * {n}\n" for n in range(100))
        (folder / f"{name}.py").write_text(_SCRIPT.replace("NAME", name) + functions)
    section = ":\n    trainer: ppo\n    batch_size: 64\n    max_steps: 5.0e4\n    use_recurrent: false\n"
    (folder / "trainer_config.yaml").write_text("".join(name + section for name in ("default", *names)))
