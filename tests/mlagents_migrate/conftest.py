import json
import textwrap

import pytest

from mlagents_migrate.cli import main


class Folder:
    """A project to fill, migrate and read back."""

    def __init__(self, path, capture):
        self.path = path
        self._capture = capture

    def add(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())
        return path

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def snapshot(self):
        return {path: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def run(self, *flags, path=""):
        status = main([str(self.path / path), *map(str, flags)])
        return status, self._capture.readouterr().out

    def preview(self, *flags, path=""):
        return json.loads(self.run("--json", *flags, path=path)[1])

    def migrate(self, *flags, path=""):
        """Writes, checks that a second run changes nothing, and returns the first one's report."""
        report = self.preview("--write", *flags, path=path)
        assert self.preview(*flags, path=path)["changes"] == []
        return report


@pytest.fixture
def project(tmp_path, capsysbinary):
    return Folder(tmp_path, capsysbinary)
