"""The networks of curiosity, GAIL and RND in a `.pt` file, under today's names."""

import re

import attrs
import numpy as np

from tf_trainers.graph.body import BodyPlan
from tf_trainers.saving.readers.torch_layout import Tensors, TorchNetwork
from tf_trainers.saving.readers.torch_names import Converter
from tf_trainers.saving.readers.torch_sensors import Sensors
from tf_trainers.specs import ActionSpec

_CURIOSITY, _GAIL, _PREDICTOR, _TARGET = (f"Module:{name}" for name in ("Curiosity", "GAIL", "RND-pred", "RND-target"))
SIGNAL_MODULES = (_CURIOSITY, _GAIL, _PREDICTOR, _TARGET)


@attrs.define
class SignalReader:
    """Gathers each signal's plan, and the variables of all."""

    sensors: Sensors
    actions: ActionSpec
    action_scale: float  # Of the continuous actions that curiosity was given, over those that the game received.
    plans: dict[str, BodyPlan] = attrs.field(factory=dict)
    variables: Tensors = attrs.field(factory=dict)

    def read(self, modules: dict[str, Tensors]) -> None:
        if _CURIOSITY in modules:
            self._curiosity(modules[_CURIOSITY])
        if _GAIL in modules:
            self._gail(modules[_GAIL])
        if _PREDICTOR in modules:
            self.plans["rnd"] = self._body(modules[_PREDICTOR], "_encoder.", "rnd")
            self._body(modules[_TARGET], "_encoder.", "rnd/target")
        self.variables |= {f"{key}/trained": np.array(True) for key in self.plans}

    def _body(self, module: Tensors, prefix: str, scope: str) -> BodyPlan:
        network = TorchNetwork(module, prefix)
        converter, plan = Converter(network, self.sensors), network.plan(has_trunk=True)
        self.variables |= converter.encoders(scope) | converter.trunk(f"{scope}/encoder", reads_join=True)
        if plan.normalize:
            self.variables |= {f"{scope}/{name}": value for name, value in converter.statistics().items()}
        return plan

    def _layer(self, module: Tensors, key: str, name: str) -> None:
        self.variables |= Converter(TorchNetwork(module), self.sensors).dense(key, name)

    def _gail(self, module: Tensors) -> None:
        self.plans["gail"] = self._body(module, "encoder.", "gail")
        for name in list(self.variables):
            if layer := re.fullmatch(r"gail/encoder/hidden_(\d+)/(.*)", name):
                self.variables[f"GAIL_model/gail_d_hidden_{int(layer[1]) + 1}/{layer[2]}"] = self.variables.pop(name)
        self._layer(module, "_estimator.0", "GAIL_model/gail_d_estimate")
        if "_z_sigma" in module:
            self._layer(module, "_z_mu_layer", "GAIL_model/gail_z_mean")
            self.variables |= {"gail_sigma_vail": module["_z_sigma"], "gail_beta": module["_beta"]}

    def _curiosity(self, module: Tensors) -> None:
        plan = self.plans["curiosity"] = self._body(module, "_state_encoder.", "curiosity")
        forward, size = "forward_model_next_state_prediction", self.actions.continuous
        self._layer(module, f"{forward}.0.seq_layers.0", "curiosity/forward/hidden")
        self._layer(module, f"{forward}.1", "curiosity/forward/features")
        kernel = self.variables["curiosity/forward/hidden/kernel"].copy()
        kernel[plan.width : plan.width + size] *= self.action_scale
        self.variables["curiosity/forward/hidden/kernel"] = kernel

        if "inverse_model_action_prediction.1.bias" in module:  # 0.22 had one kind of action, and so one head.
            hidden, heads = "inverse_model_action_prediction", ["inverse_model_action_prediction.1"]
        else:
            hidden = "inverse_model_action_encoding"
            heads = [f"{kind}_action_prediction" for kind in ("continuous", "discrete")]
        self._layer(module, f"{hidden}.0.seq_layers.0", "curiosity/inverse/hidden")
        for old, new in ("weight", "kernel"), ("bias", "bias"):
            guesses = np.concatenate([module[f"{head}.{old}"] for head in heads if f"{head}.{old}" in module])
            if size:
                self.variables[f"curiosity/inverse/continuous/{new}"] = guesses[:size].T / self.action_scale
            for number, (start, stop) in enumerate(self.actions.branch_bounds):
                self.variables[f"curiosity/inverse/branch_{number}/{new}"] = guesses[size + start : size + stop].T
