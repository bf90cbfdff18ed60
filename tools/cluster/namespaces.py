"""Trains with each rank in a network namespace of its own, as if on its own machine. It needs root and iproute2.

    python -m cluster.namespaces --ranks 3

The namespaces are joined by a bridge in one more, so no packet can reach this machine's own interfaces.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cluster.jobs import MPIEXEC, sandbox_job

_PREFIX = f"tf-trainers-{os.getpid()}-"
# mpiexec calls this as it would ssh: options, a host, then a command line.
_REMOTE_SHELL = f"""#!/bin/sh
while [ "${{1#-}}" != "$1" ]; do shift; done
host=$1; shift
exec ip netns exec "{_PREFIX}$host" sh -c "$*"
"""
_OVER_TCP = {"UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "eth0"}


def ip(*arguments: str) -> str:
    return subprocess.run(["ip", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextmanager
def network(hosts: list[str]) -> Iterator[None]:
    with ExitStack() as undo:
        for name in ("switch", *hosts):
            ip("netns", "add", _PREFIX + name)
            undo.callback(ip, "netns", "delete", _PREFIX + name)
        switch = "-n", f"{_PREFIX}switch"
        ip(*switch, "link", "add", "bridge0", "up", "type", "bridge")
        for number, host in enumerate(hosts):
            port, own = f"port{number}", ("-n", _PREFIX + host)
            ip(*switch, "link", "add", port, "type", "veth", "peer", "name", "eth0", "netns", _PREFIX + host)
            ip(*switch, "link", "set", port, "master", "bridge0", "up")
            ip(*own, "address", "add", f"{host}/24", "dev", "eth0")
            ip(*own, "link", "set", "eth0", "up")
            ip(*own, "link", "set", "lo", "up")
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ranks", type=int, choices=range(2, 9), default=3)
    hosts = [f"192.0.2.{rank + 1}" for rank in range(parser.parse_args().ranks)]
    with network(hosts), sandbox_job("pick-ppo", {}) as job:
        shell = job.folder / "remote-shell"
        shell.write_text(_REMOTE_SHELL)
        shell.chmod(0o755)
        command = ["ip", "netns", "exec", _PREFIX + hosts[0], MPIEXEC, "-iface", "eth0", "-hosts", ",".join(hosts)]
        command += ["-launcher", "ssh", "-launcher-exec", str(shell)]
        for rank in range(len(hosts)):
            # The games' ports clash unless the ranks are really apart.
            flags = "--distributed", "--results-dir", f"disk-{rank}", "--base-port", 6000 - rank, "--seed", 1
            command += [*([":"] if rank else []), "-n", "1", *job.learn(*flags)]
        job.launch(command, _OVER_TCP)
        job.finish()
        print(job.output())
        for rank, host in enumerate(hosts):
            traffic = json.loads(ip("-n", _PREFIX + host, "-json", "-stats", "link", "show", "eth0"))[0]["stats64"]
            sent, received = (traffic[way]["bytes"] / 1e6 for way in ("tx", "rx"))
            files = sum(path.is_file() for path in job.folder.glob(f"disk-{rank}/**/*"))
            print(f"Rank {rank} at {host}: sent {sent:.1f} MB, received {received:.1f} MB, wrote {files} files.")
        reward = float(re.findall(r"mean reward (\S+)", job.output())[0])
        if reward < 0.9 or len(set(re.findall(r"Rank: (\d+)", job.output()))) < len(hosts):
            sys.exit("The ranks did not all play, or did not learn the game.")


if __name__ == "__main__":
    main()
