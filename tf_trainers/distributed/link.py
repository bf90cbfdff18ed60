"""Carries messages between rank 0 and the others, and notices a rank that has gone silent."""

import logging
import queue
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from tf_trainers.distributed.messages import Goodbye
from tf_trainers.distributed.wire import decode, encode
from tf_trainers.distributed.world import World
from tf_trainers.errors import ClusterError

logger = logging.getLogger(__name__)

PIECE_BYTES = 1 << 24  # Most MPI libraries count a message's bytes in 31 bits.
_SHORTEST_NAP, _LONGEST_NAP = 0.0001, 0.004
_BEAT_SECONDS = 0.25  # Well within the least patience that another rank may have been given.
_LEAST_WAIT_AT_END = 60  # A rank may be importing TensorFlow, or closing its games.


class _Tag(IntEnum):
    PIECE = 0  # More of the message follows.
    MESSAGE = 1
    GOODBYE = 2
    BEAT = 3


@dataclass
class _Line:
    """To one other rank. Requests stand beside their buffers, which have to outlive them."""

    sending: deque[tuple[Any, Any]] = field(default_factory=deque)
    receiving: deque[tuple[Any, bytearray, int]] = field(default_factory=deque)
    pieces: list[bytearray] = field(default_factory=list)
    since_heard: float = 0
    since_spoken: float = 0
    heard_goodbye: bool = False
    said_goodbye: bool = False
    lost: bool = False

    @property
    def is_closed(self) -> bool:
        return self.lost or (self.heard_goodbye and self.said_goodbye and not self.sending)


class Link:
    """A thread makes all MPI calls, so messages move during an update. It polls and naps, since MPI's waits spin."""

    def __init__(self, world: World, patience: float) -> None:
        """patience: the seconds of silence after which a rank counts as lost."""
        from mpi4py import MPI

        self.world, self._mpi, self._patience = world, MPI, patience
        # Whoever gives up ends the whole job, so the others leave rank 0 the time to save first.
        self._longest_silence = patience * (3 if world.rank else 1)
        self._lines = {rank: _Line() for rank in ([0] if world.rank else range(1, world.size))}
        self._outbox: queue.SimpleQueue[tuple[int, bytes, _Tag]] = queue.SimpleQueue()
        self._inbox: queue.SimpleQueue[tuple[int, bytearray | ClusterError]] = queue.SimpleQueue()
        self._given_up = False
        self._thread = threading.Thread(target=self._run, name="link", daemon=True)
        self._thread.start()

    @property
    def others(self) -> list[int]:
        return list(self._lines)

    def send(self, rank: int, message: object) -> None:
        """Never waits for the other rank."""
        self._outbox.put((rank, encode(message), _Tag.GOODBYE if isinstance(message, Goodbye) else _Tag.MESSAGE))

    def receive(self, timeout: float = 0) -> tuple[int, Any] | None:
        """The next message, after its sender's rank."""
        try:
            rank, data = self._inbox.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(data, ClusterError):
            raise data
        return rank, decode(data)

    def close(self, goodbye: Goodbye) -> list[int]:
        """Waits for the others' goodbyes. Returns the ranks that gave none; the job is then aborted at exit."""
        for rank in self._lines:
            self.send(rank, goodbye)
        # Saving takes rank 0 as long as it takes.
        self._thread.join(None if self.world.rank else max(self._patience, _LEAST_WAIT_AT_END))
        self._given_up = True
        self._thread.join()
        missing = [rank for rank, line in self._lines.items() if line.lost or not line.is_closed]
        if missing:
            from mpi4py.run import set_abort_status

            set_abort_status(1)  # Or MPI's own ending would wait for them for ever.
        return missing

    def _run(self) -> None:
        lines, before = self._lines.values(), time.monotonic()
        stirred = before
        try:
            while not (self._given_up or all(line.is_closed for line in lines)):
                # MPI moves a long message only while it is being called, so naps are short while one is moving.
                moving = any(line.sending or line.receiving for line in lines)
                nap = (before - stirred) / 4 if moving else _LONGEST_NAP
                posted = self._start_sending(min(max(nap, _SHORTEST_NAP), _LONGEST_NAP))
                arrived, completed = self._start_receiving(), self._complete()
                now = time.monotonic()
                if posted or arrived or completed:
                    stirred = now
                self._keep_watch(min(now - before, 1))  # Time in which the job was suspended is nobody's silence.
                before = now
        except Exception as error:
            logger.debug("The link has failed.", exc_info=True)
            self._inbox.put((0, ClusterError(f"Rank {self.world.rank} has lost its link to the others: {error!r}")))

    def _start_sending(self, timeout: float) -> bool:
        try:
            rank, data, tag = self._outbox.get(timeout=timeout)
        except queue.Empty:
            return False
        for start in range(0, len(data), PIECE_BYTES):
            end = start + PIECE_BYTES
            self._send_piece(rank, memoryview(data)[start:end], _Tag.PIECE if end < len(data) else tag)
        return True

    def _send_piece(self, rank: int, piece: memoryview | bytes, tag: _Tag) -> None:
        line = self._lines[rank]
        if not line.lost:
            # A beat stays under way until it is received, so that beats do not pile up before a frozen rank.
            send = self.world.comm.Issend if tag == _Tag.BEAT else self.world.comm.Isend
            line.sending.append((send(piece, rank, tag), piece))
            line.since_spoken, line.said_goodbye = 0, tag == _Tag.GOODBYE

    def _start_receiving(self) -> bool:
        status, arrived = self._mpi.Status(), False
        while message := self.world.comm.Improbe(status=status):
            piece, line, arrived = bytearray(status.count), self._lines[status.source], True
            line.receiving.append((message.Irecv(piece), piece, status.tag))
        return arrived

    def _complete(self) -> bool:
        completed = False
        for rank, line in self._lines.items():
            while line.sending and line.sending[0][0].Test():
                line.sending.popleft()
                completed = True
            while line.receiving and line.receiving[0][0].Test():
                _, piece, tag = line.receiving.popleft()
                line.since_heard, completed = 0, True
                if tag != _Tag.BEAT:
                    line.pieces.append(piece)
                if tag in (_Tag.MESSAGE, _Tag.GOODBYE):
                    self._inbox.put((rank, piece if len(line.pieces) == 1 else bytearray().join(line.pieces)))
                    line.pieces, line.heard_goodbye = [], tag == _Tag.GOODBYE
        return completed

    def _keep_watch(self, seconds: float) -> None:
        for rank, line in self._lines.items():
            line.since_heard += seconds
            line.since_spoken += seconds
            if line.since_spoken > _BEAT_SECONDS and not (line.sending or line.said_goodbye):
                self._send_piece(rank, b"", _Tag.BEAT)
            if line.since_heard > self._longest_silence and not (line.heard_goodbye or line.lost):
                line.lost = True
                silence = f"Rank {rank} has been silent for {self._longest_silence:g} s."
                self._inbox.put((rank, ClusterError(f"{silence} Check its machine and network, then use --resume.")))
