"""Real configs from public projects."""

import json
from functools import reduce

import pytest
import yaml

from tf_trainers.errors import ConfigError
from tf_trainers.settings import RunOptions, load_options

REFUSED = {"pacman-conflict": "line 47: a git conflict marker", "plugin-trainer": "trainer_type.*dreamerv3"}

# By folder: the game's protocol, a brain, and its values with 10 agents and continuous actions.
FLAT = {
    "unity-0.4": ("API-4", "HallwayBrain", {"max_steps": 5e6, "network_settings.memory.memory_size": 128}),
    "seabattle-0.4": ("API-4", "TennisBrain", {"max_steps": 5e6, "network_settings.normalize": True}),
    "unity-0.6-offline-bc": (
        "API-6",
        "HallwayLearning",
        {"behavioral_cloning.samples_per_update": 320, "network_settings.memory.sequence_length": 32},
    ),
    "snake-0.7": ("API-7", "PyramidsLearning", {"reward_signals.curiosity.network_settings.hidden_units": 256}),
    "tower-0.8": ("API-8", "LearningBrain", {"max_steps": 5e9, "reward_signals.curiosity.gamma": 0.999}),
    "unity-0.9-gail": ("API-9", "PyramidsLearning", {"behavioral_cloning.steps": 1e5, "summary_freq": 20000}),
    "archer-0.9": (
        "API-9",
        "ArcherLearning",
        {"behavioral_cloning.strength": 0.6, "reward_signals.gail.strength": 0.1},
    ),
    "hunters-0.10-sac": ("API-10", "HunterBrain", {"hyperparameters.steps_per_update": 20, "max_steps": 2e6}),
    "unity-0.12-sac": ("API-12", "Hallway", {"network_settings.memory.memory_size": 64, "trainer_type": "sac"}),
    "vehicle-0.13": ("API-13", "Car", {"max_steps": 5e8, "hyperparameters.batch_size": 64}),
    "searcher-0.14": ("API-14", "QueryAgent", {"max_steps": 5e5, "hyperparameters.batch_size": 512}),
    "pong-0.15": ("0.15.0", "offensive_bumper_learning", {"max_steps": 2e6, "checkpoint_interval": 5e5}),
    "shooter-no-default": ("0.15.0", "MazeShooter", {"max_steps": 5e5, "network_settings.memory": None}),
    "unity-0.16": ("1.0.0", "Tennis", {"self_play.swap_steps": 50000, "hyperparameters.beta_schedule": "linear"}),
    "airhockey-0.16": ("1.0.0", "Hallway", {"max_steps": 1e7, "network_settings.memory.memory_size": 128}),
    "racing-mixed-forms": (
        "1.0.0",
        "RacingCarLearning",
        {"hyperparameters.batch_size": 1024, "behavioral_cloning": None, "reward_signals.gail.strength": 0.4},
    ),
}
CURRICULA = [
    "unity-0.4-curriculum",
    "tower-curriculum",
    "unity-0.9-curricula",
    "hunters-0.10-curricula",
    "pong-0.15-curriculum",
    "unity-0.16-curriculum",
]
SAMPLERS = ["unity-0.9-sampler", "koala-sampler", "unity-0.16-sampler"]
EARLY_NESTED = ["unity-0.17dev-curriculum", "unity-0.17-curriculum", "unity-0.17-randomize"]

# In the other files, what does not come out as it was written.
NOT_AS_WRITTEN = {
    "balljump-misplaced-key": {"num_epoch"},
    "butterfly-0.21-written": {"framework"},
    "pacman-bc": {"use_recurrent"},
    "thesis-rnd": {"conditioning_type"},
    "unity-0.21-rnd": {"framework"},
    "walker-0.22-written": {"framework", "initialize_from"},
}


@pytest.fixture
def only_entry(corpus):
    def only_entry(folder):
        (entry,) = (corpus / "configs" / folder).iterdir()
        return entry

    return only_entry


def _differences(written, loaded, key=None):
    if (
        isinstance(loaded, dict)
        and "curriculum" in loaded
        and not (isinstance(written, dict) and "curriculum" in written)
    ):
        loaded = loaded["curriculum"][0]["value"]
    if isinstance(loaded, dict) and "sampler_type" in loaded and not isinstance(written, dict):
        loaded = loaded["sampler_parameters"]["value"]
    if isinstance(written, dict):
        return {found for name, value in written.items() for found in _differences(value, loaded.get(name), name)}
    if isinstance(written, list):
        return {found for pair in zip(written, loaded, strict=True) for found in _differences(*pair, key)}
    if isinstance(written, str):
        written = float(written) if isinstance(loaded, int | float) else written.replace("\\", "/")
    return set() if written in (None, loaded) else {key}


