"""Games by name, downloaded on first use."""

from mlagents_envs.registry.unity_env_registry import UnityEnvRegistry, default_registry

__all__ = ["UnityEnvRegistry", "default_registry"]
