"""Migrates a game written for 0.10 and 0.15, compiles it against each target, and plays one step of it."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not (shutil.which("mcs") and shutil.which("mono")), reason="needs Mono's C# compiler")

GAME = {
    "Walker.cs": """
        using System.Linq;
        using MLAgents;
        using UnityEngine;

        public class Walker : Agent
        {
            const int Left = 3;
            public bool masks = true;
            int[] walls = { 0, 2 };

            void OnEnable() { System.Console.WriteLine("own"); }
            void Awake() => masks = true;
            public override void InitializeAgent() { agentParameters.maxStep = GetStepCount(); }
            public override void AgentReset()
            {
                var parameters = brain.brainParameters;
                if (parameters.vectorActionSpaceType == SpaceType.discrete) walls = parameters.vectorActionSize;
            }

            public override void CollectObservations()
            {
                AddVectorObs(1, 4);
                See(7);
                if (masks)
                {
                    Mask();
                }
            }

            void See(float value, int unused = 0) { AddVectorObs(new[] { value }.Select(x => x + 1)); }

            void Mask()
            {
                if (masks) SetActionMask(Left);
                if (masks) SetActionMask(1, walls); else SetActionMask(1, new[] { 5, 6 });
            }

            public override void AgentAction(float[] act, string text)
            {
                if (Mathf.FloorToInt(act[0]) == 3)
                {
                    Done();
                    SetReward(act[0] / 2);
                }
            }

            public override float[] Heuristic()
            {
                if (masks) return new float[] { 3 };
                return GetAction();
            }
        }
        """,
    "Runner.cs": """
        public class Runner : Walker
        {
            public override void CollectObservations() { base.CollectObservations(); AddVectorObs(9); }
            public override void AgentAction(float[] a, string t) { base.AgentAction(a, t); }
            public void Replay() { AgentAction(new float[] { 1 }, ""); AgentReset(); }
        }
        """,
    "Eye.cs": """
        using Barracuda;
        using MLAgents;
        using MLAgents.Sensors;
        using MLAgents.SideChannels;

        public class Eye : ISensor
        {
            public int[] GetObservationShape() { return new[] { 20, 30, 3 }; }
            public SensorCompressionType GetCompressionType() => SensorCompressionType.None;
            public int Write(WriteAdapter adapter)
            {
                adapter[10, 15, 2] = 1f;
                adapter.AddRange(new float[2]);
                return 1;
            }
        }

        public class EyeComponent : SensorComponent
        {
            public NNModel model;
            FloatPropertiesChannel parameters;
            public override ISensor CreateSensor() { return new Eye(); }
            public override int[] GetObservationShape() { return new[] { 20, 30, 3 }; }

            public float Start(Walker walker, AgentInfo info)
            {
                parameters = Academy.Instance.FloatProperties;
                Academy.Instance.RegisterSideChannel(new Log());
                FindObjectOfType<Academy>().DisableAutomaticStepping();
                SideChannelUtils.GetSideChannel<StatsSideChannel>().AddStat("id", info.id + info.actionMasks.Length);
                walker.GiveModel("Walker", model);
                return parameters.GetPropertyWithDefault("size", MLAgents.Academy.Instance.GetEpisodeCount());
            }
        }

        public class Log : SideChannel { public override void OnMessageReceived(IncomingMessage message) { } }
        """,
}

PLAY = """
class Play
{
    static void Main()
    {
        var agent = new Runner();
        agent.Enable();
        agent.CollectObservations(new Unity.MLAgents.Sensors.VectorSensor());
#if FROM_1_4
        agent.WriteDiscreteActionMask(new Unity.MLAgents.Actuators.IDiscreteActionMask());
        var actions = new Unity.MLAgents.Actuators.ActionBuffers(new float[0], new int[1]);
#else
        agent.CollectDiscreteActionMasks(new Unity.MLAgents.DiscreteActionMasker());
        var actions = new float[1];
#endif
        agent.Heuristic(actions);
        agent.OnActionReceived(actions);
        new Eye().Write(new Unity.MLAgents.Sensors.ObservationWriter());
#if FROM_2_0
        System.Console.WriteLine(string.Join(" ", new Eye().GetObservationSpec().HeightWidthChannels));
#else
        System.Console.WriteLine(string.Join(" ", new Eye().GetObservationShape()));
#endif
    }
}
"""


@pytest.mark.parametrize("target", ["1.0", "1.4", "2.0", "4.0"])
def test_migrated_game_compiles_and_means_the_same(project, target):
    scripts = [project.add(name, code) for name, code in GAME.items()]
    report = project.migrate("--unity-package", target, "--actions", "discrete")
    assert report["skipped"] == []

    versions = [v for v in ("1.2", "1.4", "1.8", "2.0", "2.3", "3.0", "4.0") if v <= target]
    flags = [f"-define:FROM_{version.replace('.', '_')}" for version in versions]
    sources = [*scripts, project.add("Play.cs", PLAY), Path(__file__).with_name("target_api.cs")]
    program = project.path / "play.exe"
    # Warning 114 is a method that hides the agent's own.
    command = ["mcs", "-langversion:7.2", "-warnaserror:114", f"-out:{program}", *flags, *sources]
    compiled = subprocess.run(command, capture_output=True, text=True)
    assert compiled.returncode == 0, compiled.stderr

    played = subprocess.run(["mono", program], capture_output=True, text=True, check=True)
    assert played.stdout.splitlines() == [
        *("enabled", "own"),
        *("one-hot 1 4", "observe 8", "observe 9"),
        *("forbid 0 3", "forbid 1 0", "forbid 1 2"),
        *("reward 150", "end"),  # 3 / 2 as floats, and before the episode ends
        *("pixel 10 15 2", "20 30 3"),
    ]