def test_every_value_in_a_nested_file_arrives_or_is_named_in_a_warning(corpus, only_entry, caplog):
    others = {*REFUSED, *FLAT, *CURRICULA, *SAMPLERS, *EARLY_NESTED}
    folders = [folder.name for folder in (corpus / "configs").iterdir() if folder.name not in others]
    assert len(folders) > 20
    for folder in folders:
        caplog.clear()
        options = load_options(only_entry(folder))
        assert all(key in caplog.text for key in NOT_AS_WRITTEN.get(folder, set()) - {"framework"}), folder
        written = yaml.safe_load(only_entry(folder).read_bytes())
        assert _differences(written, options.as_dict()) == NOT_AS_WRITTEN.get(folder, set()), folder
        assert RunOptions.from_dict(yaml.safe_load(yaml.safe_dump(options.as_dict()))) == options, folder


@pytest.mark.parametrize("folder", REFUSED)
def test_what_cannot_run_is_refused_with_its_cause(only_entry, folder):
    with pytest.raises(ConfigError, match=REFUSED[folder]):
        load_options(only_entry(folder))


@pytest.mark.parametrize("folder", FLAT)
def test_flat_files(only_entry, connect, folder):
    protocol, brain, expected = FLAT[folder]
    options = load_options(only_entry(folder))
    settings = connect(options, brain, protocol, agents=10).as_dict()
    assert {path: reduce(dict.get, path.split("."), settings) for path in expected} == expected
    for name, section in options.flat_config.items():
        if section.get("trainer") == "imitation":
            with pytest.raises(ConfigError, match="Demonstration Recorder"):
                connect(options, name, protocol)
        else:
            assert connect(options, name, protocol).max_steps > 0


def _assert_lessons(options, curricula):
    expected = {
        name: (values, [(brain, old["measure"], limit, old["min_lesson_length"]) for limit in old["thresholds"]])
        for brain, old in curricula.items()
        for name, values in old["parameters"].items()
    }
    found = {}
    for name, parameter in options.environment_parameters.items():
        criteria = [lesson.completion_criteria for lesson in parameter.curriculum[:-1]]
        limits = [(c.behavior, c.measure, c.threshold, c.min_lesson_length) for c in criteria]
        found[name] = [lesson.value.value for lesson in parameter.curriculum], limits
    assert found == expected


def _assert_samplers(options, samplers):
    assert options.env_settings.resampling_interval == samplers.pop("resampling-interval")
    assert list(options.environment_parameters) == list(samplers)
    for name, old in samplers.items():
        (lesson,) = options.environment_parameters[name].curriculum
        assert lesson.value.sampler_type == old.pop("sampler-type").replace("_", "")
        assert {key: getattr(lesson.value, key) for key in old} == old


@pytest.mark.parametrize("folder", CURRICULA)
def test_curricula(only_entry, folder):
    path = only_entry(folder)
    if path.is_dir():
        curricula = {file.stem: json.loads(file.read_bytes()) for file in sorted(path.iterdir())}
    else:
        curricula = {"": json.loads(path.read_bytes())} if path.suffix == ".json" else yaml.safe_load(path.read_bytes())
    _assert_lessons(load_options(None, {"curriculum_path": path}), curricula)


@pytest.mark.parametrize("folder", SAMPLERS)
def test_samplers(only_entry, folder):
    path = only_entry(folder)
    _assert_samplers(load_options(None, {"sampler_path": path}), yaml.safe_load(path.read_bytes()))


def test_the_forms_of_0_17(only_entry):
    snapshot, released, randomized = (load_options(only_entry(folder)) for folder in EARLY_NESTED)
    written = [yaml.safe_load(only_entry(folder).read_bytes()) for folder in EARLY_NESTED]
    _assert_lessons(snapshot, {name: section["curriculum"] for name, section in written[0]["behaviors"].items()})
    _assert_lessons(released, written[1]["curriculum"])
    _assert_samplers(randomized, written[2]["parameter_randomization"])
    for options in snapshot, released:
        big = options.behaviors["BigWallJump"]
        assert (big.max_steps, big.hyperparameters.batch_size, big.network_settings.hidden_units) == (2e7, 128, 256)
    assert randomized.behaviors["3DBall"].hyperparameters.buffer_size == 12000
