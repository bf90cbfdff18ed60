"""Real processes under mpiexec, which talk through shared memory only."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import textwrap
from contextlib import contextmanager

import psutil
import pytest

from tf_trainers import sandbox
from tf_trainers.distributed.world import join_world
from tf_trainers.errors import InstallError
from tf_trainers.saving.stems import stems_in

MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts"))
needs_mpi = pytest.mark.skipif(sys.platform == "win32", reason="the mpich wheel has no build for Windows")
LEARN = sys.executable, "-m", "tf_trainers.cli.learn"
PREAMBLE = """
import os, signal, time
import numpy as np
from tf_trainers.distributed import link as links
from tf_trainers.distributed.ranks import linked, next_message
from tf_trainers.distributed.world import join_world
"""


@contextmanager
def started(folder, *command, **variables):
    environment = os.environ | {"UCX_TLS": "self,sm", "OPENBLAS_NUM_THREADS": "1"} | variables
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as job:
        try:
            yield job
        finally:
            job.kill()


def finished(folder, *command, **variables):
    with started(folder, *command, **variables) as job:
        output = job.communicate(timeout=120)[0]
    return job.returncode, output


def ranks(count):
    return MPIEXEC, "-iface", "lo", "-n", str(count)


def script(text):
    return sys.executable, "-c", PREAMBLE + textwrap.dedent(text)


@needs_mpi
def test_long_messages_arrive_whole_and_in_order_while_the_receiver_is_busy(tmp_path):
    text = """
        links.PIECE_BYTES = 100_000
        world = join_world(games=2 + int(os.environ["PMI_RANK"]))
        assert (world.local_rank, world.first_game) == [(0, 0), (1, 2), (2, 5)][world.rank]
        with linked(world, 60) as link:
            assert not [name for name in os.environ if name.startswith("PMI")]
            if world.rank:
                link.send(0, np.arange(500_000) * world.rank)
                link.send(0, "last")
                next_message(link, lambda: False)
            else:
                while link._inbox.qsize() < 4:  # Nothing here calls MPI.
                    time.sleep(0.01)
                letters = sorted((link.receive() for _ in range(4)), key=lambda letter: letter[0])
                for rank in (1, 2):
                    (_, numbers), (_, last) = letters[2 * rank - 2 : 2 * rank]
                    print(np.array_equal(numbers, np.arange(500_000) * rank), last)
    """
    assert finished(tmp_path, *ranks(3), *script(text)) == (0, "True last\n" * 2)


@needs_mpi
def test_a_frozen_rank_is_named_and_the_job_ends_but_a_quiet_one_is_left_alone(tmp_path):
    text = """
        with linked(world := join_world(1), 3) as link:
            if world.rank == 2:
                time.sleep(1)
                os.kill(os.getpid(), signal.SIGSTOP)
            while True:
                next_message(link, lambda: False)
    """
    status, output = finished(tmp_path, *ranks(3), *script(text))
    assert status
    assert re.findall(r"Rank (\d) has been silent for 3 s", output) == ["2"]


@needs_mpi
def test_a_config_that_one_rank_lacks_ends_all_with_one_message(tmp_path):
    flags = "--env", str(sandbox.build(tmp_path / "game")), "--distributed"
    waiting = script("with linked(join_world(1), 60) as link: print(link.receive(60)[1].reason)")
    status, output = finished(tmp_path, *ranks(1), *waiting, ":", "-n", "1", *LEARN, "absent.yaml", *flags)
    assert "absent.yaml" in output and len(output.splitlines()) == 1
    status, output = finished(tmp_path, *ranks(2), *LEARN, "absent.yaml", *flags)
    assert (status, output.count("[ERROR]")) == (1, 1)


@needs_mpi
def test_a_world_of_one_does_not_pass_unnoticed(tmp_path):
    status, output = finished(tmp_path, *script("join_world(1)"))
    assert not status and "trains alone" in output
    status, output = finished(tmp_path, *script("join_world(1)"), OMPI_COMM_WORLD_SIZE="4")
    assert status and "4 processes were started, but each finds itself alone" in output


def test_without_the_extra_the_flag_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(InstallError, match=r"tf-trainers\[mpi\]"):
        join_world(1)


def test_a_run_without_the_flag_does_not_load_mpi(play, monkeypatch, uncompiled):
    monkeypatch.setenv("PMI_SIZE", "4")
    play("pick", "--quit-after 16", inference=True, max_lifetime_restarts=0)
    assert "mpi4py" not in sys.modules


@needs_mpi
def test_a_signal_to_one_rank_saves_the_run_and_leaves_nothing_running(tmp_path):
    game = sandbox.build(tmp_path / "game", "--game", "pick", "--step-ms", 10, "--report", "reports")
    settings = {"max_steps": 10**9, "summary_freq": 1000, "network_settings": {"hidden_units": 8, "num_layers": 1}}
    (tmp_path / "config.yaml").write_text(json.dumps({"behaviors": {"Pick": settings}}))
    with started(tmp_path, *ranks(2), *LEARN, "config.yaml", "--env", game, "--distributed") as job:
        assert any("Rank: 1. Mean Reward" in line for line in job.stdout)
        processes = psutil.Process(job.pid).children(recursive=True)
        by_rank = {each.environ().get("PMI_RANK"): each for each in processes if "--distributed" in each.cmdline()}
        games = [each for each in processes if "--mlagents-port" in each.cmdline()]
        assert [each.environ().get("PMI_RANK") for each in games] == [None, None]
        by_rank["1"].send_signal(signal.SIGTERM)
        output = job.communicate(timeout=120)[0]
    assert job.returncode == 0, output
    assert "Rank 1: It was told to stop. Saving, then exiting." in output
    assert stems_in(tmp_path / "results/ppo/Pick")[-1].step >= 1000
    assert (tmp_path / "results/ppo/Pick.onnx").exists()
    assert not psutil.wait_procs(processes, 10)[1]
