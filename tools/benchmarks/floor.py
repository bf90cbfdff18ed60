"""A trainer that does nothing: it counts the agents and sends each the same action.

It shows what the game and grpcio alone allow, and speaks protocol 1.5.0. Its agents never improve, so where
failing ends an episode it sees more endings, and so more exchanges, than a real trainer.
"""

import argparse
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.connection import CARRY_ON, CLOSING, header
from tf_trainers.sandbox.eras import CAPABILITIES_SINCE
from tf_trainers.sandbox.fields import (
    Action,
    ActionSpec,
    Body,
    Brain,
    Entry,
    Envelope,
    Hello,
    Info,
    StepInput,
    StepOutput,
    Welcome,
    Wrapper,
)

# Message -> (field, number, type, repeated): only what it takes to count agents at protobuf's own speed.
SCHEMA = {
    "Info": [("done", Info.DONE, "bool", False)],
    "Infos": [("items", Wrapper.ITEMS, "Info", True)],
    "Entry": [("key", Entry.KEY, "bytes", False), ("infos", Entry.VALUE, "Infos", False)],
    "Step": [("entries", StepOutput.INFOS, "Entry", True)],
    "Output": [("step", Body.STEP, "Step", False), ("hello", Body.INITIALIZATION, "bytes", False)],
    "Envelope": [("output", Envelope.OUTPUT, "Output", False)],
}


def envelope_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="floor.proto", syntax="proto3")
    for name, fields in SCHEMA.items():
        message = file.message_type.add(name=name)
        for field, number, kind, repeated in fields:
            typed: dict[str, Any] = {"type_name": f".{kind}"} if kind in SCHEMA else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=number, label="LABEL_REPEATED" if repeated else None, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Envelope"))


class Floor:
    def __init__(self, steps: int) -> None:
        self._steps_left = steps
        self._actions: dict[bytes, bytes] = {}

    def exchange(self, request: Any, _context: grpc.ServicerContext) -> bytes:
        if self._steps_left <= 0:
            return header(CLOSING)
        output = request.output
        greeting = output.hello and not output.HasField("step")
        return header(CARRY_ON) + wire.message(Envelope.INPUT, self._welcome() if greeting else self._step(output))

    def _welcome(self) -> bytes:
        everything = b"".join(wire.integer(flag, True) for flag in CAPABILITIES_SINCE)
        welcome = wire.text(Welcome.PROTOCOL, "1.5.0") + wire.message(Welcome.CAPABILITIES, everything)
        return wire.message(Body.INITIALIZATION, welcome)

    def _step(self, output: Any) -> bytes:
        for brain in map(wire.parse, wire.parse(output.hello).get(Hello.BRAINS, [])):
            spec = wire.child(brain, Brain.ACTIONS)
            zeros = wire.blob(Action.CONTINUOUS, bytes(4 * wire.number(spec, ActionSpec.CONTINUOUS)))
            zeros += wire.blob(Action.DISCRETE, bytes(wire.number(spec, ActionSpec.BRANCH_COUNT)))
            self._actions[wire.joined(brain, Brain.NAME)] = wire.message(Wrapper.ITEMS, zeros)
        body = b""
        for entry in output.step.entries:
            count = sum(not info.done for info in entry.infos.items)
            self._steps_left -= count
            actions = wire.message(Entry.VALUE, self._actions[entry.key] * count)
            body += wire.message(StepInput.ACTIONS, wire.blob(Entry.KEY, entry.key) + actions)
        return wire.message(Body.STEP, body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("--env", required=True, type=Path)
    parser.add_argument("--base-port", type=int, default=5005)
    parser.add_argument("--num-envs", type=int, default=1)
    options = parser.parse_known_args()[0]
    behaviors = yaml.safe_load(options.config.read_text())["behaviors"].values()
    floor = Floor(sum(settings["max_steps"] for settings in behaviors))
    method = grpc.unary_unary_rpc_method_handler(floor.exchange, envelope_class().FromString)
    service = grpc.method_handlers_generic_handler("communicator_objects.UnityToExternalProto", {"Exchange": method})
    server = grpc.server(ThreadPoolExecutor(1), [service])
    server.add_insecure_port(f"localhost:{options.base_port}")
    server.start()
    launcher = next(options.env.glob("Contents/MacOS/*"), options.env).resolve()
    command = [str(launcher), "--mlagents-port", str(options.base_port)]
    for game in [subprocess.Popen(command) for _ in range(options.num_envs)]:
        game.wait()
    server.stop(None)


if __name__ == "__main__":
    main()
