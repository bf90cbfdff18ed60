import re
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import yaml

from tf_trainers.distributed import outpost
from tf_trainers.distributed.hub import STEPS_AHEAD, UPDATES_BEHIND
from tf_trainers.distributed.ranks import SEED_STRIDE
from tf_trainers.errors import ClusterError, DivergenceError, GameError
from tf_trainers.sandbox.record import record
from tf_trainers.saving.stems import stems_in
from tf_trainers.settings.layers import overlay
from tf_trainers.stats import tags
from tf_trainers.trainers.ppo.trainer import PPOTrainer
from tf_trainers.trainers.sac.optimizer_tf import SACOptimizer

SMALL = {
    "hyperparameters": {"batch_size": 128, "buffer_size": 512, "learning_rate": 0.01},
    "network_settings": {"hidden_units": 16, "num_layers": 1, "normalize": True},
    "reward_signals": {"extrinsic": {"gamma": 0.5}},
    "max_steps": 1000,
    "time_horizon": 4,
    "summary_freq": 500,
}
BURST = 8 * 4  # Pick's agents all reach the horizon in one tick, and a tick of rank 0 is taken whole.
ENDLESS = {"default_settings": SMALL | {"max_steps": 10**9}}


def config(**behaviors):
    return {"behaviors": {name: overlay(SMALL, changes) for name, changes in behaviors.items()}}


def test_three_unequal_ranks_learn_one_model_with_the_configs_buffer(cluster, tmp_path, monkeypatch, capsys):
    steps_at_updates, update = [0], PPOTrainer.update_policy

    def measured(trainer, step):
        steps_at_updates.append(step)
        return update(trainer, step)

    monkeypatch.setattr(PPOTrainer, "update_policy", measured)
    games = (f"--game pick --step-ms {wait}" for wait in (100, 0, 100))
    eager = {"learning_rate": 0.02, "learning_rate_schedule": "constant", "batch_size": 64}
    run = cluster(config(Pick={"max_steps": 8000, "summary_freq": 4000, "hyperparameters": eager}), *games, seed=-1)

    slow, fast, other = run.games
    assert fast["steps"] > 2 * max(slow["steps"], other["steps"]) > 0
    assert np.mean([reward for _, reward in fast["episodes"]["Pick"][-500:]]) > 0.6  # Chance is 0.33.
    assert 8000 <= run.results["Pick"].step <= min(8000 + BURST, sum(game["steps"] for game in run.games))
    buffers = np.diff(steps_at_updates)
    assert len(buffers) >= 14 and 512 < min(buffers) <= max(buffers) <= 512 + BURST
    assert max(run.stats["Pick", STEPS_AHEAD]) == 512 / 4 / 4  # A quarter of the buffer, in two allowances a rank.
    assert max(run.stats["Pick", UPDATES_BEHIND]) == 1

    seed = yaml.safe_load((tmp_path / "disk-0/run/configuration.yaml").read_text())["env_settings"]["seed"]
    assert [game["seed"] for game in run.games] == [seed + rank * SEED_STRIDE for rank in range(3)]
    assert {path.name for path in (tmp_path / "disk-1").rglob("*")} <= {"run", "run_logs", "rank-1", "Player-0.log"}
    lines = re.findall(r"Pick\. Step: (\d+)\. Time Elapsed: \S+ s\. Rank: 1\. Mean Reward", capsys.readouterr().out)
    assert lines[:2] == ["4000", "8000"]


def test_behaviors_of_one_rank_alone_train_and_resume_with_other_ranks(cluster, tmp_path, monkeypatch):
    gradient_steps, update = [], SACOptimizer.update

    def counted(optimizer, experience, batches, step):
        gradient_steps.append(len(batches))
        return update(optimizer, experience, batches, step)

    monkeypatch.setattr(SACOptimizer, "update", counted)
    sac = {"trainer_type": "sac", "hyperparameters": {"steps_per_update": 50}}
    first = config(Pick={"max_steps": 3000}, Coop={"trainer_type": "poca", "threaded": True}, Balance=sac)
    run = cluster(first, "--game pick --step-ms 30", "--game coop", "--game pick,balance --late 100")
    steps = {name: result.step for name, result in run.results.items()}
    assert 1000 <= steps["Coop"] <= 1004 and 1000 <= steps["Balance"] <= 1004
    assert sum(gradient_steps) == 20
    assert run.stats["Coop", tags.GROUP_REWARD] and run.stats["Coop", STEPS_AHEAD]

    resumed = cluster(config(Pick={"max_steps": 3200}), "--game pick", resume=True, timeout_wait=4)
    assert resumed.results["Pick"].new_steps == resumed.results["Pick"].step - steps["Pick"] > 0


