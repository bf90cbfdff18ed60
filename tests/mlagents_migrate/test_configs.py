import contextlib
import shutil

import pytest

from tf_trainers.errors import ConfigError
from tf_trainers.settings import TrainerSettings, flat, load_options
from tf_trainers.settings.structure import structure

FLAT = """
    # Tuned on the laptop.
    default:
        trainer: ppo
        learning_rate: 3.0e-4  # do not raise
        # About an hour.
        max_steps: 5.0e4
        use_recurrent: false
        memory_size: 256  # unused so far
        reward_signals:
            extrinsic: {strength: 1.0, gamma: 0.99}

    # The one that matters.
    Ball:
        batch_size: 64 # small
        gamma: 0.5
    # The end.
    """
CURRICULUM = '{"measure": "progress", "thresholds": [0.5], "min_lesson_length": 9, "parameters": {"wall": [1, 4]}}'
SAMPLER = "resampling-interval: 500\nmass:  # kg\n  sampler-type: uniform\n  min_value: 1\n  max_value: 2\n"


def test_steps_are_rescaled_and_every_comment_is_kept(project):
    path = project.add("config.yaml", FLAT)
    project.migrate("--from", "0.12", "--agents", 12)
    ball = load_options(path).behaviors["Ball"]
    assert (ball.max_steps, ball.checkpoint_interval, ball.hyperparameters.batch_size) == (600_000, 600_000, 64)
    text = project.read("config.yaml")
    assert text.startswith("# Tuned on the laptop.\ndefault_settings:\n")
    for kept in (
        "learning_rate: 3.0e-4  # do not raise\n",
        "  # About an hour.\n  max_steps: 600000\n",
        "  # The one that matters.\n  Ball:\n",
        "batch_size: 64  # small\n",
        "# no effect: gamma: 0.5\n",
        "# unused so far\n",
        "# The end.\n",
    ):
        assert text.count(kept) == 1


@pytest.mark.parametrize(
    ("flags", "asked"),
    [((), {"--from", "--agents"}), (("--agents", 4), {"--from"}), (("--from", "0.13"), {"--agents"})],
)
def test_it_asks_for_what_would_change_the_numbers(project, flags, asked):
    project.add("config.yaml", FLAT)
    report = project.preview(*flags)
    assert report["changes"] == []
    assert {word for word in report["skipped"][0]["reason"].split() if word.startswith("--")} == asked


@pytest.mark.parametrize(
    ("name", "content", "max_steps"),
    [
        ("train.sh", "mlagents-learn config.yaml --slow --train", 200_000),
        ("Assets/ML-Agents/Scripts/Academy.cs", 'const string k_ApiVersion = "API-14";', 50_000),
        ("Packages/manifest.json", '{"dependencies": {"com.unity.ml-agents": "0.15.1-preview"}}', 50_000),
        ("curricula/ball/Ball.json", CURRICULUM, 200_000),
    ],
)
def test_the_version_is_told_from_other_files(project, name, content, max_steps):
    path = project.add("config.yaml", FLAT)
    project.add(name, content)
    project.migrate("--agents", 4)
    assert load_options(path).behaviors["Ball"].max_steps == max_steps


def test_the_curriculum_and_sampler_that_a_script_names_are_folded_in(project):
    path = project.add("config/a.yaml", FLAT)
    side_files = {
        "curriculum_path": project.add("config/curricula/ball/Ball.json", CURRICULUM).parent,
        "sampler_path": project.add("config/mass.yaml", SAMPLER),
    }
    project.add("config/curricula/other/Ball.json", CURRICULUM.replace("wall", "roof"))
    project.add(
        "run.bat", "mlagents-learn config\\a.yaml --curriculum=config\\curricula\\ball --sampler config/mass.yaml"
    )
    old = load_options(path, side_files)
    report = project.migrate("--agents", 2)
    new = load_options(path)
    assert set(new.environment_parameters) == {"wall", "mass"}
    assert (new.environment_parameters, new.env_settings) == (old.environment_parameters, old.env_settings)
    assert "mass:  # kg" in project.read("config/a.yaml")
    assert [note["file"] for note in report["notes"] if "not folded" in note["reason"]] == ["config/curricula/other"]


