from pathlib import Path
from typing import Any

from mlagents.trainers.conversion import NO_GAME
from mlagents.trainers.exception import UnityTrainerException
from mlagents_envs.old_names import with_old_names
from tf_trainers.saving.export import export_model


@with_old_names
def export_policy_model(model_path: str, output_filepath: str, behavior_name: str, graph: Any, sess: Any) -> None:
    if not hasattr(graph, "mlagents_policy"):
        raise UnityTrainerException("Only a TFPolicy's graph can be exported. Convert your own with tf2onnx.")
    policy = graph.mlagents_policy.core
    export_model(policy.architecture, policy.get_weights(), NO_GAME.package, Path(output_filepath), Path(model_path))
