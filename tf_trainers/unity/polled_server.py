"""A gRPC server that the calling thread drives. It is the only user of grpcio's private interface.

`grpc.server` passes each call through two more Python threads, which costs more than the rest of a step, and its
reply cannot leave while the trainer holds the GIL. Here `poll` receives and `answer` sends, both at once.
"""

import logging
import os
import time
from functools import partial
from typing import Any

import grpc

from tf_trainers.cores import usable_cores
from tf_trainers.unity import ports
from tf_trainers.unity.server import DRAIN_SECONDS, OPTIONS, SERVICES, Call, Server, ThreadedServer

logger = logging.getLogger(__name__)

_METHODS = [f"/{service}/Exchange".encode() for service in SERVICES]
_AWAKE_SECONDS = 0.002
_AT_ONCE = 0.0  # A deadline long past. gRPC rounds the present up, and would sleep for a millisecond.


def open_server() -> Server:
    """A polled server if one exchange with it works on this grpcio, otherwise a threaded one."""
    try:
        _try_exchange()
    except Exception as error:
        logger.warning("Using a slower gRPC server, as the fast one fails on grpcio %s: %r", grpc.__version__, error)
        return ThreadedServer()
    return PolledServer()


class PolledServer:
    # Each operation's tag is the method that handles its completion. Tags thereby also keep the queue alive,
    # whose destructor would block for as long as an operation is open.

    def __init__(self) -> None:
        from grpc._cython import cygrpc

        self._core: Any = cygrpc
        self._queue = self._core.CompletionQueue()
        self._servers: list[Any] = []
        self._open: dict[object, Any] = {}  # A server cannot stop while anything else refers to one of its calls.
        self._closing = False
        self._cores = usable_cores()
        self._last_wait = 0.0

    def listen(self, hosts: list[str], port: int) -> None:
        addresses = ports.addresses(hosts, port)
        server = self._core.Server(OPTIONS, False)
        server.register_completion_queue(self._queue)
        bound = [server.add_http2_port(address.encode()) for address in addresses]
        server.start()
        self._servers.append(server)
        if not all(bound):
            raise ports.port_taken(port)
        self._await_call(server, port)

    def poll(self, timeout: float) -> Call | None:
        if timeout <= 0:
            return self._next_call(_AT_ONCE)
        started = time.time()
        call = self._watch(min(timeout, _AWAKE_SECONDS)) if self._stays_awake() else None
        call = call or self._next_call(started + timeout)
        self._last_wait = time.time() - started
        return call

    def _stays_awake(self) -> bool:
        """A core that has slept wakes with cold caches, which matters if games are quick. They must not need it."""
        return self._last_wait < _AWAKE_SECONDS and len(self._servers) < self._cores and hasattr(os, "sched_yield")

    def _watch(self, seconds: float) -> Call | None:
        deadline = time.monotonic() + seconds
        while not (call := self._next_call(_AT_ONCE)) and time.monotonic() < deadline:
            os.sched_yield()
        return call

    def _next_call(self, deadline: float) -> Call | None:
        while (event := self._queue.poll(deadline)).tag is not None:
            if call := event.tag(event):
                return call
        return None

    def close(self) -> None:
        if self._closing:
            return
        self._closing = True
        for server in self._servers:
            server.shutdown(self._queue, partial(self._stopped, server))
        while self._open:
            self._open.popitem()[1].cancel()
        self._drain()
        for server in self._servers:
            server.cancel_all_calls()
        self._drain()

    def _drain(self) -> None:
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._servers and time.monotonic() < deadline:
            self.poll(0.002)

    def _await_call(self, server: Any, port: int) -> None:
        server.request_call(self._queue, self._queue, partial(self._called, server, port))

    def _called(self, server: Any, port: int, event: Any) -> None:
        if self._closing:
            return
        self._await_call(server, port)
        if not event.success:
            return
        if event.call_details.method in _METHODS:
            receive = (self._core.ReceiveMessageOperation(0),)
            event.call.start_server_batch(receive, partial(self._received, event.call, port))
        else:
            event.call.cancel(self._core.StatusCode.unimplemented, "This port serves a Unity game.")

    def _received(self, call: Any, port: int, event: Any) -> Call | None:
        message = event.batch_operations[0].message()
        if message is None or self._closing:
            call.cancel()
            return None
        key = object()
        self._open[key] = call
        return Call(port, call.peer(), message, partial(self._answer, key))

    def _answer(self, key: object, reply: bytes) -> None:
        core = self._core
        if call := self._open.pop(key, None):
            operations = (
                core.SendInitialMetadataOperation(None, 0),
                core.SendMessageOperation(reply, 0),
                core.SendStatusFromServerOperation(None, core.StatusCode.ok, b"", 0),
                core.ReceiveCloseOnServerOperation(0),
            )
            call.start_server_batch(operations, self._sent)

    def _sent(self, event: Any) -> None:
        """A reply that fails needs nothing from here: its game exits or falls silent, and that is noticed."""

    def _stopped(self, server: Any, event: Any) -> None:
        self._servers.remove(server)
        server.destroy()


def _try_exchange() -> None:
    server, hosts = PolledServer(), ["127.0.0.1"]
    try:
        port = ports.free_port(hosts)
        server.listen(hosts, port)
        with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
            reply = channel.unary_unary(_METHODS[0].decode()).future(b"ping")
            if call := server.poll(5):
                call.answer(call.message)
            if reply.result(5) != b"ping":
                raise ValueError("the reply differs from what was sent")
    finally:
        server.close()
