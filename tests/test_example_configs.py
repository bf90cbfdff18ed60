from pathlib import Path

import pytest
import yaml

from tf_trainers.settings import load_options

EXAMPLES = sorted((Path(__file__).parents[1] / "config").glob("*.yaml"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_loads_as_it_is_written_and_without_a_warning(path, caplog):
    ((name, written),) = yaml.safe_load(path.read_bytes())["behaviors"].items()
    loaded = load_options(path).behaviors[name]
    assert (loaded.trainer_type, loaded.max_steps) == (written["trainer_type"], written["max_steps"])
    assert caplog.messages == []
