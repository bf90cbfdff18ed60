"""SAC on the sandbox's games, over the real protocol. Every run also exports its model, which checks it."""

import pytest


def sac(steps, gamma=0.5, network=None, **hyperparameters):
    defaults = {"batch_size": 64, "learning_rate": 0.003, "steps_per_update": 8, "init_entcoef": 0.01, "tau": 0.05}
    return {
        "default_settings": {
            "trainer_type": "sac",
            "hyperparameters": defaults | hyperparameters,
            "network_settings": {"hidden_units": 32} | (network or {}),
            "reward_signals": {"extrinsic": {"gamma": gamma}},
            "max_steps": steps,
        }
    }


MEMORY = {"num_layers": 1, "memory": {"sequence_length": 8, "memory_size": 16}}
LESSONS = {
    # Random play scores at most 0.5.
    "hybrid": (sac(12_000), 0.65),
    "recall": (sac(10_000, network=MEMORY, learning_rate=0.01, steps_per_update=12), 0.8),
    "signal": (sac(5_000, batch_size=32, steps_per_update=12), 0.85),
}


@pytest.mark.parametrize("game", LESSONS)
def test_it_learns_masked_and_hybrid_actions_memory_and_cameras(play, game):
    config, least = LESSONS[game]
    played = play(game, "--agents 32", config=config)
    assert played.reward() > least
    assert (played.folder / f"{game.title()}.onnx").exists()


def test_it_learns_continuous_control(play):
    played = play("balance", "--agents 8", config=sac(20_000, 0.95, {"normalize": True}, init_entcoef=0.1))
    assert played.reward(after=0.5) > 30  # Random play scores about 1.
