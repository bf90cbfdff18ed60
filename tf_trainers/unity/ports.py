"""Which addresses and ports to listen on."""

import errno
import os
import socket

from tf_trainers.errors import GameError

EDITOR_PORT, OLD_EDITOR_PORT = 5004, 5005
_LOOPBACK, _LOOPBACK_6 = "127.0.0.1", "::1"


class PortTakenError(GameError):
    """Something else listens there."""


def hosts_for(listen_address: str) -> list[str]:
    """Games dial `localhost`, which may mean either loopback address, so both are always served."""
    address = listen_address.strip("[]")
    if address in ("0.0.0.0", "::"):
        return [address]
    hosts = [_LOOPBACK, _LOOPBACK_6] if _bind_error(_LOOPBACK_6, 0) is None else [_LOOPBACK]
    return hosts if address in ("localhost", _LOOPBACK, _LOOPBACK_6) else [*hosts, address]


def is_free(hosts: list[str], port: int) -> bool:
    return all(_bind_error(host, port) is None for host in hosts)


def free_port(hosts: list[str]) -> int:
    for _ in range(20):
        with socket.create_server((_LOOPBACK, 0)) as probe:
            port = probe.getsockname()[1]
        if is_free(hosts, port):
            break
    return port


def addresses(hosts: list[str], port: int) -> list[str]:
    """The addresses in gRPC's form, after a check that gives a better message than gRPC does."""
    for host in hosts:
        error = _bind_error(host, port)
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise port_taken(port)
        if error:
            raise GameError(f"Cannot listen on {host}, port {port}: {error}. Check listen_address and --base-port.")
    return [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host in hosts]


def port_taken(port: int) -> GameError:
    return PortTakenError(
        f"Port {port} is in use, perhaps by another run. End that run, or choose another --base-port."
    )


def _bind_error(host: str, port: int) -> Exception | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            if os.name == "posix":  # As gRPC does, so that a run that has just ended does not hold the port.
                probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind((host, port))
    except (OSError, OverflowError) as error:
        return error
    return None
