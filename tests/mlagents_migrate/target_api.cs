// Just enough of Unity and of the ML-Agents package to compile and run migrated scripts.
// FROM_x_y is defined for every version up to the target. Nothing old is declared, not even as obsolete.
using System;
using System.Collections;
using System.Collections.Generic;
using System.Linq;
using Unity.MLAgents.Sensors;
#if FROM_1_4
using Unity.MLAgents.Actuators;
#endif

namespace UnityEngine
{
    public class MonoBehaviour
    {
        public T GetComponent<T>() where T : new() { return new T(); }
        public static T FindObjectOfType<T>() where T : MonoBehaviour { return null; }
    }

    public static class Mathf
    {
        public static int FloorToInt(float value) { return (int)Math.Floor(value); }
    }
}

#if FROM_4_0
namespace Unity.InferenceEngine { public class ModelAsset { } }
#elif FROM_3_0
namespace Unity.Sentis { public class ModelAsset { } }
#else
namespace Unity.Barracuda { public class NNModel { } }
#endif

namespace Unity.MLAgents
{
    public class Agent : UnityEngine.MonoBehaviour
    {
        public int MaxStep;
        public int StepCount { get { return 0; } }
        public virtual void Initialize() { }
        public virtual void OnEpisodeBegin() { }
        public virtual void CollectObservations(VectorSensor sensor) { }
        public void AddReward(float reward) { Console.WriteLine("reward " + (int)(reward * 100)); }
        public void SetReward(float reward) { AddReward(reward); }
        public void EndEpisode() { Console.WriteLine("end"); }
        public void SetModel(string behaviorName, object model) { }
        protected virtual void OnEnable() { Console.WriteLine("enabled"); }
        protected virtual void OnDisable() { }
        public void Enable() { OnEnable(); }
#if FROM_2_3
        protected virtual void Awake() { }
#endif
#if FROM_1_4
        public virtual void OnActionReceived(ActionBuffers actions) { }
        public virtual void Heuristic(in ActionBuffers actionsOut) { }
        public virtual void WriteDiscreteActionMask(IDiscreteActionMask actionMask) { }
#else
        public virtual void OnActionReceived(float[] vectorAction) { }
        public virtual void Heuristic(float[] actionsOut) { }
        public virtual void CollectDiscreteActionMasks(DiscreteActionMasker actionMasker) { }
#endif
#if FROM_2_0
        public ActionBuffers GetStoredActionBuffers() { return new ActionBuffers(new float[1], new int[1]); }
#else
        public float[] GetAction() { return new float[1]; }
#endif
    }

#if !FROM_1_4
    public class DiscreteActionMasker
    {
        public void SetMask(int branch, IEnumerable<int> indices)
        {
            foreach (var index in indices) Console.WriteLine("forbid " + branch + " " + index);
        }
    }
#endif

    public struct AgentInfo { public bool[] discreteActionMasks; public int episodeId; }

    public sealed class Academy
    {
        public static Academy Instance = new Academy();
        public EnvironmentParameters EnvironmentParameters = new EnvironmentParameters();
        public StatsRecorder StatsRecorder = new StatsRecorder();
        public bool AutomaticSteppingEnabled { get; set; }
        public int EpisodeCount { get { return 0; } }
    }

    public sealed class EnvironmentParameters
    {
        public float GetWithDefault(string key, float defaultValue) { return defaultValue; }
    }

    public sealed class StatsRecorder { public void Add(string key, float value) { } }
}

namespace Unity.MLAgents.Policies
{
    public class BehaviorParameters { public BrainParameters BrainParameters = new BrainParameters(); }

    public class BrainParameters
    {
        public int VectorObservationSize;
#if FROM_2_0
        public ActionSpec ActionSpec;
#else
        public int[] VectorActionSize;
        public SpaceType VectorActionSpaceType;
#endif
    }
#if !FROM_2_0
    public enum SpaceType { Discrete, Continuous }
#endif
}