def test_episodes_of_many_segments_are_scored_whole_and_inference_saves_nothing(cluster, tmp_path):
    games = "--game balance --step-ms 5", "--game balance --quit-after 3000"
    run = cluster(config(Balance={}), *games, inference=True, max_lifetime_restarts=0)
    scored = Counter(np.round(run.stats["Balance", tags.REWARD], 2))
    first, second = (Counter(round(total, 2) for _, total in game["episodes"]["Balance"]) for game in run.games)
    assert max(run.stats["Balance", "Environment/Episode Length"]) > 3 * SMALL["time_horizon"]
    assert not scored - first - second
    assert scored.total() > first.total()
    assert len(run.stats["Balance", "StandIn/Seven"]) > run.games[0]["exchanges"] // 100
    assert not list(tmp_path.rglob("*.ckpt*"))


def test_team_changes_and_lessons_reach_every_rank(cluster):
    self_play = {"save_steps": 500, "team_change": 1000, "swap_steps": 200, "play_against_latest_model_ratio": 0}
    criteria = {"measure": "progress", "behavior": "Duel", "threshold": 0.5, "require_reset": True}
    sampler = {"sampler_type": "uniform", "sampler_parameters": {"seed": 5}}
    parameters = {
        "size": {"curriculum": [{"name": "A", "value": 1, "completion_criteria": criteria}, {"name": "B", "value": 2}]},
        "noise": sampler,
    }
    both = config(Duel={"self_play": self_play, "max_steps": 2800}) | {"environment_parameters": parameters}
    run = cluster(both, "--game duel --step-ms 20", "--game duel --step-ms 5")
    for game in run.games:
        assert [value for _, name, value in game["parameters"] if name == "size"] == [1, 2]
        assert game["resets"] == 3  # Two team changes and the lesson.
    assert run.games[0]["draws"]["noise"][:3] != run.games[1]["draws"]["noise"][:3]
    played = sum(game["steps"] for game in run.games)
    assert 0.35 < run.results["Duel"].step / played <= 0.5  # The opponents' half is not learned from.
    assert len(run.stats["Duel", tags.ELO]) > len(run.stats["Duel", tags.REWARD])  # Every match was rated.


@pytest.mark.parametrize(
    ("game", "error", "words"),
    [
        ("--game balance --name Pick", GameError, "different sensors or actions .* rank 1"),
        ("--game pick --crash-after 400", ClusterError, "Rank 1: .*game crashed"),
    ],
)
def test_rank_0_names_another_ranks_fault(cluster, game, error, words):
    with pytest.raises(error, match=words):
        cluster(ENDLESS, "--game pick --step-ms 20", game, max_lifetime_restarts=0)


def test_weights_that_fail_on_another_rank_are_not_saved(cluster, tmp_path, monkeypatch):
    hear = outpost.Deputy.hear

    def poisoned(deputy, news, is_new_turn):
        spoiled = {name: value * np.nan for name, value in news.weights.items() if name.startswith("policy/")}
        hear(deputy, news._replace(weights=spoiled) if news.step > 700 else news, is_new_turn)

    monkeypatch.setattr(outpost.Deputy, "hear", poisoned)
    with pytest.raises(DivergenceError, match=r"Pick diverged by step \d+\. Rank 1: The policy gave") as raised:
        cluster(ENDLESS, "--game pick --step-ms 20", "--game pick")
    assert f"from step {stems_in(tmp_path / 'disk-0/run/Pick')[-1].step}, are kept" in str(raised.value)


def test_memory_and_every_reward_signal_work_and_only_rank_0_reads_the_demonstration(cluster, tmp_path, monkeypatch):
    demo, readers = str(tmp_path / "expert.demo"), set()
    record(demo, "--game", "recall", steps=300)
    read = Path.open

    def noted(path, *arguments, **options):
        if path.suffix == ".demo":
            readers.add(threading.current_thread())
        return read(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", noted)
    settings = {
        "network_settings": {"memory": {"memory_size": 8, "sequence_length": 4}},
        "reward_signals": {"curiosity": {}, "rnd": {}, "gail": {"demo_path": demo}},
        "behavioral_cloning": {"demo_path": demo},
        "max_steps": 700,
        "summary_freq": 700,
    }
    run = cluster(config(Recall=settings), "--game recall --step-ms 200", "--game recall")
    assert run.games[1]["steps"] > run.games[0]["steps"]
    for loss in ("Curiosity Forward", "RND", "GAIL", "Pretraining"):
        assert run.stats["Recall", f"Losses/{loss} Loss"]
    assert len(readers) == 1


def test_a_flat_config_counts_the_ticks_of_all_ranks(cluster):
    flat = {"default": {"trainer": "ppo", "max_steps": 100, "batch_size": 64, "buffer_size": 256, "hidden_units": 8}}
    run = cluster(flat, *["--game pick --protocol API-10 --step-ms 10"] * 2)
    assert 800 < run.results["Pick"].step <= sum(game["steps"] for game in run.games) < 800 + 2 * 128 + 32
