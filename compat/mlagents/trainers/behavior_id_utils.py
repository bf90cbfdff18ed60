from typing import NamedTuple

from tf_trainers.specs import BehaviorId


class BehaviorIdentifiers(NamedTuple):
    behavior_id: str
    brain_name: str
    team_id: int

    @property
    def behavior_name(self) -> str:
        return self.brain_name

    @staticmethod
    def from_name_behavior_id(name_behavior_id: str) -> BehaviorIdentifiers:
        return BehaviorIdentifiers(name_behavior_id, *BehaviorId.parse(name_behavior_id))


def create_name_behavior_id(name: str, team_id: int) -> str:
    return str(BehaviorId(name, team_id))


def get_global_agent_id(worker_id: int, agent_id: int) -> str:
    return f"${worker_id}-{agent_id}"
