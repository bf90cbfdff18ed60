from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """Real configs, demonstrations and runs from public projects. They are not ours to ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "corpus"
    if not folder.is_dir():
        pytest.skip("the corpus is not beside this checkout")
    return folder
