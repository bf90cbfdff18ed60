"""The game's end of the gRPC connection, and the handshake."""

import re

import grpc

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.eras import Era
from tf_trainers.sandbox.fields import Body, Entry, Envelope, Header, Hello, Welcome, Wrapper
from tf_trainers.sandbox.report import BreachError, GameReport

CARRY_ON, CLOSING = 200, 400


class ClosedError(Exception):
    """The connection is over, for the reason given."""


def header(status: int) -> bytes:
    return wire.message(Envelope.HEADER, wire.integer(Header.STATUS, status))


def announcement(brains: list[bytes]) -> bytes:
    return b"".join(wire.message(Hello.BRAINS, brain) for brain in brains)


class Connection:
    def __init__(self, port: int, era: Era, report: GameReport) -> None:
        self._era, self._report = era, report
        service = "UnityToExternalProto" if era.since("API-11") else "UnityToExternal"
        self._channel = grpc.insecure_channel(f"localhost:{port}", [("grpc.enable_http_proxy", 0)])
        self._call = self._channel.unary_unary(f"/communicator_objects.{service}/Exchange")

    def greet(self, brains: list[bytes], parameters: dict[str, float]) -> tuple[int, frozenset[int]]:
        """The first call. Returns the trainer's seed, and the capabilities that both sides have."""
        era = self._era
        hello = wire.text(Hello.NAME, "StandIn") + wire.text(Hello.PROTOCOL, era.protocol)
        if not era.since("API-11"):
            hello += announcement(brains)
        if not era.since("API-13"):
            entries = (wire.text(Entry.KEY, key) + wire.real(Entry.VALUE, value) for key, value in parameters.items())
            hello += wire.message(Hello.RESET_PARAMETERS, b"".join(wire.message(Wrapper.ITEMS, e) for e in entries))
        if era.since("0.15.0"):
            hello += wire.text(Hello.PACKAGE, era.package)
        hello += wire.blob(Hello.CAPABILITIES, b"".join(wire.integer(flag, True) for flag in sorted(era.capabilities)))
        welcome = wire.child(self._exchange(wire.message(Body.INITIALIZATION, hello)), Body.INITIALIZATION)
        self._check(welcome)
        theirs = wire.child(welcome, Welcome.CAPABILITIES)
        return wire.number(welcome, Welcome.SEED), frozenset(f for f in era.capabilities if wire.number(theirs, f))

    def step(self, output: bytes) -> wire.Fields:
        """Sends a UnityOutput, and returns the trainer's next command."""
        reply = self._exchange(output)
        if Body.STEP not in reply and not self._era.since("API-11"):
            raise BreachError("a reply came without a command")
        return wire.child(reply, Body.STEP)

    def say_goodbye(self) -> None:
        """Blocks until the trainer answers, as Unity does."""
        self._send(header(CLOSING))

    def close(self) -> None:
        self._channel.close()

    def _check(self, welcome: wire.Fields) -> None:
        protocol, package = (wire.joined(welcome, field).decode() for field in (Welcome.PROTOCOL, Welcome.PACKAGE))
        if self._era.since("0.16.0") and not re.fullmatch(r"\d+(\.\d+){1,3}", protocol):
            raise BreachError("the handshake lacks a numeric protocol version")
        if self._era.since("1.0.0") and Welcome.CAPABILITIES not in welcome:
            raise BreachError("the handshake lacks capabilities")
        if self._era.package == "1.0.8" and [int(number) for number in re.findall(r"\d+", package)] >= [0, 26]:
            raise BreachError(f"package 1.0.8 refuses a trainer of version {package}")

    def _send(self, request: bytes) -> wire.Fields:
        try:
            reply = self._call(request)
        except grpc.RpcError as error:
            raise ClosedError(error.code().name) from None
        self._report.exchanges += 1
        return wire.parse(reply)

    def _exchange(self, output: bytes) -> wire.Fields:
        reply = self._send(header(CARRY_ON) + wire.blob(Envelope.OUTPUT, output))
        if wire.number(wire.child(reply, Envelope.HEADER), Header.STATUS) != CARRY_ON:
            raise ClosedError("closed by the trainer")
        return wire.child(reply, Envelope.INPUT)
