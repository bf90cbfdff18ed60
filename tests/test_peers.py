import runpy
from pathlib import Path

import pytest

INSTALLER = runpy.run_path(str(Path(__file__).parents[1] / "tools/benchmarks/install_peers.py"))
listen_on_loopback = INSTALLER["listen_on_loopback"]


@pytest.fixture
def communicator(tmp_path):
    return tmp_path / "rpc_communicator.py"


@pytest.mark.parametrize("quote", "'\"")
def test_a_peer_listens_on_loopback_however_often_it_is_installed(communicator, quote):
    communicator.write_text(f"server.add_insecure_port({quote}[::]:{quote} + port)")
    for _ in range(2):
        listen_on_loopback(communicator)
        assert communicator.read_text() == f"server.add_insecure_port({quote}localhost:{quote} + port)"


def test_a_peer_that_listens_in_an_unknown_way_is_refused(communicator):
    communicator.write_text("server.add_insecure_port(address)")
    with pytest.raises(RuntimeError, match="loopback"):
        listen_on_loopback(communicator)
