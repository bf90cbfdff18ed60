"""Files as people save and type them."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tf_trainers.errors import ConfigError
from tf_trainers.settings import load_options
from tf_trainers.settings.reading import MAX_BYTES, read_config

CLEAN = """\
behaviors:
  Bälle:
    trainer_type: ppo
    summary_freq: 500000
    threaded: false
    hyperparameters:
      batch_size: 64
      learning_rate: 0.0001
    behavioral_cloning:
      demo_path: My Demos/é.demo
"""


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        *(CLEAN.replace("500000", number) for number in ("5e5", "5.0E+5", "500_000", "'500000'", "500000.0")),
        *(CLEAN.replace("false", no) for no in ("'false'", "FALSE", "no", "Off", "0")),
        CLEAN.replace("64", "064"),
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("ppo", "PPO"),
        CLEAN.replace("Demos/", "Demos\\"),
        CLEAN + "    network_settings:\n    reward_signals:\n    self_play:\nenv_settings:\ndefault_settings:\n",
        "base: &base\n  summary_freq: 1\n  threaded: false\n" + CLEAN.replace("threaded: false", "<<: *base"),
    ],
)
def test_gives_the_same_settings_as_a_clean_file(load, saved, caplog):
    assert load(saved) == load(CLEAN)
    assert not caplog.text


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("", "is empty"),
        ("# nothing\n", "is empty"),
        ("behaviors", "key: value"),
        (CLEAN.replace("    threaded", "\tthreaded"), "line 5: a tab"),
        (CLEAN.replace("0.0001", "0,0001"), "line 8: behaviors.Bälle.hyperparameters.learning_rate: .*comma"),
        (CLEAN + "    reward_signals: {extrinsic: {gamma: 0,99}}", "line 11.*without a comma"),
        (CLEAN.replace("0.0001", ".nan"), "line 8.*finite"),
        (CLEAN.replace("500000", ""), "line 4.*found nothing"),
        (CLEAN.replace("false", "flase"), "line 5.*true or false"),
        (CLEAN.replace("My Demos/é.demo", '"C:\\Users\\x.demo"'), "line 10: a backslash"),
        (CLEAN.replace("    threaded", "   threaded"), "line 5: not valid YAML"),
        (CLEAN + "<<<<<<< HEAD\ndebug: true\n=======\n>>>>>>> other\n", "line 11: a git conflict marker"),
        (CLEAN.replace("    threaded", "  \xa0\xa0threaded"), "line 5: a no-break space"),
        (CLEAN.replace(": ppo", ":\xa0ppo"), "line 3: a no-break space"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        pytest.param(b"#" * (MAX_BYTES + 1), "over the limit", id="large"),
        pytest.param("a: " + "[" * 200, "past the limit", id="deep"),
        ("a: &a [*a]", "past the limit"),
        ("a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)), "past the limit"),
    ],
)
def test_refuses_with_the_place_and_the_cause(load, saved, message):
    with pytest.raises(ConfigError, match=rf"config\.yaml.*{message}"):
        load(saved)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"Cannot read .*absent\.yaml"):
        load_options(tmp_path / "absent.yaml")


def test_the_later_of_two_keys_wins_and_both_lines_are_named(load, caplog):
    assert load(CLEAN + "    summary_freq: 7\n    threaded: false\n").behaviors["Bälle"].summary_freq == 7
    (warning,) = caplog.messages
    assert "line 11: summary_freq is given twice" in warning and "line 4" in warning


@pytest.mark.parametrize(("typed", "value"), [("500.000", 500), ("64.5", 64)])
def test_a_count_with_a_point_is_read_as_the_original_did_with_a_warning(load, caplog, typed, value):
    assert load(CLEAN.replace("500000", typed)).behaviors["Bälle"].summary_freq == value
    assert f"line 4: summary_freq is {typed}, which is read as {value}" in caplog.text


def test_names_and_versions_stay_as_written(load):
    options = load("behaviors: {On: {}, 007: {}, 3: {}}\nenv_settings: {unity_package: 1.10}")
    assert list(options.behaviors) == ["On", "007", "3"]
    assert options.env_settings.unity_package == "1.10"


def test_python_tags_are_mere_data(write):
    text = "a: !!python/tuple [1, 2]\nb: !!python/object/apply:os.getcwd []"
    assert read_config(write(text)) == {"a": [1, 2], "b": []}


def test_json_may_have_tabs_and_a_bom(write):
    assert read_config(write('{\r\n\t"a": [1e-4]\r\n}'.encode("utf-8-sig"), "a.JSON")) == {"a": [0.0001]}
    with pytest.raises(ConfigError, match=r"a\.json, line 2: not valid JSON"):
        read_config(write('{"a":\n[1,]}', "a.json"))


@settings(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.integers(0, len(CLEAN)), st.integers(0, 9), st.text(":-[]{},&*!?|>'\"\n\t #<0.a", max_size=4))
def test_damaged_text_loads_or_is_refused_by_name(load, start, length, junk):
    with contextlib.suppress(ConfigError):
        assert load(CLEAN[:start] + junk + CLEAN[start + length :]).as_dict()
