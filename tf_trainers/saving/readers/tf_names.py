"""The original's variables, from 0.4 to 0.23, under today's names and meanings."""

import re
from itertools import count, takewhile

import numpy as np

from tf_trainers.saving.readers.tf_graph import Variables

_OPTIMIZER_STATE = re.compile(r"(^|/)(Adam|\w+_opt|bc_adam|beta\d_power|Variable)(_\d+)?$")
NO_SPREAD = -20.0  # The least log deviation that an actor has.

# The first pattern that matches the start of a name replaces it. A name that none matches is dropped.
_RENAMES = [
    (r"(policy|lstm_policy|GAIL_model)/|gail_(beta|sigma_vail)$|log_ent_coef$", r"\g<0>"),
    (r"running_mean$|running_variance$|normalization_steps$", r"\g<0>"),
    (r"((?:target_network/)?critic/value/)main_graph_1_", r"\1main_graph_0_"),
    (r"(target_network/)?critic/", r"\g<0>"),
    (r"(optimizer//main_graph_0|main_graph_1)", "critic/main_graph_0"),
    (r"main_graph_0", "policy/main_graph_0"),
    (r"lstm/", "lstm_policy/"),
    (r"(optimizer//)?lstm_value/", "critic/lstm/"),
    (r"(?:optimizer//)?(\w+_value/)", r"critic/\1"),
    (r"(optimizer//)?(curiosity_)?vector_obs_encoder/", "curiosity/main_graph_0/"),
    (r"(?:optimizer//)?gail_stream_(\d+)_visual_obs_encoder", r"gail/main_graph_0_encoder\1"),
    (r"(?:optimizer//)?(?:curiosity_)?stream_(\d+)_visual_obs_encoder", r"curiosity/main_graph_0_encoder\1"),
    (r"optimizer//(GAIL_model/|gail_beta$|gail_sigma_vail$)", r"\1"),
]


def numbered_layers(variables: Variables, scope: str) -> list[str]:
    """`dense`, `dense_1` and so on, which is how TensorFlow named the layers that were given no name."""
    names = (f"{scope}dense_{number}" if number else f"{scope}dense" for number in count())
    return list(takewhile(lambda name: f"{name}/kernel" in variables, names))


def convert_variables(old: Variables, pre_action_is_discrete: bool) -> Variables:
    old = {name: value for name, value in old.items() if value.size and not _OPTIMIZER_STATE.search(name)}
    new = {renamed: value for name, value in old.items() if (renamed := _renamed(name))}
    for layer, renamed in _unnamed_layers(old).items():
        new |= {f"{renamed}/{part}": old[name] for part in ("kernel", "bias") if (name := f"{layer}/{part}") in old}

    if "log_sigma_squared" in old:
        new["policy/log_std"] = old["log_sigma_squared"] / 2
    if (kernel := old.get("pre_action/kernel")) is not None:
        if pre_action_is_discrete:
            new["policy/dense/kernel"] = kernel
        else:  # An imitation trainer clipped to 1 and added no noise. Today's actor clips to 3 and divides by 3.
            new["policy/mu/kernel"] = 3 * kernel
            new["policy/log_std"] = np.full(kernel.shape[1], NO_SPREAD, np.float32)
    for name, kernel in list(new.items()):
        if re.search(r"/(mu|hidden_\d+)/kernel$", name):
            new.setdefault(name.removesuffix("kernel") + "bias", np.zeros(kernel.shape[1], np.float32))

    if "running_mean" in new:
        new["normalization_steps"] = old.get("normalization_steps", old.get("global_step", np.array(0))).astype(
            np.int64
        )
    else:
        new.pop("normalization_steps", None)
    for signal, scope in {"curiosity": "curiosity/", "gail": "GAIL_model/"}.items():
        if any(name.startswith(scope) for name in new):
            new[f"{signal}/trained"] = np.array(True)
    return new


def put_gail_cameras_first(variables: Variables, vector_size: int) -> None:
    """The original's discriminator took the vector before the cameras, unlike every other network."""
    name = "GAIL_model/gail_d_hidden_1/kernel"
    if name in variables:
        cameras = sum(len(v) for n, v in variables.items() if n.startswith("gail/") and n.endswith("hidden_0/bias"))
        vector, camera, action = np.split(variables[name], [vector_size, vector_size + cameras])
        variables[name] = np.concatenate([camera, vector, action])


def _renamed(name: str) -> str | None:
    for pattern, replacement in _RENAMES:
        if match := re.match(pattern, name):
            name = match.expand(replacement) + name[match.end() :]
            # A camera's dense layers repeat the name of its scope.
            return re.sub(r"([^/]+)/flat_encoding/[^/]+", r"\1/flat_encoding/\1", name)
    return None


def _unnamed_layers(old: Variables) -> dict[str, str]:
    """They were numbered as they were made: up to 0.14 the actor's heads, up to 0.8 the value head, then curiosity."""
    layers = numbered_layers(old, "")
    names = {layer: f"policy/{layer}" for layer in layers if f"{layer}/bias" not in old}
    if "log_sigma_squared" in old:
        names["dense"] = "policy/mu"
    rest = [layer for layer in layers if layer not in names]
    if rest and old[f"{rest[0]}/kernel"].shape[1] == 1:
        names[rest.pop(0)] = "critic/extrinsic_value"
    if len(curiosity := rest + numbered_layers(old, "optimizer//")) > 3:
        is_continuous = "log_sigma_squared" in old or "policy/mu/kernel" in old
        heads = ["continuous"] if is_continuous else [f"branch_{n}" for n in range(len(curiosity) - 3)]
        parts = ["inverse/hidden", *(f"inverse/{head}" for head in heads), "forward/hidden", "forward/features"]
        names |= {layer: f"curiosity/{part}" for layer, part in zip(curiosity, parts, strict=False)}
    return names
