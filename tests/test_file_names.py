from pathlib import PureWindowsPath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_trainers.file_names import file_name


@pytest.mark.parametrize("name", ["3DBall", "My Behavior", "Bot#2", "Agent.v2", "Jäger", "歩行", "100%", "Console"])
def test_ordinary_names_stay(name):
    assert file_name(name) == name


def test_unfit_names_become_distinct_plain_ones():
    names = ["", ".", "..", "../x", "/x", "a/b", "a\\b", "a:b", "C:x", "x.", "x ", "a\n", "NUL", "com1.txt", "\ud800"]
    names += ["run_logs", "RUN_LOGS", "configuration.yaml", "B.onnx", "x" * 999, "x" * 998, "歩" * 99, file_name("a/b")]
    made = [file_name(name) for name in names]
    assert len({name.casefold() for name in made}) == len(names)
    for name, result in zip(names, made, strict=True):
        assert result != name
        assert result.replace("~", "").replace("_", "").isalnum()
        assert len(result.encode()) <= 150


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(st.text("ab./\\: ?\0é", max_size=6))
def test_any_name_is_one_path_component(name):
    result = file_name(name)
    assert PureWindowsPath("run", result).parts == ("run", result)
    assert result.strip(". ") == result
