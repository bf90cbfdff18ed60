"""The gRPC server that games call, on grpcio's public interface. `polled_server` is the faster twin."""

import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Protocol

import grpc

from tf_trainers.unity import limits, ports

SERVICES = "communicator_objects.UnityToExternal", "communicator_objects.UnityToExternalProto"
OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or two runs could share a port unnoticed.
    ("grpc.max_receive_message_length", limits.MESSAGE_BYTES),
    ("grpc.server_max_unrequested_time_in_server", 7 * 24 * 3600),  # By default, a long update would drop calls.
)
DRAIN_SECONDS = 0.5  # How long the last replies get to leave.


class Call(NamedTuple):
    """A message, whose sender blocks until `answer` is called, once."""

    port: int
    peer: str
    message: bytes
    answer: Callable[[bytes], object]


class Server(Protocol):
    def listen(self, hosts: list[str], port: int) -> None:
        """Adds a port."""

    def poll(self, timeout: float) -> Call | None:
        """The next call on any port, or None after `timeout` seconds."""

    def close(self) -> None:
        """Fails the calls that are still open, and frees the ports."""


class ThreadedServer:
    def __init__(self) -> None:
        self._servers: list[grpc.Server] = []
        self._calls: queue.SimpleQueue[Call] = queue.SimpleQueue()

    def listen(self, hosts: list[str], port: int) -> None:
        method = {"Exchange": grpc.unary_unary_rpc_method_handler(partial(self._exchange, port))}
        handlers = [grpc.method_handlers_generic_handler(service, method) for service in SERVICES]
        # A game needs one thread. The others keep stray clients from taking its place.
        server = grpc.server(ThreadPoolExecutor(16), handlers, options=OPTIONS)
        try:
            for address in ports.addresses(hosts, port):
                server.add_insecure_port(address)
        except RuntimeError:
            raise ports.port_taken(port) from None
        server.start()
        self._servers.append(server)

    def poll(self, timeout: float) -> Call | None:
        try:
            return self._calls.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None

    def close(self) -> None:
        servers, self._servers = self._servers, []
        for stopped in [server.stop(DRAIN_SECONDS) for server in servers]:
            stopped.wait()

    def _exchange(self, port: int, message: bytes, context: grpc.ServicerContext) -> bytes:
        replies: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        if not context.add_callback(lambda: replies.put(b"")):  # Frees this thread if the call is cancelled.
            return b""
        self._calls.put(Call(port, context.peer(), message, replies.put))
        return replies.get()