def test_a_curriculum_can_be_folded_in_later(project):
    path = project.add("a.yaml", "behaviors:\n  Ball:\n    max_steps: 5e5\n")
    project.migrate("--curriculum", project.add("ball/Ball.json", CURRICULUM).parent, path="a.yaml")
    assert len(load_options(path).environment_parameters["wall"].curriculum) == 2


def test_a_behavior_gains_nothing_from_defaults_that_it_replaced(project):
    path = project.add(
        "a.yaml",
        """
        default:
          trainer: ppo
          use_recurrent: true
          reward_signals: {extrinsic: {gamma: 0.9}, curiosity: {gamma: 0.9}}
        Plain:
          use_recurrent: false
          reward_signals: {extrinsic: {gamma: 0.8}}
        """,
    )
    project.migrate("--from", "0.16")
    plain = load_options(path).behaviors["Plain"]
    assert (list(plain.reward_signals), plain.network_settings.memory) == (["extrinsic"], None)


@pytest.mark.parametrize(("space_type", "memory_size"), [(0, 256), (1, 128)])
def test_a_scene_tells_whether_two_networks_shared_the_memory(project, space_type, memory_size):
    path = project.add("a.yaml", "Ball:\n  trainer: ppo\n  use_recurrent: true\n  memory_size: 256\n")
    fields = f"  m_Script: {{fileID: 1, guid: bp}}\n    vectorActionSpaceType: {space_type}\n  m_BehaviorName: Ball\n"
    project.add("a.prefab", f"%YAML 1.1\n--- !u!114 &1\n{fields}")
    assert project.migrate("--from", "0.12", "--agents", 1)["notes"] == []
    assert load_options(path).behaviors["Ball"].network_settings.memory.memory_size == memory_size


def test_other_yaml_is_left_alone(project):
    project.add("lightning.yaml", "model:\n  trainer: fast\n  batch_size: 3\n")
    project.add("chart.yaml", "{{ not: yaml")
    report = project.preview()
    assert report["changes"] == report["skipped"] == report["notes"] == []


def test_real_configs_resolve_to_the_same_settings(project, corpus):
    shutil.copytree(corpus / "configs", project.path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    originals = {}
    for path in project.path.rglob("*.y*ml"):
        with contextlib.suppress(ConfigError):
            originals[path] = load_options(path)
    report = project.preview("--write", "--from", "0.12", "--agents", 6, "--actions", "continuous")
    assert not {project.path / skipped["file"] for skipped in report["skipped"]} & originals.keys()
    assert len(report["changes"]) > 15

    for path, old in originals.items():
        new = load_options(path)
        if not old.is_flat:
            assert new == old, path
            continue
        assert not new.is_flat
        for name in old.flat_config:
            section = flat.section_for(old.flat_config, name)
            migrated = new.default_settings if name == "default" else new.behaviors.get(name)
            if migrated is not None or (name != "default" and flat.trainer_of(section) != "imitation"):
                expected = structure(flat.convert_section(section, (0, 12, 0), 6, 1, True), TrainerSettings)
                assert migrated == expected, (path, name)


@pytest.mark.parametrize("counts", [["--num-envs $N"], ["--num-envs 2", "--num-envs 4"], ["--num-envs 2", ""]])
def test_an_unclear_number_of_games_is_asked_for_where_it_counts(project, counts):
    path = project.add("config.yaml", FLAT)
    project.add("train.sh", "".join(f"mlagents-learn config.yaml --train {count}\n" for count in counts))
    assert project.preview("--from", "0.9", "--agents", 2)["skipped"] == []
    report = project.preview("--from", "0.8", "--agents", 2)
    assert report["changes"] == []
    assert "pass --num-envs" in report["skipped"][0]["reason"]
    project.migrate("--from", "0.8", "--agents", 2, "--num-envs", 3)
    assert load_options(path).behaviors["Ball"].max_steps == 300_000


@pytest.mark.parametrize(("counts", "max_steps"), [(["--num-envs=4"], 400_000), (["--num-envs 1", ""], 100_000)])
def test_the_number_of_games_is_read_from_scripts(project, counts, max_steps):
    path = project.add("config.yaml", FLAT)
    project.add("train.sh", "".join(f"mlagents-learn config.yaml --train {count}\n" for count in counts))
    project.migrate("--from", "0.8", "--agents", 2)
    assert load_options(path).behaviors["Ball"].max_steps == max_steps
