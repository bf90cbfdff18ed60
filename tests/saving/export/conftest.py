from functools import cache

import pytest

from tests.sample_policies import sample_policy
from tf_trainers.saving.export import export_model


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Exports a sample policy for a package, once, and gives the files by suffix."""

    @cache
    def export(name, package):
        policy, stem = sample_policy(name), tmp_path_factory.mktemp("model") / name
        paths = export_model(policy.architecture, policy.get_weights(), package, stem, None)
        return {path.suffix: path for path in paths}

    return export
