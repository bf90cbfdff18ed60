"""The trainer's Python interface as ML-Agents 0.20 to 0.23 had it. Every class adapts one of `tf_trainers`."""

import sys

from mlagents.trainers.moved import DissolvedModules

__version__ = "0.23.0"  # The last release that trained with TensorFlow.
__release_tag__ = None

sys.meta_path.append(DissolvedModules())
