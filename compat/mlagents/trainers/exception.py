from tf_trainers.errors import ConfigError as TrainerConfigError
from tf_trainers.errors import UserError

__all__ = [
    "CurriculumConfigError",
    "CurriculumError",
    "CurriculumLoadingError",
    "MetaCurriculumError",
    "SamplerException",
    "TrainerConfigError",
    "TrainerConfigWarning",
    "TrainerError",
    "UnityTrainerException",
]


class TrainerError(UserError):
    """The base of the errors below."""


class UnityTrainerException(TrainerError):
    """A run cannot start or go on."""


class CurriculumError(TrainerError):
    pass


class CurriculumLoadingError(CurriculumError):
    pass


class CurriculumConfigError(CurriculumError):
    pass


class MetaCurriculumError(TrainerError):
    pass


class SamplerException(TrainerError):
    pass


class TrainerConfigWarning(Warning):
    pass
