"""Every Python name that ML-Agents moved, renamed or removed. The old import paths and the migration tool read this.

The brain API (`unityagents`, `mlagents.envs.environment`) is absent on purpose: it is another interface, not an old
name for the current one, and it still works.
"""

_T = "mlagents.trainers"

# Old module to new. Submodules follow their package, and MOVED_OBJECTS comes first.
MOVED_MODULES = {
    f"{_T}.ppo.optimizer": f"{_T}.ppo.optimizer_tf",
    f"{_T}.sac.optimizer": f"{_T}.sac.optimizer_tf",
    f"{_T}.tf_policy": f"{_T}.policy.tf_policy",
    f"{_T}.rl_trainer": f"{_T}.trainer.rl_trainer",
    f"{_T}.trainer_util": f"{_T}.trainer.trainer_factory",
    f"{_T}.models": f"{_T}.tf.models",
    f"{_T}.components": f"{_T}.tf.components",
    f"{_T}.tensorflow_to_barracuda": f"{_T}.tf.tensorflow_to_barracuda",
    "mlagents.model_serialization": f"{_T}.tf.model_serialization",
    "mlagents.envs.timers": "mlagents_envs.timers",
    "mlagents.envs.action_info": f"{_T}.action_info",
    "mlagents.envs.env_manager": f"{_T}.env_manager",
    "mlagents.envs.simple_env_manager": f"{_T}.simple_env_manager",
    "mlagents.envs.subprocess_env_manager": f"{_T}.subprocess_env_manager",
}

# Old full name to new, for objects that changed name or did not follow their module.
MOVED_OBJECTS = {
    f"{_T}.policy.nn_policy.NNPolicy": f"{_T}.policy.tf_policy.TFPolicy",
    f"{_T}.ppo.policy.PPOPolicy": f"{_T}.policy.tf_policy.TFPolicy",
    f"{_T}.sac.policy.SACPolicy": f"{_T}.policy.tf_policy.TFPolicy",
    f"{_T}.trainer.UnityTrainerException": f"{_T}.exception.UnityTrainerException",
    f"{_T}.trainer_util.handle_existing_directories": f"{_T}.directory_utils.validate_existing_directories",
    f"{_T}.trainer_util.load_config": f"{_T}.cli_utils.load_config",
    f"{_T}.learn.load_config": f"{_T}.cli_utils.load_config",
    f"{_T}.models.EncoderType": f"{_T}.settings.EncoderType",
    f"{_T}.models.ScheduleType": f"{_T}.settings.ScheduleType",
    f"{_T}.policy.checkpoint_manager.NNCheckpoint": f"{_T}.policy.checkpoint_manager.ModelCheckpoint",
    f"{_T}.policy.checkpoint_manager.NNCheckpointManager": f"{_T}.policy.checkpoint_manager.ModelCheckpointManager",
    f"{_T}.ppo.optimizer_torch.PPOSettings": f"{_T}.settings.PPOSettings",
    f"{_T}.poca.optimizer_torch.POCASettings": f"{_T}.settings.POCASettings",
    f"{_T}.sac.optimizer_torch.SACSettings": f"{_T}.settings.SACSettings",
    f"{_T}.brain_conversion_utils.get_global_agent_id": f"{_T}.behavior_id_utils.get_global_agent_id",
}

# Classes and functions below go by their current bare name. An entry holds for the subclasses in BASE_CLASSES too.
BASE_CLASSES = {
    "PPOTrainer": "RLTrainer",
    "SACTrainer": "RLTrainer",
    "RLTrainer": "Trainer",
    "PPOOptimizer": "TFOptimizer",
    "SACOptimizer": "TFOptimizer",
    "TFModelSaver": "BaseModelSaver",
    "SimpleEnvManager": "EnvManager",
    "SubprocessEnvManager": "EnvManager",
    "UnityEnvironment": "BaseEnv",
}

