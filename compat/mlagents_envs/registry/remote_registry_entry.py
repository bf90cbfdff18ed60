import hashlib
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from mlagents_envs.environment import UnityEnvironment
from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.registry.base_registry_entry import BaseRegistryEntry

_PATTERNS = {"linux": "*.x86_64", "darwin": "*.app", "win32": "*.exe"}


class RemoteRegistryEntry(BaseRegistryEntry):
    """A game that is a zip file on the web."""

    def __init__(
        self,
        identifier: str,
        expected_reward: float | None,
        description: str | None,
        linux_url: str | None,
        darwin_url: str | None,
        win_url: str | None,
        additional_args: Sequence[str] | None = None,
        tmp_dir: str | None = None,
    ) -> None:
        super().__init__(identifier, expected_reward, description)
        self._url = {"linux": linux_url, "darwin": darwin_url, "win32": win_url}.get(sys.platform)
        self._arguments, self._cache = list(additional_args or ()), tmp_dir

    def make(self, **kwargs: Any) -> UnityEnvironment:
        if not self._url:
            raise FileNotFoundError(f"The game {self.identifier} has no build for this system.")
        # By default not the shared temporary folder, where another user could plant a program.
        cache = Path(self._cache) if self._cache else Path.home() / ".cache" / "tf-trainers" / "games"
        folder = cache / hashlib.sha256(self._url.encode()).hexdigest()[:16]
        if not folder.exists():
            _download(self._url, folder)
        builds = [
            path
            for path in sorted(folder.rglob(_PATTERNS[sys.platform]))
            if "__MACOSX" not in path.parts and not path.name.startswith("UnityCrashHandler")
        ]
        if not builds:
            raise UnityEnvironmentException(f"{self._url} holds no build for this system.")
        arguments = [*(kwargs.get("additional_args") or ()), *self._arguments]
        kwargs.update(file_name=builds[0], additional_args=arguments)
        return UnityEnvironment(**kwargs)


def _download(url: str, folder: Path) -> None:
    """`folder` appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside, tempfile.TemporaryFile() as archive:
        unpacked = Path(aside, "game")
        try:
            with urlopen(url, timeout=60) as response:
                shutil.copyfileobj(response, archive)
            zipfile.ZipFile(archive).extractall(unpacked)
        except (OSError, zipfile.BadZipFile) as error:
            raise UnityEnvironmentException(f"Cannot download {url}: {error}") from error
        for path in unpacked.rglob("*"):  # Unzipping drops the permission to execute.
            path.chmod(0o755)
        try:
            unpacked.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process got there first.
                raise
