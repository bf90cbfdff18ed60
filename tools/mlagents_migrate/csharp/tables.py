"""The changes to the C# API that need no code of their own. A version is the first that has the new form."""

from mlagents_migrate.versions import MinorVersion

ALWAYS: MinorVersion = (1, 0)  # the oldest target

RAY_SENSORS = "RayPerceptionSensorComponentBase RayPerceptionSensorComponent2D RayPerceptionSensorComponent3D"
IMAGE_SENSORS = "CameraSensorComponent RenderTextureSensorComponent"
SENSOR_COMPONENTS = f"SensorComponent {IMAGE_SENSORS} {RAY_SENSORS}"
PARAMETERS = "EnvironmentParameters IFloatProperties"
SIDE_CHANNELS = "SideChannel RawBytesChannel FloatPropertiesChannel"


def _capitalised(names: str) -> dict[str, str]:
    return {name: name[0].upper() + name[1:] for name in names.split()}


RENAMED_IN_AGENT = {
    "InitializeAgent": "Initialize",
    "AgentReset": "OnEpisodeBegin",
    "Done": "EndEpisode",
    "AgentAction": "OnActionReceived",
    "GiveModel": "SetModel",
    "maxStep": "MaxStep",
}

# (version, the types that have the members, old name to new)
RENAMED_MEMBERS: list[tuple[MinorVersion, str, dict[str, str]]] = [
    (ALWAYS, "Agent", RENAMED_IN_AGENT),
    (ALWAYS, "AgentInfo", {"actionMasks": "discreteActionMasks", "id": "episodeId"}),
    (ALWAYS, "Academy", {"FloatProperties": "EnvironmentParameters", "AgentSetStatus": "AgentPreStep"}),
    (ALWAYS, PARAMETERS, {"GetPropertyWithDefault": "GetWithDefault", "ListProperties": "Keys"}),
    (
        ALWAYS,
        "FloatPropertiesChannel",
        {"GetPropertyWithDefault": "GetWithDefault", "ListProperties": "Keys", "SetProperty": "Set"},
    ),
    (ALWAYS, "StatsSideChannel StatsRecorder", {"AddStat": "Add"}),
    (ALWAYS, "DecisionRequester", {"RepeatAction": "TakeActionsBetweenDecisions"}),
    (ALWAYS, "SpaceType", _capitalised("discrete continuous")),
    (
        ALWAYS,
        "BrainParameters",
        _capitalised(
            "vectorObservationSize numStackedVectorObservations vectorActionSize vectorActionDescriptions "
            "vectorActionSpaceType"
        ),
    ),
    (
        ALWAYS,
        "BehaviorParameters",
        _capitalised("brainParameters behaviorName useChildSensors model inferenceDevice behaviorType"),
    ),
    (ALWAYS, "DemonstrationRecorder", _capitalised("record demonstrationName demonstrationDirectory")),
    (
        ALWAYS,
        IMAGE_SENSORS,
        _capitalised("camera renderTexture sensorName width height grayscale") | {"compression": "CompressionType"},
    ),
    (
        ALWAYS,
        RAY_SENSORS,
        _capitalised(
            "sensorName detectableTags raysPerDirection maxRayDegrees sphereCastRadius rayLength rayLayerMask "
            "observationStacks startVerticalOffset endVerticalOffset"
        ),
    ),
    (ALWAYS, "RayPerceptionOutput", _capitalised("rayOutputs")),
    (
        ALWAYS,
        "RayOutput RayPerceptionOutput.RayOutput",
        _capitalised("hasHit hitTaggedObject hitTagIndex hitFraction"),
    ),
    ((1, 4), "Agent", {"CollectDiscreteActionMasks": "WriteDiscreteActionMask"}),
    ((1, 4), "DiscreteActionMasker IDiscreteActionMask", {"SetMask": "WriteMask"}),
    (
        (2, 0),
        "GridSensor GridSensorComponent",
        {
            "GridNumSide": "GridSize",
            "RotateToAgent": "RotateWithAgent",
            "ObserveMask": "ColliderMask",
            "DetectableObjects": "DetectableTags",
        },
    ),
    ((3, 0), "InferenceDevice", {"GPU": "ComputeShader", "CPU": "Burst"}),
]

