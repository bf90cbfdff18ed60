import pytest

from tf_trainers.settings import CheckpointSettings, RunOptions
from tf_trainers.settings.options import FlatConfig


@pytest.fixture
def options(tmp_path):
    def make(flat=False, **flags):
        settings = CheckpointSettings(run_id="R", results_dir=str(tmp_path / "results"), **flags)
        return RunOptions(checkpoint_settings=settings, flat_config=FlatConfig() if flat else None)

    return make
