"""The field numbers of Unity's messages, one class a message."""


class Envelope:
    HEADER, OUTPUT, INPUT = 1, 2, 3


class Header:
    STATUS = 1


class Body:
    """UnityOutput and UnityInput alike."""

    STEP, INITIALIZATION = 1, 2


class Entry:
    """One item of a map."""

    KEY, VALUE = 1, 2


class Wrapper:
    """A message that only holds one list or map."""

    ITEMS = 1


class Hello:
    NAME, PROTOCOL, BRAINS, RESET_PARAMETERS, PACKAGE, CAPABILITIES = 1, 2, 5, 6, 7, 8


class Welcome:
    SEED, PROTOCOL, PACKAGE, CAPABILITIES = 1, 2, 3, 4


class Capability:
    BASE, CONCATENATED_PNG, CHANNEL_MAPPING, HYBRID_ACTIONS, ANALYTICS, VARIABLE_LENGTH, GROUPS = range(1, 8)


class Brain:
    VECTOR_SIZE, VECTOR_STACK, ACTION_SIZES, CAMERAS, IS_CONTINUOUS, NAME, IS_TRAINING, ACTIONS = 1, 2, 3, 4, 6, 7, 8, 9
    API4_OBSERVES_CONTINUOUS, API4_NAME, API4_TYPE = 7, 8, 9
    API5_TYPE = 8


class Resolution:
    WIDTH, HEIGHT, IS_GRAY = 1, 2, 3


class ActionSpec:
    CONTINUOUS, BRANCH_COUNT, BRANCHES = 1, 2, 3


class StepOutput:
    GLOBAL_DONE, INFOS, SIDE_CHANNEL = 1, 2, 3


class StepInput:
    ACTIONS, RESET_PARAMETERS, IS_TRAINING, COMMAND, SIDE_CHANNEL = 1, 2, 3, 4, 5


class Info:
    VECTOR, PICTURES, LAST_ACTION, REWARD, DONE, TIMED_OUT, ID, MASK = 1, 2, 4, 7, 8, 9, 10, 11
    OBSERVATIONS, GROUP, GROUP_REWARD = 13, 14, 15


class Action:
    VECTOR, CONTINUOUS, DISCRETE = 1, 6, 7


class Observation:
    SHAPE, IS_COMPRESSED, PICTURE, FLOATS, CHANNEL_MAPPING, DIMENSIONS, IS_GOAL, NAME = range(1, 9)


class DemoMeta:
    VERSION, NAME, RECORDS, EPISODES, MEAN_REWARD = range(1, 6)


class DemoPair:
    INFO, ACTION = 1, 2
