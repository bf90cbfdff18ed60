"""How an object with the original's interface stands in front of the one that does the work."""

import inspect
from typing import Any, ClassVar

from mlagents.trainers.exception import UnityTrainerException


def with_hooks(core: type, **hooks: Any) -> Any:
    """A subclass of `core` in which these functions, which take no `self`, replace its methods."""
    return type(core.__name__, (core,), {name: staticmethod(hook) for name, hook in hooks.items()})


class Adapter:
    NEVER_CALLED: ClassVar[tuple[str, ...]] = ()  # The original's run called these. Ours does not.
    INSTEAD: ClassVar[str] = (
        "To change what trains, override create_optimizer_op, create_ppo_optimizer, create_sac_optimizer, "
        "create_poca_optimizer or create_model_saver."
    )

    def refuse_unused_overrides(self) -> None:
        """A run that went on without the script's own code would give results that only look right."""
        for name in self.NEVER_CALLED:
            method = inspect.getattr_static(self, name, None)
            home = getattr(getattr(method, "__func__", method), "__globals__", {}).get("__name__", "")
            if method is not None and not home.startswith(("mlagents.", "mlagents_envs.")):
                raise UnityTrainerException(
                    f"{type(self).__name__}.{name} is overridden, but a run of tf-trainers never calls it. "
                    f"{self.INSTEAD}"
                )

    def __getattr__(self, name: str) -> Any:
        if isinstance(member := getattr(type(self), name, None), property) and member.fget:
            return member.fget(self)  # It failed on some other attribute, which is the one to name.
        raise AttributeError(
            f"{type(self).__name__} has no attribute {name!r}. The original's graph tensors and private members "
            f"have no counterpart in tf-trainers. {self.INSTEAD}"
        )
