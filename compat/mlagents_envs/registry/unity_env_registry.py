from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.request import urlopen

import yaml

from mlagents_envs.exception import UnityEnvironmentException
from mlagents_envs.registry.base_registry_entry import BaseRegistryEntry
from mlagents_envs.registry.remote_registry_entry import RemoteRegistryEntry


class UnityEnvRegistry(Mapping[str, BaseRegistryEntry]):
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._registered: dict[str, BaseRegistryEntry] = {}
        self._unread: list[str] = []

    def register(self, new_entry: BaseRegistryEntry) -> None:
        self._registered[new_entry.identifier] = new_entry

    def register_from_yaml(self, path_to_yaml: str) -> None:
        """A path or a URL, which is read when the registry is next looked at."""
        self._unread.append(str(path_to_yaml))

    def __getitem__(self, identifier: str) -> BaseRegistryEntry:
        return self._entries()[identifier]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __len__(self) -> int:
        return len(self._entries())

    def _entries(self) -> dict[str, BaseRegistryEntry]:
        while self._unread:
            for game in yaml.safe_load(_read(self._unread[0]))["environments"]:
                for identifier, fields in game.items():
                    self.register(RemoteRegistryEntry(identifier, **fields))
            del self._unread[0]
        return self._registered


def _read(source: str) -> bytes:
    try:
        if not source.startswith(("http://", "https://")):
            return Path(source).read_bytes()
        with urlopen(source, timeout=60) as response:
            return response.read()
    except OSError as error:
        raise UnityEnvironmentException(f"Cannot read the list of games at {source}: {error}") from error


default_registry = UnityEnvRegistry()
default_registry.register_from_yaml("https://storage.googleapis.com/mlagents-test-environments/1.1.0/manifest.yaml")
