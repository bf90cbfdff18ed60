"""A module up to 0.14, whose names this package still has."""

from mlagents.trainers.moved import other_names

__getattr__ = other_names(
    __name__,
    {
        "Trainer": f"{__name__}.trainer",
        "RLTrainer": f"{__name__}.rl_trainer",
        "TrainerFactory": f"{__name__}.trainer_factory",
    },
)
