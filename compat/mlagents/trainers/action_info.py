from typing import Any, NamedTuple

ActionInfoOutputs = dict[str, Any]


class ActionInfo(NamedTuple):
    action: Any
    value: Any
    outputs: ActionInfoOutputs
    agent_ids: Any

    @staticmethod
    def empty() -> ActionInfo:
        return ActionInfo([], [], {}, [])
