import pytest

from tf_trainers.settings.loading import build_options


@pytest.fixture
def options(tmp_path):
    def make(flat=False, **flags):
        config = {"default": {"trainer": "ppo"}} if flat else {"behaviors": {}}
        settings = {"run_id": "R", "results_dir": str(tmp_path / "results"), **flags}
        return build_options(config, {"checkpoint_settings": settings})

    return make