# Class to {old attribute: new attribute}.
RENAMED_MEMBERS = {
    "PPOOptimizer": {"tf_optimizer": "tf_optimizer_op"},
    "EnvManager": {"external_brains": "training_behaviors"},
    "TerminalSteps": {"max_step": "interrupted"},
    "TerminalStep": {"max_step": "interrupted"},
    "AgentExperience": {"max_step": "interrupted"},
    "Trajectory": {"max_step_reached": "interrupted"},
}

_BEHAVIOR_NAME = {"brain_name": "behavior_name"}

# A function, a class (its constructor) or `Class.method` to {old keyword: new keyword}.
# `Trainer`, `GhostTrainer`, `BehaviorIdentifiers` and the managers' `set_policy` kept `brain_name`.
RENAMED_KEYWORDS = {
    "PPOTrainer": _BEHAVIOR_NAME,
    "SACTrainer": _BEHAVIOR_NAME,
    "TrainerFactory.generate": _BEHAVIOR_NAME,
    "BaseModelSaver.save_checkpoint": _BEHAVIOR_NAME,
    "BaseModelSaver.export": _BEHAVIOR_NAME,
    "export_policy_model": _BEHAVIOR_NAME,
    "UnityEnvironment": {"args": "additional_args"},
    "BaseEnv.set_actions": {"agent_group": "behavior_name"},
    "BaseEnv.set_action_for_agent": {"agent_group": "behavior_name"},
    "TerminalSteps": {"max_step": "interrupted"},
    "TerminalStep": {"max_step": "interrupted"},
    "AgentExperience": {"max_step": "interrupted"},
}

# `Class.method` to the expression that replaces a call, where `{0}` is the object and `{1}` the argument.
REPLACED_CALLS = {
    "BaseEnv.get_behavior_names": "list({0}.behavior_specs)",
    "BaseEnv.get_behavior_spec": "{0}.behavior_specs[{1}]",
}

_USE_CONFIG = "Put it under environment_parameters in the config."
_SUBCLASS = "Subclass PPOOptimizer or SACOptimizer, and return it from the trainer's create_*_optimizer()."
_NO_TORCH = "Training runs on TensorFlow: use TFPolicy, PPOOptimizer, SACOptimizer and TFModelSaver."

# A module or object with no successor of the same shape, to what to do instead.
REMOVED = {
    "unitytrainers": f"Use {_T}.learn, with a config file.",
    f"{_T}.brain": "Use BehaviorSpec, DecisionSteps and TerminalSteps from mlagents_envs.base_env.",
    f"{_T}.curriculum": _USE_CONFIG,
    f"{_T}.meta_curriculum": _USE_CONFIG,
    f"{_T}.sampler_class": _USE_CONFIG,
    "mlagents.envs.sampler_class": _USE_CONFIG,
    f"{_T}.models.LearningModel": _SUBCLASS,
    f"{_T}.ppo.models": _SUBCLASS,
    f"{_T}.sac.models": _SUBCLASS,
    f"{_T}.bc": "Train with PPO and a behavioral_cloning section.",
    f"{_T}.agent_processor.AgentManager": "Give the game to SimpleEnvManager and TrainerController.",
    f"{_T}.agent_processor.AgentProcessor": "Give the game to SimpleEnvManager and TrainerController.",
    "mlagents.torch_utils": _NO_TORCH,
    f"{_T}.torch": _NO_TORCH,
    f"{_T}.torch_entities": _NO_TORCH,
    f"{_T}.policy.torch_policy": _NO_TORCH,
    f"{_T}.optimizer.torch_optimizer": _NO_TORCH,
    f"{_T}.model_saver.torch_model_saver": _NO_TORCH,
    f"{_T}.ppo.optimizer_torch.TorchPPOOptimizer": _NO_TORCH,
    f"{_T}.poca.optimizer_torch.TorchPOCAOptimizer": _NO_TORCH,
    f"{_T}.sac.optimizer_torch.TorchSACOptimizer": _NO_TORCH,
}
