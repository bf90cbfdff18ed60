"""No setting is silently without effect: a trainer that has them all switched on reads each one.

tests/settings/test_corpus.py shows that every value of a real config arrives in these settings.
"""

import sys
from contextlib import suppress

import attrs
import pytest

from tests.summaries import Summaries
from tf_trainers.errors import ConfigError
from tf_trainers.graph.attention import HEADS
from tf_trainers.sandbox.record import record
from tf_trainers.settings import PPOSettings, SACSettings, TrainerSettings, TrainerType, behavior, load_options, options
from tf_trainers.trainers.factory import TRAINERS

pytestmark = pytest.mark.usefixtures("uncompiled")

NETWORK = {"hidden_units": 8, "num_layers": 1}
SHORT = {
    "max_steps": 600,
    "summary_freq": 300,
    "hyperparameters": {"buffer_size": 128, "batch_size": 64},
    "network_settings": NETWORK,
}
# These become other settings while the config loads, but for `framework`, of which the run gives notice.
RESOLVED = {"encoding_size", "even_checkpoints", "framework"}


@pytest.fixture
def unread(monkeypatch):
    """unread(classes) gives those of their fields that nothing outside the settings package has looked at."""
    read = set()

    def spy(self, name):
        reader = sys._getframe(1).f_globals.get("__name__", "")
        if reader.startswith("tf_trainers.") and not reader.startswith("tf_trainers.settings"):
            read.add((type(self), name))
        return object.__getattribute__(self, name)

    for cls in {**vars(behavior), **vars(options)}.values():
        if isinstance(cls, type) and attrs.has(cls):
            monkeypatch.setattr(cls, "__getattribute__", spy)
    return lambda *classes: {f.name for c in classes for f in attrs.fields(c) if (c, f.name) not in read} - RESOLVED


def test_ppo_with_every_signal_on_a_game_with_a_goal(play, unread, tmp_path):
    demo = {"demo_path": str(record(tmp_path / "Goal.demo", "--game", "goal", steps=100))}
    signal, summaries = {"strength": 0.1, "network_settings": NETWORK}, Summaries()
    signals = {"curiosity": signal, "rnd": signal, "gail": signal | demo}
    play("goal", changes=SHORT | {"reward_signals": signals, "behavioral_cloning": demo}, stats_writers=[summaries])
    assert len(summaries.values("Losses/GAIL Loss"))
    assert not unread(TrainerSettings, PPOSettings, behavior.NetworkSettings, behavior.BehavioralCloningSettings)
    assert not unread(behavior.CuriositySettings, behavior.RNDSettings, behavior.GAILSettings)
    assert unread(behavior.RewardSignalSettings) == {"network_settings"}  # The extrinsic signal has no network.


def test_sac_on_a_game_with_a_buffer_sensor(play, unread):
    sac = {"trainer_type": "sac", "hyperparameters": {"batch_size": 16, "steps_per_update": 100}}
    play("seek", config={"behaviors": {"Seek": SHORT | sac}})
    assert not unread(TrainerSettings, SACSettings, behavior.NetworkSettings)
    # No game is restarted here, the fixture launches it without `env_path`, and `slow` becomes other settings.
    idle = {"max_lifetime_restarts", "restarts_rate_limit_n", "restarts_rate_limit_period_s", "env_path", "slow"}
    assert unread(options.EnvironmentSettings, options.EngineSettings, options.TorchSettings) <= idle


def test_poca_with_memory_self_play_and_an_intrinsic_reward_while_threaded(play, unread):
    summaries = Summaries()
    changes = SHORT | {
        "threaded": True,
        "network_settings": NETWORK | {"normalize": True, "memory": {"sequence_length": 4, "memory_size": 8}},
        "self_play": {"save_steps": 200, "swap_steps": 200, "team_change": 300},
        "reward_signals": {"rnd": {"strength": 0.01}},
    }
    play("sacrifice", "--teams 2", changes=changes, stats_writers=[summaries])
    for tag in ("Losses/Baseline Loss", "Policy/Rnd Baseline Estimate", "Self-play/ELO"):
        assert len(summaries.values(tag))
    assert not unread(TrainerSettings, PPOSettings, behavior.NetworkSettings)
    assert not unread(behavior.MemorySettings, behavior.SelfPlaySettings)


def test_every_real_config_has_its_trainer(corpus):
    behaviors = []
    for path in (corpus / "configs").glob("*/*.y*ml"):
        with suppress(ConfigError):  # Which files are refused, and why, is tested with the settings.
            behaviors += load_options(path).behaviors.values()
    assert {settings.trainer_type for settings in behaviors} == set(TRAINERS)
    for settings in behaviors:
        assert settings.trainer_type != TrainerType.POCA or settings.network_settings.hidden_units % HEADS == 0
