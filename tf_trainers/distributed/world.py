"""Starts MPI, and finds this process's place among the ranks."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from tf_trainers.errors import ClusterError, InstallError

logger = logging.getLogger(__name__)

# How many processes were started: by MPICH's or Intel's mpiexec, by Open MPI's, and by srun.
_LAUNCHED_COUNTS = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_LAUNCHER_PREFIXES = ("PMI_", "PMIX_", "OMPI_", "HYDI_", "HYDRA_", "MPI_LOCAL")


class World(NamedTuple):
    comm: Any
    rank: int
    size: int
    local_rank: int  # Among the ranks of this host.
    first_game: int  # How many games the ranks before this one have.


def join_world(games: int) -> World:
    """Returns once every rank has called it. `games` is this rank's count."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:  # The latter when mpi4py finds no library.
        raise InstallError(
            f"--distributed needs mpi4py and an MPI library ({str(error).splitlines()[0]}). "
            'Run: pip install "tf-trainers[mpi]". On a machine that has no MPI of its own, also: pip install mpich'
        ) from error
    rank, size = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
    library = MPI.get_vendor()[0]
    if size == 1:
        _check_alone(library)
    if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise ClusterError(f"This {library} cannot be called from a thread. Use an MPI that is built with threads.")
    comm = MPI.COMM_WORLD.Dup()  # A script's own messages stay apart.
    host = comm.Split_type(MPI.COMM_TYPE_SHARED, key=rank)
    local_rank = host.rank
    host.Free()
    counts = np.zeros(size, np.int64)
    comm.Allgather(np.array([games], np.int64), counts)
    return World(comm, rank, size, local_rank, int(counts[:rank].sum()))


def _check_alone(library: str) -> None:
    launched = next((os.environ[name] for name in _LAUNCHED_COUNTS if name in os.environ), None)
    if launched is None:
        logger.warning("--distributed finds no other ranks, so this one trains alone. Start it with mpiexec or srun.")
    elif launched != "1":
        raise ClusterError(
            f"{launched} processes were started, but each finds itself alone, so the launcher does not match the MPI "
            f"library, which is {library}. Use that library's own mpiexec, or give srun --mpi=pmi2 or --mpi=pmix."
        )


@contextmanager
def launcher_hidden() -> Iterator[None]:
    """A game that inherited these variables, and used MPI itself, would claim this rank's place."""
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(_LAUNCHER_PREFIXES)}
    try:
        yield
    finally:
        os.environ.update(hidden)