namespace Unity.MLAgents.SideChannels
{
    public class IncomingMessage { }
    public abstract class SideChannel { protected abstract void OnMessageReceived(IncomingMessage msg); }
#if FROM_1_2
    public static class SideChannelManager { public static void RegisterSideChannel(SideChannel channel) { } }
#else
    public static class SideChannelsManager { public static void RegisterSideChannel(SideChannel channel) { } }
#endif
}

namespace Unity.MLAgents.Sensors
{
    public class VectorSensor
    {
        public void AddObservation(float value) { Console.WriteLine("observe " + value); }
        public void AddOneHotObservation(int value, int range) { Console.WriteLine("one-hot " + value + " " + range); }
#if FROM_2_0
        public void AddObservation(IList<float> values) { foreach (var value in values) AddObservation(value); }
#else
        public void AddObservation(IEnumerable<float> values) { foreach (var value in values) AddObservation(value); }
#endif
    }

    public enum SensorCompressionType { None, PNG }

    public class ObservationWriter
    {
#if FROM_3_0
        public float this[int ch, int h, int w] { set { Console.WriteLine("pixel " + h + " " + w + " " + ch); } }
#else
        public float this[int h, int w, int ch] { set { Console.WriteLine("pixel " + h + " " + w + " " + ch); } }
#endif
#if FROM_1_8
        public void AddList(IList<float> data) { }
#else
        public void AddRange(IEnumerable<float> data) { }
#endif
    }

    public interface ISensor
    {
        int Write(ObservationWriter writer);
#if FROM_2_0
        ObservationSpec GetObservationSpec();
        CompressionSpec GetCompressionSpec();
#else
        int[] GetObservationShape();
        SensorCompressionType GetCompressionType();
#endif
    }

    public abstract class SensorComponent : UnityEngine.MonoBehaviour
    {
#if FROM_2_0
        public abstract ISensor[] CreateSensors();
#else
        public abstract ISensor CreateSensor();
        public abstract int[] GetObservationShape();
#endif
    }

#if FROM_2_0
    public struct CompressionSpec
    {
        public CompressionSpec(SensorCompressionType type) { }
        public static CompressionSpec Default() { return new CompressionSpec(); }
    }

    public struct ObservationSpec
    {
        public int[] HeightWidthChannels;
        public static ObservationSpec Vector(int length) { return new ObservationSpec(); }
#if FROM_3_0
        public static ObservationSpec Visual(int channels, int height, int width)
#else
        public static ObservationSpec Visual(int height, int width, int channels)
#endif
        {
            return new ObservationSpec { HeightWidthChannels = new[] { height, width, channels } };
        }
    }
#endif
}

#if FROM_1_4
namespace Unity.MLAgents.Actuators
{
    public struct ActionSegment<T> : IEnumerable<T>
    {
        public T[] Array;
        public int Length { get { return Array.Length; } }
        public T this[int index] { get { return Array[index]; } set { Array[index] = value; } }
        public IEnumerator<T> GetEnumerator() { return Array.AsEnumerable().GetEnumerator(); }
        IEnumerator IEnumerable.GetEnumerator() { return GetEnumerator(); }
    }

    public struct ActionBuffers
    {
        public ActionSegment<float> ContinuousActions { get; }
        public ActionSegment<int> DiscreteActions { get; }

        public ActionBuffers(float[] continuousActions, int[] discreteActions)
        {
            ContinuousActions = new ActionSegment<float> { Array = continuousActions };
            DiscreteActions = new ActionSegment<int> { Array = discreteActions };
        }

        public static ActionBuffers FromDiscreteActions(float[] actions)
        {
            return new ActionBuffers(new float[0], actions.Select(action => (int)action).ToArray());
        }
    }

    public struct ActionSpec { public int NumContinuousActions, NumDiscreteActions; public int[] BranchSizes; }

    public class IDiscreteActionMask
    {
#if FROM_2_0
        public void SetActionEnabled(int branch, int index, bool isEnabled)
        {
            Console.WriteLine((isEnabled ? "allow " : "forbid ") + branch + " " + index);
        }
#else
        public void WriteMask(int branch, IEnumerable<int> indices)
        {
            foreach (var index in indices) Console.WriteLine("forbid " + branch + " " + index);
        }
#endif
    }
}
#endif
