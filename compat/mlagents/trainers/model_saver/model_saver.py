from abc import ABC, abstractmethod
from typing import Any

from mlagents.trainers.adapter import Adapter


class BaseModelSaver(Adapter, ABC):
    @abstractmethod
    def register(self, module: Any) -> None:
        """Gets the policy, and then its optimizer."""

    @abstractmethod
    def initialize_or_load(self, policy: Any = None) -> None:
        """One that resumes also calls `policy.set_step`."""

    @abstractmethod
    def save_checkpoint(self, behavior_name: str, step: int) -> str:
        """Saves and exports. Returns the path that the checkpoint's files start with."""

    @abstractmethod
    def export(self, output_filepath: str, behavior_name: str) -> None:
        """The path has no suffix."""
