"""Installs the original trainers from PyPI into FOLDER/NAME, to measure and compare against.

They need old Pythons, which are found through pyenv. Each is changed to listen on loopback only.
"""

import argparse
import re
import subprocess
from pathlib import Path
from typing import NamedTuple


class Peer(NamedTuple):
    python: str
    installs: list[str]  # The arguments of each `pip install`, in order.


PEERS = {
    "tf1": Peer(
        "3.7",
        ["mlagents==0.20.0 tensorflow==1.15.5 protobuf<3.21 cattrs==1.0.0 h5py<3 tf2onnx==1.6.3 onnx==1.7.0"],
    ),
    "tf2": Peer(
        "3.7",
        ["mlagents==0.23.0 tensorflow-cpu==2.3.4 protobuf<3.21 cattrs==1.0.0 torch==1.7.1 tf2onnx==1.8.5 onnx==1.8.1"],
    ),
    "torch": Peer(
        "3.10",
        [
            "--no-deps --ignore-requires-python mlagents==1.1.0 mlagents-envs==1.1.0",
            "torch==2.2.2 grpcio==1.48.2 numpy==1.23.5 protobuf<3.21 tensorboard==2.14.0 onnx==1.15.0 cattrs<1.7 "
            "h5py pillow pyyaml six attrs huggingface-hub cloudpickle filelock",
        ],
    ),
}


def pyenv(*arguments: str) -> str:
    return subprocess.check_output(["pyenv", *arguments], text=True).strip()


def listen_on_loopback(communicator: Path) -> None:
    """Changes an `rpc_communicator.py`. The originals listen on every interface, with no authentication."""
    code = communicator.read_text().replace("[::]:", "localhost:")
    if not re.search(r"""add_insecure_port\(\s*["']localhost:""", code):
        raise RuntimeError(f"{communicator} cannot be made to listen on loopback only, so do not run it.")
    communicator.write_text(code)


def install(peer: Peer, environment: Path) -> None:
    python = Path(pyenv("prefix", pyenv("latest", peer.python)), "bin", "python")
    subprocess.run([python, "-m", "venv", environment], check=True)
    for arguments in "--upgrade pip wheel setuptools<70", *peer.installs:
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *arguments.split()], check=True)
    (communicator,) = environment.glob("lib/python*/site-packages/mlagents_envs/rpc_communicator.py")
    listen_on_loopback(communicator)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    for name in options.only:
        install(PEERS[name], options.folder.resolve() / name)


if __name__ == "__main__":
    main()
