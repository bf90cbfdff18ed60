from mlagents.trainers.adapter import Adapter


class Optimizer(Adapter):
    """The base of `TFOptimizer`."""
