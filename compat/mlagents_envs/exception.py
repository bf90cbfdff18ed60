"""The exceptions of every release. The brain API's packages export these same classes."""


class UnityException(Exception):
    """The base of all the others."""


class UnityEnvironmentException(UnityException):
    """The game could not be started, crashed, or is closed."""


class UnityCommunicationException(UnityException):
    """The exchange with the game went wrong."""


class UnityCommunicatorStoppedException(UnityCommunicationException):
    """The game quit. Older scripts catch the base class for that."""


class UnityObservationException(UnityException, RuntimeError):
    """An observation or a reward is unusable. Older scripts catch RuntimeError for NaN."""


class UnityActionException(UnityException):
    """An action does not fit its behavior."""


class UnityTimeOutException(UnityException):
    """The game did not answer in time."""


class UnitySideChannelException(UnityException):
    """A side channel was misused."""


class UnityWorkerInUseException(UnityException):
    """The port is taken."""

    def __init__(self, worker_id: int) -> None:
        super().__init__(worker_id)

    def __str__(self) -> str:
        return (
            f"The port of worker {self.args[0]} is still in use. "
            "Close the environment that has it, or choose another worker_id."
        )


class UnityPolicyException(UnityException):
    """A policy cannot do what was asked."""


class SamplerException(UnityException):
    """A sampler's settings are wrong."""
