"""One network of a `.pt` file, under the same keys whichever release wrote it, and what its shapes say."""

import re
from functools import cached_property

import attrs
import numpy as np

from tf_trainers.graph.body import BodyPlan
from tf_trainers.saving.readers.tf_networks import ENCODER_BY_FILTERS
from tf_trainers.settings import EncoderType

Tensors = dict[str, np.ndarray]

_SPELLINGS = [
    (r"^network_body\.(observation_encoder\.)?", ""),
    (r"^vector_processors\.", "processors."),
    (r"^(linear_encoder|_body_endoder)\.(seq_)?layers\.", "trunk."),
    (r"^(distribution|action_model\._\w+_distribution)\.", "heads."),
    (r"^value_heads\.value_heads\.", "values."),
]


class TorchNetwork:
    def __init__(self, module: Tensors, prefix: str = "") -> None:
        self.tensors = {_respelt(key.removeprefix(prefix)): t for key, t in module.items() if key.startswith(prefix)}
        # Up to 0.23 all vectors were one input, which came before the cameras.
        self.joins_vectors = any(re.search(r"\.(vector|visual)_processors\.", key) for key in module)
        self.cameras = self.numbered(r"(?:visual_)?processors", "dense.")
        self.normalizers = self.numbered("processors", "normalizer.")
        self.entities = self.numbered("processors", "self_ent_encoder.")
        self.trunk = self.numbered("trunk")

    def __getitem__(self, key: str) -> np.ndarray:
        return self.tensors[key]

    def __contains__(self, key: str) -> bool:
        return key in self.tensors

    def numbered(self, pattern: str, holding: str = "") -> dict[int, str]:
        """The scopes `<pattern>.<number>` in which some key starts with `holding`, in order."""
        matches = (re.match(rf"({pattern}\.(\d+))\.{re.escape(holding)}", key) for key in self.tensors)
        return dict(sorted({(int(match[2]), match[1]) for match in matches if match}))

    @cached_property
    def width(self) -> int:
        return len(self["trunk.0.bias"])

    @property
    def hypernetwork(self) -> str | None:
        return next((f"{layer}.hypernet" for layer in self.numbered("trunk", "hypernet.").values()), None)

    @property
    def attention_width(self) -> int:
        return len(self["rsa.fc_q.bias"]) if self.entities else 0

    @property
    def context_width(self) -> int:
        """Of what attention puts before each entity's features."""
        return len(self.tensors.get("x_self_encoder.seq_layers.0.bias", ()))

    @property
    def memory_size(self) -> int:
        return len(self.tensors.get("lstm.lstm.bias_ih_l0", ())) // 2

    @property
    def normalized_steps(self) -> int:
        """It starts at 1."""
        return max(int(self[f"{scope}.normalizer.normalization_steps"].item()) for scope in self.normalizers.values())

    @property
    def vector_size(self) -> int:
        """Of all vector sensors together, if this is an actor. Without normalizers they have no keys of their own."""
        if "trunk.0.weight" in self:
            inputs = self["trunk.0.weight"].shape[1]
        else:
            inputs = len(self["trunk.0.hypernet.5.bias"]) // self.width
        return inputs - self.attention_width - len(self.cameras) * self.width

    @property
    def image_encoder(self) -> EncoderType:
        if not (camera := next(iter(self.cameras.values()), None)):
            return EncoderType.SIMPLE
        if f"{camera}.sequential.0.bias" in self:
            return EncoderType.RESNET
        first = self.tensors.get(f"{camera}.conv_layers.0.bias")
        return EncoderType.FULLY_CONNECTED if first is None else ENCODER_BY_FILTERS[len(first)]

    def plan(self, has_trunk: bool = False) -> BodyPlan:
        """Vectors alone get the names that a new run would give them, so that another trainer can take the weights."""
        has_trunk = has_trunk or bool(self.cameras or self.entities or self.hypernetwork)
        plan = BodyPlan(
            width=self.width,
            normalize=any(self[f"{scope}.normalizer.running_mean"].size for scope in self.normalizers.values()),
            image_encoder=self.image_encoder,
            camera_layers=1,
            vector_layers=0 if has_trunk else len(self.trunk),
            trunk_layers=len(self.trunk) if has_trunk else 0,
            memory_size=self.memory_size,
            torch_images=True,
            hypernetwork=bool(self.hypernetwork),
        )
        return attrs.evolve(plan, attention_width=self.attention_width or plan.attention_width)

    def camera_dense(self, camera: str) -> str:
        return f"{camera}.dense" if self.image_encoder == EncoderType.RESNET else f"{camera}.dense.0"

    def convolutions(self, camera: str) -> dict[str, str]:
        """Today's name for each, in the order in which they run."""
        if self.image_encoder != EncoderType.RESNET:
            layers = self.numbered(re.escape(f"{camera}.conv_layers")).values()
            return {layer: f"conv_{number}" for number, layer in enumerate(layers, 1)}
        names = {}
        for stage in range(3):
            names[f"{camera}.sequential.{4 * stage}"] = f"layer{stage}conv_1"
            for block in range(2):
                scope = f"{camera}.sequential.{4 * stage + 2 + block}.layers"
                names |= {f"{scope}.{2 * half - 1}": f"layer{stage}_{block}_conv{half}" for half in (1, 2)}
        return names


def _respelt(key: str) -> str:
    for pattern, replacement in _SPELLINGS:
        key = re.sub(pattern, replacement, key)
    return key
