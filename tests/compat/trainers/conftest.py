import numpy as np
import pytest

from mlagents.trainers.environment_parameter_manager import EnvironmentParameterManager
from mlagents.trainers.settings import NetworkSettings, PPOSettings, SACSettings, TrainerSettings
from mlagents.trainers.simple_env_manager import SimpleEnvManager
from mlagents.trainers.stats import StatsReporter, StatsWriter
from mlagents.trainers.trainer import TrainerFactory
from mlagents.trainers.trainer_controller import TrainerController
from mlagents.trainers.training_status import GlobalTrainingStatus
from mlagents_envs.base_env import ActionSpec, BaseEnv, BehaviorSpec, DecisionSteps, TerminalSteps
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel


class Signs(BaseEnv):
    """Each of eight agents sees -1 or 1, and earns 1 by saying which. An episode is one step."""

    spec = BehaviorSpec([(1,)], ActionSpec.create_discrete([2]))

    def __init__(self, seed=0):
        self.rng, self.ids, self.closed = np.random.default_rng(seed), np.arange(8), False

    @property
    def behavior_specs(self):
        return {"Signs?team=0": self.spec}

    def reset(self):
        self.signs, self.ended = self.rng.choice([-1.0, 1.0], (8, 1)), TerminalSteps.empty(self.spec)

    def step(self):
        rewards = (self.answers == (self.signs > 0))[:, 0].astype(np.float32)
        self.reset()
        self.ended = TerminalSteps([self.signs], rewards, np.zeros(8, bool), self.ids)

    def get_steps(self, behavior_name):
        return DecisionSteps([self.signs], np.zeros(8), self.ids, None), self.ended

    def set_actions(self, behavior_name, action):
        assert (action.discrete == action).all()  # It serves environments of both eras.
        self.answers = action

    def set_action_for_agent(self, behavior_name, agent_id, action):
        raise NotImplementedError

    def close(self):
        self.closed = True


class Notebook(StatsWriter):
    def __init__(self):
        self.means = {}

    def write_stats(self, category, values, step):
        for tag, summary in values.items():
            self.means.setdefault(tag, []).append(summary.mean)


@pytest.fixture
def signs():
    return Signs


@pytest.fixture(autouse=True)
def notebook(monkeypatch):
    """Also keeps each test's process-wide state to itself."""
    monkeypatch.setattr(StatsReporter, "writers", [Notebook()])
    monkeypatch.setattr(StatsReporter, "by_category", {})
    monkeypatch.setattr(GlobalTrainingStatus, "saved_state", {})
    return StatsReporter.writers[0]


@pytest.fixture
def small():
    def small(kind="ppo", **changes):
        learning = (SACSettings if kind == "sac" else PPOSettings)(batch_size=16, buffer_size=32, learning_rate=0.01)
        defaults = {"max_steps": 80, "summary_freq": 80}
        return TrainerSettings(kind, learning, NetworkSettings(hidden_units=8, num_layers=1), **defaults | changes)

    return small


@pytest.fixture
def learn(tmp_path):
    """Trains on `Signs` as a script would, and returns the controller."""

    def learn(settings, manager=None, *, load=False, lessons=None, controller_class=TrainerController):
        lessons = lessons or EnvironmentParameterManager()
        factory = TrainerFactory({"Signs": settings}, str(tmp_path), True, load, 1, lessons)
        controller = controller_class(factory, str(tmp_path), "id", lessons, True, 1)
        controller.start_learning(manager or SimpleEnvManager(Signs(), EnvironmentParametersChannel()))
        return controller

    return learn