RENAMED_TYPES: list[tuple[MinorVersion, dict[str, str]]] = [
    (ALWAYS, {"WriteAdapter": "ObservationWriter", "Communicator": "ICommunicator"}),
    ((1, 2), {"SideChannelsManager": "SideChannelManager"}),
    ((1, 4), {"DiscreteActionMasker": "IDiscreteActionMask"}),
]

# Getters that became properties.
PROPERTIES = {"GetStepCount": "StepCount", "GetEpisodeCount": "EpisodeCount", "GetTotalStepCount": "TotalStepCount"}

_TYPES_BY_NAMESPACE = {
    "Unity.MLAgents": "Academy Agent AgentInfo DecisionRequester EnvironmentParameters StatsRecorder "
    "StatAggregationMethod UnityAgentsException",
    "Unity.MLAgents.Actuators": "ActionBuffers ActionSpec IDiscreteActionMask",
    "Unity.MLAgents.Demonstrations": "DemonstrationRecorder DemonstrationWriter",
    "Unity.MLAgents.Policies": "BehaviorParameters BehaviorType BrainParameters InferenceDevice SpaceType",
    "Unity.MLAgents.Sensors": f"{SENSOR_COMPONENTS} CameraSensor CompressionSpec ISensor ObservationSpec "
    "ObservationWriter RayPerceptionInput RayPerceptionOutput RayPerceptionSensor RenderTextureSensor "
    "SensorCompressionType StackingSensor VectorSensor",
    "Unity.MLAgents.SideChannels": f"{SIDE_CHANNELS} IncomingMessage OutgoingMessage SideChannelManager "
    "SideChannelsManager",
}
NAMESPACE_OF_TYPE = {name: namespace for namespace, names in _TYPES_BY_NAMESPACE.items() for name in names.split()}

# The types of library members, old and new, through which scripts reach other members.
MEMBER_TYPES: dict[tuple[object, str], str] = {
    ("Academy", "Instance"): "Academy",
    ("Academy", "FloatProperties"): "EnvironmentParameters",
    ("Academy", "EnvironmentParameters"): "EnvironmentParameters",
    ("Academy", "StatsRecorder"): "StatsRecorder",
    ("Agent", "agentParameters"): "AgentParameters",
    ("Agent", "brain"): "Brain",
    ("Agent", "Info"): "AgentInfo",
    ("Brain", "brainParameters"): "BrainParameters",
    ("BehaviorParameters", "brainParameters"): "BrainParameters",
    ("BehaviorParameters", "BrainParameters"): "BrainParameters",
    ("RayPerceptionSensor", "Perceive"): "RayPerceptionOutput",
    ("RayPerceptionOutput", "rayOutputs"): "RayOutput[]",
    ("RayPerceptionOutput", "RayOutputs"): "RayOutput[]",
}

_USE_BEHAVIOR = "Add a Behavior Parameters component; switch models with SetModel(), and play by hand in Heuristic()."
_USE_CHANNEL = "Send the data through a side channel."
_USE_REQUESTER = "Add a Decision Requester component and set its Decision Period, or call RequestDecision()."
_USE_RAYS = (
    "Add a Ray Perception Sensor component, shrink the vector observation by rays x (tags + 2), and train again."
)
_USE_FLAGS = "Pass --time-scale, --width, --height and --quality-level to mlagents-learn."
COPY_EXAMPLE = "It moved to Unity's example project: copy it from there, or do without it."

