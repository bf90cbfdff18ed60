"""Curiosity, GAIL, RND and SAC's replay buffer carry on from a PyTorch run."""

from contextlib import closing
from types import SimpleNamespace

import attrs
import h5py
import numpy as np
import pytest
import yaml

from tests.torch_runs import FOLDER, checkpoint_file, copy_run
from tf_trainers.experience.replay import Experience
from tf_trainers.experience.replay_original import read_original
from tf_trainers.experience.steps import Steps, concatenate
from tf_trainers.policy.tf_policy import TFPolicy
from tf_trainers.rewards import create_reward_signal
from tf_trainers.sandbox.record import record
from tf_trainers.saving.importing import fit_architecture
from tf_trainers.saving.loading import open_checkpoint
from tf_trainers.settings import load_options
from tf_trainers.trainers.optimizer import TFOptimizer

pytestmark = pytest.mark.usefixtures("uncompiled")

REPLAY_FILE = checkpoint_file("replay").with_name("last_replay_buffer.hdf5")


def recorded_steps(spec, answers, action_scale):
    """As tests/fixtures/torch_runs/make.py gives them to the original."""
    steps = Steps.zeros(spec, len(answers["action"]))
    for number, column in enumerate(steps.obs):
        column[:] = answers[f"obs_{number}"]
    steps.continuous[:], steps.discrete[:] = answers["action"] / action_scale, 1
    steps.acted[:], steps.done[0] = True, True
    return steps


@pytest.mark.parametrize(
    ("run", "key"), [("signals", "curiosity"), ("signals", "rnd"), ("signals", "gail"), ("replay", "gail")]
)
def test_a_signal_pays_what_it_paid_in_the_original(run, key):
    checkpoint, answers = open_checkpoint(checkpoint_file(run)), np.load(FOLDER / run / "answers.npz")
    steps = recorded_steps(checkpoint.architecture.spec, answers, 3 if key == "curiosity" else 1)
    [settings] = load_options(FOLDER / run / "config.yaml").behaviors.values()
    [(kind, settings)] = [each for each in settings.reward_signals.items() if each[0].value == key]
    with closing(TFPolicy(checkpoint.architecture, 0, demonstrations=SimpleNamespace(load=lambda _: steps))) as policy:
        session = policy.session
        with session.building():
            signal = create_reward_signal(kind, policy, settings, TFOptimizer.create_optimizer_op)
        assert {name for name, each in session.variables.items() if each.trainable} <= set(checkpoint.variables)
        session.write({name: value for name, value in checkpoint.variables.items() if name in session.variables})
        np.testing.assert_allclose(signal.evaluate(steps, np.arange(4)), answers[key], rtol=1e-4, atol=1e-6)

        if key == "curiosity":
            error = np.square(answers["guessed_action"] / 3 - steps.continuous).sum(axis=1)
            error -= np.log(answers["guessed_choices"][:, [1, 5]]).sum(axis=1)
            loss = signal.update(steps, np.arange(4)[None])["Losses/Curiosity Inverse Loss"]
            assert loss == pytest.approx(error.mean(), rel=1e-4)


def test_a_signal_whose_weights_are_gone_is_built_as_the_config_says():
    checkpoint = open_checkpoint(checkpoint_file("signals"))
    without_rnd = {name: value for name, value in checkpoint.variables.items() if not name.startswith("rnd/")}
    fitted = fit_architecture(attrs.evolve(checkpoint, variables=without_rnd), checkpoint.architecture, "ppo", True)
    assert set(fitted.signals) == {"curiosity", "gail"}


def test_the_replay_buffer_holds_the_memory_that_the_policy_had():
    checkpoint = open_checkpoint(checkpoint_file("replay"))
    spec = checkpoint.architecture.spec
    with h5py.File(REPLAY_FILE) as file:
        steps, critic_memory = concatenate(list(read_original(file, spec, Experience.zeros(spec, 0, 16, 48), 999)))
        stored = {name: file[name][:][file["masks"][:] > 0] for name in ("obs:1", "memory", "critic_memory")}
    acted = steps.acted
    assert (acted.sum(), steps.done.sum()) == (160, 16)
    np.testing.assert_array_equal(steps.obs[1][acted][..., 0], stored["obs:1"][:, 0])
    np.testing.assert_array_equal(steps.memory[acted], np.roll(stored["memory"], 8, axis=1))
    np.testing.assert_array_equal(critic_memory[acted, :16], np.roll(stored["critic_memory"], 8, axis=1))
    assert not steps.memory[steps.segments()[0]].any() and steps.memory[1].any()


def test_a_resume_trains_the_signals_on_and_saves_their_plans(play, tmp_path, monkeypatch, capsys):
    folder = copy_run("signals", tmp_path / "results")
    monkeypatch.chdir(tmp_path)
    record("expert.demo", "--game", "hybrid", steps=50)
    config, start = yaml.safe_load((FOLDER / "signals" / "config.yaml").read_text()), open_checkpoint(folder)
    changes = {"max_steps": start.step + 400, "reward_signals": {"gail": {"network_settings": {"hidden_units": 6}}}}
    play("hybrid", "--package 3.0.0", config=config, changes=changes, run_id="old", resume=True)
    console = "".join(capsys.readouterr())
    assert "All networks were loaded" in console
    assert "gail keeps the network that it was trained with (hidden_units 4" in console

    saved = open_checkpoint(folder)
    assert saved.step > start.step and saved.architecture.signals == start.architecture.signals
    name = "GAIL_model/gail_d_hidden_1/kernel"
    assert 0 < np.abs(saved.variables[name] - start.variables[name]).max() < 0.02
    np.testing.assert_array_equal(saved.variables["gail/running_mean"], start.variables["gail/running_mean"])
