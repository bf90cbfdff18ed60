"""Environment parameters: constants, samplers, and curricula of them."""

from enum import StrEnum
from typing import TYPE_CHECKING, ClassVar

from attrs import define, field

from tf_trainers.errors import ConfigError
from tf_trainers.settings.fields import NOT_NEGATIVE

if TYPE_CHECKING:
    from numpy.random import Generator

ANY_BEHAVIOR = ""


@define
class ParameterRandomizationSettings:
    seed: int = -1  # -1 derives one from the run's seed.


@define
class ConstantSettings(ParameterRandomizationSettings):
    sampler_type: ClassVar[str] = "constant"
    value: float = 0.0

    def __str__(self) -> str:
        return f"Float: value={self.value}"


@define
class UniformSettings(ParameterRandomizationSettings):
    sampler_type: ClassVar[str] = "uniform"
    min_value: float = 0.0
    max_value: float = 1.0

    def __attrs_post_init__(self) -> None:
        if self.min_value > self.max_value:
            raise ConfigError(f"min_value ({self.min_value}) is more than max_value ({self.max_value}).")

    def draw(self, rng: "Generator") -> float:
        return float(rng.uniform(self.min_value, self.max_value))

    def __str__(self) -> str:
        return f"Uniform sampler: min={self.min_value}, max={self.max_value}"


@define
class GaussianSettings(ParameterRandomizationSettings):
    sampler_type: ClassVar[str] = "gaussian"
    mean: float = 1.0
    st_dev: float = field(default=1.0, validator=NOT_NEGATIVE)

    def draw(self, rng: "Generator") -> float:
        return float(rng.normal(self.mean, self.st_dev))

    def __str__(self) -> str:
        return f"Gaussian sampler: mean={self.mean}, stddev={self.st_dev}"


@define
class MultiRangeUniformSettings(ParameterRandomizationSettings):
    sampler_type: ClassVar[str] = "multirangeuniform"
    intervals: list[list[float]] = field(factory=lambda: [[0.0, 1.0]])

    def __attrs_post_init__(self) -> None:
        if not self.intervals or any(len(pair) != 2 or pair[0] > pair[1] for pair in self.intervals):
            raise ConfigError(f"intervals is {self.intervals}, but must be pairs such as [[1, 2], [5, 6]], low first.")

    def draw(self, rng: "Generator") -> float:
        """Uniform over all the intervals together, so a longer one is drawn from more often."""
        lengths = [high - low for low, high in self.intervals]
        total = sum(lengths)
        chosen = rng.choice(len(lengths), p=[length / total for length in lengths] if total else None)
        low, high = self.intervals[int(chosen)]
        return float(rng.uniform(low, high))

    def __str__(self) -> str:
        return f"MultiRangeUniform sampler: intervals={self.intervals}"


Sampler = ConstantSettings | UniformSettings | GaussianSettings | MultiRangeUniformSettings


class MeasureType(StrEnum):
    PROGRESS = "progress"
    REWARD = "reward"
    ELO = "elo"


@define
class CompletionCriteriaSettings:
    behavior: str = ANY_BEHAVIOR  # Whose results count.
    measure: MeasureType = MeasureType.REWARD
    min_lesson_length: int = field(default=0, validator=NOT_NEGATIVE)  # In episodes.
    signal_smoothing: bool = True
    threshold: float = 0.0
    require_reset: bool = False

    MeasureType: ClassVar[type] = MeasureType  # Where scripts look for it.

    def __attrs_post_init__(self) -> None:
        if self.measure == MeasureType.PROGRESS and not 0 <= self.threshold <= 1:
            raise ConfigError(f"threshold is {self.threshold}, but progress is a share of max_steps, from 0 to 1.")


@define
class Lesson:
    value: Sampler
    name: str
    completion_criteria: CompletionCriteriaSettings | None = None  # Of no effect on the last lesson.


@define
class EnvironmentParameterSettings:
    """A constant or a lone sampler is a curriculum of one lesson."""

    curriculum: list[Lesson]
    first_lesson: int = field(default=0, validator=NOT_NEGATIVE)

    def __attrs_post_init__(self) -> None:
        if not self.curriculum:
            raise ConfigError("curriculum has no lessons. Add one, or give the parameter a plain number.")
        for lesson in self.curriculum[:-1]:
            if lesson.completion_criteria is None:
                raise ConfigError(f"Lesson {lesson.name!r} needs completion_criteria, as all but the last do.")
        self.first_lesson = min(self.first_lesson, len(self.curriculum) - 1)
