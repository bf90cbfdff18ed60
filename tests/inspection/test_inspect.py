import json
import subprocess
import sys

import numpy as np
import pytest

from tests.old_models import old_camera_model
from tests.old_runs import behavior_folder, copy_run
from tf_trainers import sandbox
from tf_trainers.cli.main import main
from tf_trainers.errors import UserError
from tf_trainers.exporting import export
from tf_trainers.inspection import inspect
from tf_trainers.inspection.facts import as_text
from tf_trainers.stats import events, tags


def test_an_old_run_with_its_curve_from_summaries(tmp_path, capsys):
    folder = copy_run("0.10-continuous-lstm", tmp_path)
    history = events.EventFile(tmp_path / "summaries/old_Balance")
    for step, reward in (0, 0), (30, float("nan")), (20_000, 9), (59_000, 3):
        history.write(step, [events.scalar(tags.REWARD, reward)])
    main(["inspect", str(folder.parent), "--json"])
    facts = json.loads(capsys.readouterr().out)["behaviors"]["Balance"]
    assert (facts["era"], facts["trainer"], facts["continuous_actions"]) == ("ML-Agents 0.9 to 0.14", "ppo", 2)
    assert facts["observations"] == {"0": [8]}
    assert f"model-{facts['step']}." in facts["checkpoint"]
    assert facts["reward_curve"] == [[0, 0], [20_000, 9], [59_000, 3]]

    rows = [line.partition("|")[2] for line in as_text(facts).splitlines() if "|" in line]
    assert {(row, line.index("*")) for row, line in enumerate(rows) if line} == {(9, 0), (0, 20), (6, 59)}
    assert "last 3; best 9 at step 20,000" in as_text(facts)


def test_a_checkpoint_is_found_by_its_prefix_or_any_file():
    [index] = behavior_folder("0.23-sac").glob("*.index")
    for path in index, index.with_suffix(""):
        assert {"kind": "checkpoint", "trainer": "sac", "step_counts": "agent steps"}.items() <= inspect(path).items()


def test_a_model_and_a_config_need_no_tensorflow(tmp_path):
    paths = [str(old_camera_model(tmp_path / "old.onnx")), str(sandbox.config_path("balance-sac"))]
    code = f"""
import sys
from tf_trainers.cli.main import main
for path in {paths}: main(["inspect", path])
sys.exit("tensorflow" in sys.modules)"""
    text = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    for expected in "visual_observation_0: [2, 3, 3]", "1.7 to 2.3      works", "3.0 to 4.0      FAILS", "trainer: sac":
        assert expected in text


@pytest.mark.parametrize(
    ("content", "kind", "expected"),
    [
        ("default: {trainer: ppo, max_steps: 5.0e4}\nMy_Brain: {batch_size: 7}", "config", "My_Brain:"),
        ("default: {trainer: ppo, max_steps: 5.0e4}", "config", "max steps: 50,000"),
        ("{measure: reward, thresholds: [1], parameters: {wall_height: [2, 4]}}", "curriculum", "wall_height: 2, 4"),
        ("resampling-interval: 5\nmass: {sampler-type: uniform, min_value: 1, max_value: 3}", "sampler", "mass: Uni"),
    ],
)
def test_old_configs(content, kind, expected, tmp_path):
    (tmp_path / "old.YML").write_text(content)
    facts = inspect(tmp_path / "old.YML")
    assert facts["kind"] == kind
    assert expected in as_text(facts)


@pytest.mark.parametrize("suffix", [".onnx", ".nn", ".demo", ".yaml", ".json", ".pb", ".bytes", ".txt"])
@pytest.mark.parametrize("content", [b"", b"\x10\0\0\0\0\0\0\0\xff\xff\xff\x7f text"])
def test_a_foreign_file_is_named(suffix, content, tmp_path):
    (tmp_path / f"foreign{suffix}").write_bytes(content)
    with pytest.raises(UserError, match=f"foreign{suffix}"):
        inspect(tmp_path / f"foreign{suffix}")


@pytest.mark.parametrize("suffix", [".onnx", ".nn"])
def test_a_model_with_random_damage_is_described_or_named(suffix, tmp_path):
    [path] = export(behavior_folder("0.23-sac"), (1, 0, 8), tmp_path / f"model{suffix}")
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    path.write_bytes(whole[:-9].tobytes())
    with pytest.raises(UserError, match=path.name):
        inspect(path)
    for _ in range(150):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=3)] = rng.integers(256, size=3)
        path.write_bytes(damaged.tobytes())
        try:
            assert "unity packages" in as_text(inspect(path))
        except UserError as error:
            assert path.name in str(error)


def test_real_models_and_demonstrations(corpus):
    def working(pattern):
        [path] = corpus.glob(f"runs/{pattern}")
        verdicts = [each for each in inspect(path)["unity_packages"] if each["works"]]
        return verdicts[0]["first"], verdicts[-1]["last"]

    assert working("tf-0.13-vehicle-lstm/*/*/*.nn") == ("0.7", "1.9")
    assert working("tf-0.16-airhockey/*/*/*.nn") == ("0.7", "2.3")
    assert working("torch-0.23-chess/*/*/*.onnx") == ("0.15", "4.0")
    assert working("torch-0.30-fpsbot-visual/*/*/*.onnx") == ("2.0", "4.0")
    [demo] = inspect(corpus / "demos/0.13-vehicle-unclosed")["demonstrations"].values()
    assert "0.12 or later" in demo["era"]
    assert 7000 < demo["steps"] < 7434


@pytest.mark.parametrize(
    "config",
    [
        {"behaviors": {"B": {}}, "env_settings": {"num_envs": 4}},
        {"behaviors": {"B": {}}, "env_settings": {"unity_package": "0.30.0"}},
        {"trainer_config": {"B": {"trainer": "ppo"}}, "num_envs": 4},
    ],
)
def test_a_config_is_described_whatever_it_says_of_the_game(tmp_path, config):
    (path := tmp_path / "config.yaml").write_text(json.dumps(config))
    assert inspect(path)["behaviors"]["B"]["trainer"] == "ppo"


def test_a_config_of_no_layers_shows_the_one_that_is_built(tmp_path):
    (path := tmp_path / "config.yaml").write_text("behaviors: {B: {network_settings: {num_layers: 0}}}")
    assert inspect(path)["behaviors"]["B"]["hidden_layers"] == [128]
