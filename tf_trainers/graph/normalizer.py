"""Running statistics of the vector observations, which every network of a behavior shares."""

from collections.abc import Sequence

import numpy as np

from tf_trainers.graph.layers import Weights
from tf_trainers.graph.tensorflow import Tensor, tf
from tf_trainers.specs import BehaviorSpec, SensorKind


class Normalizer:
    """Kept in double precision: in single, the mean stops moving after some millions of steps."""

    def __init__(self, weights: Weights, spec: BehaviorSpec) -> None:
        self._session = weights.session
        self._sensors = [n for n, sensor in enumerate(spec.sensors) if sensor.kind == SensorKind.VECTOR]
        size = sum(spec.sensors[n].shape[0] for n in self._sensors)
        # `running_variance` is a sum of squared deviations. Its start of 1 is a floor for constant features.
        initial = {
            "normalization_steps": np.array(0, np.int64),
            "running_mean": np.zeros(size),
            "running_variance": np.ones(size),
        }
        self.names = [weights.prefix + name for name in initial]
        known = self._session.variables
        self._count, self._mean, self._squares = (
            known[name] if name in known else self._session.add_variable(name, value, trainable=False)
            for name, value in zip(self.names, initial.values(), strict=True)
        )

    def __call__(self, vector: Tensor) -> Tensor:
        deviation = tf.sqrt(self._squares / tf.cast(self._count + 1, tf.float64))
        scaled = (vector - tf.cast(self._mean, tf.float32)) / tf.cast(deviation, tf.float32)
        return tf.maximum(tf.minimum(scaled, 5.0), -5.0)

    def prepare(self) -> None:
        """Makes the calls that `update` needs. Later, it would wait for the graph behind whatever is being compiled."""
        self._session.write(self._session.read(self.names))

    def update(self, obs: Sequence[np.ndarray], rows: np.ndarray) -> None:
        """Merges in some rows of observations (Chan et al. 1979)."""
        batch = np.concatenate([obs[sensor][rows] for sensor in self._sensors], axis=1, dtype=np.float64)
        count, mean, squares = self._session.read(self.names).values()
        total, batch_mean = count + len(batch), batch.mean(axis=0)
        shift = batch_mean - mean
        batch -= batch_mean
        squares += np.einsum("ij,ij->j", batch, batch) + shift**2 * (count / total * len(batch))
        mean += shift * (len(batch) / total)
        self._session.write(dict(zip(self.names, (total, mean, squares), strict=True)))
