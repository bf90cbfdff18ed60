"""The weights of a PyTorch network, under today's names and in today's layout."""

import numpy as np

from tf_trainers.graph.body import BodyPlan
from tf_trainers.saving.readers.torch_layout import Tensors, TorchNetwork
from tf_trainers.saving.readers.torch_sensors import Sensors, joined_width
from tf_trainers.specs import SensorKind

_ATTENTION = {"fc_q": "query", "fc_k": "key", "fc_v": "value", "fc_out": "out"}


class Converter:
    """Each method gives the variables of one stage, with names that start with `scope`."""

    def __init__(self, network: TorchNetwork, sensors: Sensors) -> None:
        self._network, self._sensors = network, sensors

    def body(self, plan: BodyPlan, scope: str, memory_scope: str, trunk: str = "encoder") -> Tensors:
        layers = f"{scope}/{trunk if plan.trunk_layers else 'main_graph_0'}"
        return self.encoders(scope) | self.trunk(layers, reads_join=True) | self.memory(memory_scope)

    def encoders(self, scope: str) -> Tensors:
        network = self._network
        variables: Tensors = {}
        cameras = zip(network.cameras.values(), self._sensors.of_kind(SensorKind.IMAGE).values(), strict=True)
        for number, (camera, sensor) in enumerate(cameras):
            variables |= self._camera(camera, sensor.shape[2], scope, f"main_graph_0_encoder{number}")
        for number, entities in enumerate(network.entities.values()):
            variables |= self.dense(f"{entities}.self_ent_encoder.seq_layers.0", f"{scope}/attention/entities_{number}")
        if network.context_width:
            variables |= self.dense("x_self_encoder.seq_layers.0", f"{scope}/attention/own", reads_join=True)
        return variables | (self.attention("rsa", f"{scope}/attention") if network.entities else {})

    def attention(self, key: str, scope: str) -> Tensors:
        layers = (self.dense(f"{key}.{old}", f"{scope}/{new}") for old, new in _ATTENTION.items())
        return {name: value for layer in layers for name, value in layer.items()}

    def trunk(self, scope: str, reads_join: bool) -> Tensors:
        variables: Tensors = {}
        for number, layer in enumerate(self._network.trunk.values()):
            convert = self.dense if f"{layer}.weight" in self._network else self._conditioned
            variables |= convert(layer, f"{scope}/hidden_{number}", reads_join and not number)
        return variables

    def memory(self, scope: str) -> Tensors:
        if not self._network.memory_size:
            return {}
        kernel = np.vstack([self._network[f"lstm.lstm.weight_{source}_l0"].T for source in ("ih", "hh")])
        bias = sum(self._network[f"lstm.lstm.bias_{source}_l0"] for source in ("ih", "hh"))
        admit, keep, candidate, reveal = np.hsplit(np.vstack([kernel, bias]), 4)
        keep[-1] -= 1  # Today's cell adds it back as it runs.
        both = np.hstack([admit, candidate, keep, reveal])
        return {f"{scope}/rnn/basic_lstm_cell/kernel": both[:-1], f"{scope}/rnn/basic_lstm_cell/bias": both[-1]}

    def action_heads(self, scope: str) -> Tensors:
        network = self._network
        variables: Tensors = {}
        for number, branch in network.numbered(r"heads\.branches").items():
            variables |= self.dense(branch, f"{scope}/dense_{number}" if number else f"{scope}/dense")
        if "heads.mu.bias" not in network:
            return variables
        variables |= self.dense("heads.mu", f"{scope}/mu")
        if "heads.log_sigma" in network:
            return variables | {f"{scope}/log_std": network["heads.log_sigma"].ravel()}
        return variables | self.dense("heads.log_sigma", f"{scope}/log_std")

    def value_heads(self, scope: str, ending: str = "value") -> Tensors:
        variables: Tensors = {}
        for key in self._network.tensors:
            if key.startswith("values.") and key.endswith(".bias"):
                layer = key.removesuffix(".bias")
                variables |= self.dense(layer, f"{scope}/{layer.removeprefix('values.')}_{ending}")
        return variables

    def statistics(self) -> Tensors:
        """Each sensor had a normalizer of its own, but they all saw the same steps."""
        network, scopes = self._network, self._network.normalizers.values()
        variables = {
            name: np.concatenate([network[f"{scope}.normalizer.{name}"] for scope in scopes], dtype=np.float64)
            for name in ("running_mean", "running_variance")
        }
        # Today's normalizer divides by one more than its count.
        return variables | {"normalization_steps": np.array(network.normalized_steps - 1, np.int64)}

    def dense(self, key: str, name: str, reads_join: bool = False) -> Tensors:
        kernel = self._network[f"{key}.weight"].T
        return {
            f"{name}/kernel": kernel[self._join_order(len(kernel))] if reads_join else kernel,
            f"{name}/bias": self._network[f"{key}.bias"],
        }

    def _camera(self, key: str, channels: int, scope: str, name: str) -> Tensors:
        network = self._network
        variables: Tensors = {}
        for old, new in network.convolutions(key).items():
            variables[f"{scope}/{name}/{new}/kernel"] = network[f"{old}.weight"].transpose(2, 3, 1, 0)
            variables[f"{scope}/{name}/{new}/bias"] = network[f"{old}.bias"]
            channels = len(network[f"{old}.bias"])
        layer = f"{scope}/{name}/flat_encoding/{name}/hidden_0"
        variables |= self.dense(network.camera_dense(key), layer)
        by_channel = variables[f"{layer}/kernel"].reshape(channels, -1, network.width)
        return variables | {f"{layer}/kernel": by_channel.swapaxes(0, 1).reshape(-1, network.width)}

    def _conditioned(self, key: str, name: str, reads_join: bool) -> Tensors:
        variables = {f"{name}/bias": self._network[f"{key}.bias"]}
        for old, new in {0: "hidden_0", 2: "hidden_1", 5: "out"}.items():
            variables |= self.dense(f"{key}.hypernet.{old}", f"{name}/hyper/{new}")
        first = variables[f"{name}/hyper/hidden_0/kernel"]
        variables[f"{name}/hyper/hidden_0/kernel"] = first[self._join_order(len(first), goals_only=True)]
        if reads_join:  # What comes out is a kernel, whose rows have to move.
            outputs = np.arange(len(variables[f"{name}/hyper/out/bias"])).reshape(-1, self._network.width)
            order = outputs[self._join_order(len(outputs))].ravel()
            variables |= {n: value[..., order] for n, value in variables.items() if n.startswith(f"{name}/hyper/out/")}
        return variables

    def _join_order(self, rows: int, goals_only: bool = False) -> np.ndarray:
        """Which row of a kernel goes where, now that cameras come first. Attention and actions stay at the end."""
        sensors = [sensor for sensor in self._sensors.specs if sensor.is_goal or not goals_only]
        if self._network.joins_vectors:
            sensors.sort(key=lambda sensor: sensor.kind == SensorKind.IMAGE)
        widths = [joined_width(sensor, self._network.width) for sensor in sensors]
        is_camera = np.repeat(
            [*(sensor.kind == SensorKind.IMAGE for sensor in sensors), False], [*widths, rows - sum(widths)]
        )
        return np.argsort(~is_camera, kind="stable")
