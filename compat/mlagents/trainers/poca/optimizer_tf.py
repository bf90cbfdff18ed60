from mlagents.trainers.optimizer.tf_optimizer import TFOptimizer
from tf_trainers.trainers.poca import optimizer_tf as core


class POCAOptimizer(TFOptimizer):
    """Only a run updates it, because an `AgentBuffer` does not hold an agent's groupmates."""

    CORE = core.POCAOptimizer