# (version, the types that had the members, their names, what to do)
REMOVED_MEMBERS: list[tuple[MinorVersion, str, str, str]] = [
    (ALWAYS, "Agent", "IsDone IsMaxStepReached", "An ended episode restarts at once, so such a guard can usually go."),
    (ALWAYS, "Agent", "GetReward ResetReward", "Keep your own tally; GetCumulativeReward() is the whole episode's."),
    (ALWAYS, "Agent", "AgentOnDone", "Nothing calls it now: run its code where you call EndEpisode()."),
    (ALWAYS, "AgentParameters", "resetOnDone", "Agents always restart; disable or destroy one that should not."),
    (ALWAYS, "AgentParameters", "onDemandDecision numberOfActionsBetweenDecisions", _USE_REQUESTER),
    (
        ALWAYS,
        "AgentParameters",
        "agentCameras agentRenderTextures",
        "Add a Camera Sensor or Render Texture Sensor component.",
    ),
    (ALWAYS, "Agent", "brain GiveBrain", _USE_BEHAVIOR),
    (ALWAYS, "Agent", "SetTextObs SetCustomObservation", _USE_CHANNEL),
    (ALWAYS, "Agent", "Info GetValueEstimate UpdateValueAction", "GetObservations() reads the vector observation."),
    (
        ALWAYS,
        "Agent",
        "CollectState AgentStep reward done",
        "Use CollectObservations(), OnActionReceived(), AddReward() and EndEpisode().",
    ),
    (ALWAYS, "Agent", "AddVectorObs", "Pass the VectorSensor from CollectObservations() here; call AddObservation()."),
    (
        ALWAYS,
        "Agent",
        "SetActionMask",
        "Move the masking out of the observation code, into the agent's hook for discrete action masks.",
    ),
    (ALWAYS, "Academy", "Done IsDone maxSteps", "End each agent's episode, or set its MaxStep."),
    (ALWAYS, "Academy", "GetIsInference", "IsCommunicatorOn is the nearest: it says whether a trainer is connected."),
    (ALWAYS, "Academy", "trainingConfiguration inferenceConfiguration", _USE_FLAGS),
    (ALWAYS, "Academy", "broadcastHub", "Remove it: every behavior without a model trains."),
    (
        ALWAYS,
        "Academy",
        "resetParameters",
        "Read with Academy.Instance.EnvironmentParameters.GetWithDefault(key, default); keep values that you write "
        "in a field of your own.",
    ),
    (ALWAYS, PARAMETERS, "SetProperty", "Environment parameters are read-only: keep the value in your own field."),
    (ALWAYS, SIDE_CHANNELS, "ChannelType", "Set ChannelId to a Guid, and use the same one in Python."),
    (ALWAYS, "RayPerceptionSensor", "PerceiveStatic", "Call Perceive() with a RayPerceptionInput."),
    ((1, 7), "AgentInfo", "storedVectorActions", "Use storedActions, which is an ActionBuffers."),
    ((2, 0), "IDiscreteActionMask", "GetMask ResetMask", "Remove the call: the mask is reset at each decision."),
    ((2, 0), "ActionBuffers", "PackActions", "Copy from ContinuousActions and DiscreteActions."),
    ((2, 0), "Agent", "GetAction", "Use GetStoredActionBuffers().ContinuousActions or .DiscreteActions."),
    (
        (2, 0),
        "BrainParameters",
        "VectorActionSize VectorActionSpaceType NumActions",
        "Read ActionSpec; to write, assign it ActionSpec.MakeContinuous() or MakeDiscrete().",
    ),
    ((2, 0), "AbstractBoard", "Rows Columns NumCellTypes NumSpecialTypes", "Override GetMaxBoardSize(); train again."),
]

# (version, the types, what to do)
REMOVED_TYPES: list[tuple[MinorVersion, str, str]] = [
    (ALWAYS, "Brain LearningBrain PlayerBrain HeuristicBrain Decision", _USE_BEHAVIOR),
    (ALWAYS, "CustomAction CustomObservation", _USE_CHANNEL),
    (ALWAYS, "BroadcastHub EnvironmentConfiguration", _USE_FLAGS),
    (ALWAYS, "ResetParameters IFloatProperties", "Use Academy.Instance.EnvironmentParameters."),
    (ALWAYS, "RayPerception RayPerception2D RayPerception3D", _USE_RAYS),
    (ALWAYS, "SensorBase", COPY_EXAMPLE),
    (ALWAYS, "DemonstrationStore", "Use a DemonstrationWriter on a Stream."),
    ((2, 0), "SpaceType", "Ask the ActionSpec for NumContinuousActions or NumDiscreteActions."),
    (
        (2, 0),
        "ISparseChannelSensor ITypedSensor IDimensionPropertiesSensor",
        "Put that information in GetObservationSpec() and GetCompressionSpec().",
    ),
    ((2, 0), "GridSensor", "Derive from GridSensorBase, and train again."),
]
