"""The game loop of a Unity build: send the agents' records, wait for the trainer, do as it says."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from tf_trainers.sandbox import wire
from tf_trainers.sandbox.behavior import Academy, Behavior, Record
from tf_trainers.sandbox.brains import read_actions
from tf_trainers.sandbox.connection import ClosedError, Connection, announcement
from tf_trainers.sandbox.fields import Body, Capability, Entry, StepInput, StepOutput, Wrapper
from tf_trainers.sandbox.games import GAMES
from tf_trainers.sandbox.options import Options
from tf_trainers.sandbox.report import BreachError
from tf_trainers.sandbox.side_channels import statistic

RESET, QUIT = 1, 2
SEGMENTATION_FAULT = 139
NOBODY = np.arange(0)


class UnityPlayer:
    def __init__(self, options: Options) -> None:
        self._options, self._academy = options, Academy(options)
        self._era, self.report = self._academy.era, self._academy.report
        self._connection = Connection(options.port, self._era, self.report)
        self._ticks = 0  # Since the academy's last reset.
        self._spawn()

    def run(self) -> int:
        """Plays until the connection ends, and returns the exit status."""
        try:
            self._handshake()
            self._play()
        except ClosedError as reason:
            self._write_report(str(reason))
        except BreachError as breach:
            self.report.breach(str(breach))
            self._write_report("protocol breach")
            print(f"sandbox: {breach}", file=sys.stderr)
            return 1
        finally:
            self._connection.close()
        return 0

    def _spawn(self) -> None:
        options = self._options
        self._rng = np.random.default_rng(self.report.seed & 0xFFFFFFFF)
        first_id = 0 if self._era.since("API-14") else -50_000  # Old SDKs use instance ids, which are often negative.
        self._behaviors = [
            Behavior(
                GAMES[name](self._rng, options.agents), self._academy, first_id + 10_000 * i, i < len(options.game)
            )
            for i, name in enumerate(filter(None, [*options.game, options.scripted]))
        ]
        self._latecomer = self._behaviors.pop() if options.late else None

    def _handshake(self) -> None:
        brains = [brain for behavior in self._behaviors for brain in behavior.brains()]
        parameters = {key: value for behavior in self._behaviors for key, value in behavior.game.parameters.items()}
        self.report.seed, self._academy.capabilities = self._connection.greet(brains, parameters)
        self._check_capabilities()
        first_reset = self._connection.step(b"")
        if self._era.protocol not in ("API-4", "API-11", "API-12"):  # These drop the first reset's parameters.
            self._academy.side_channels.receive(first_reset, resetting=True)
        self._spawn()

    def _check_capabilities(self) -> None:
        shared = self._academy.capabilities
        for game in (GAMES[name] for name in self._options.game):
            if game.continuous and game.branches and Capability.HYBRID_ACTIONS not in shared:
                raise BreachError("the trainer does not take hybrid actions")
            if any(len(shape) == 2 for shape in game.shapes) and Capability.VARIABLE_LENGTH not in shared:
                raise BreachError("the trainer does not take variable-length observations")

    def _play(self) -> None:
        endings: dict[Behavior, list[Record]] = {}
        while True:
            global_done = self._begin_tick()
            # Episodes mostly end between decisions, and are then sent in a message of their own.
            between = self._era.since("0.16.0") and any(endings.values()) and self._rng.random() < 0.8
            asked = {b: NOBODY if between else self._deciding(b, global_done) for b in self._behaviors}
            sent = {b: endings.get(b, []) + b.records(who) for b, who in asked.items()}
            reply = self._connection.step(self._output(sent, global_done))
            endings = {}
            if not self._obey(reply):
                continue
            answers = self._answers(reply)
            for behavior, who in asked.items():
                if not len(who):
                    continue
                if behavior.trainable:
                    messages = self._match(behavior, sent[behavior], len(who), answers)
                    endings[behavior] = behavior.advance(who, *read_actions(behavior.game, messages, self._era))
                else:
                    behavior.advance(who, *behavior.game.expert(who))
            self._ticks += 1
            self.report.read_clock()
            if self._options.step_ms and not between:
                time.sleep(self._options.step_ms / 1000)
            self._misbehave()

    def _begin_tick(self) -> bool:
        """Lets in a late behavior. Returns whether the academy has just ended its own episode."""
        if self._latecomer and self.report.steps >= self._options.late:
            self._behaviors.append(self._latecomer)
            self._latecomer = None
        if not 0 < self._options.global_done <= self._ticks:
            return False
        self._ticks = 0
        for behavior in self._behaviors:
            behavior.interrupt()
        return True

    def _deciding(self, behavior: Behavior, global_done: bool) -> np.ndarray:
        game = behavior.game
        if game.group_size:
            return np.flatnonzero(behavior.playing)
        if not self._options.ragged or not behavior.announced or game.teams > 1 or global_done:
            return behavior.everyone
        return self._rng.permutation(game.size)[: self._rng.integers(1, game.size + 1)]

    def _output(self, sent: dict[Behavior, list[Record]], global_done: bool) -> bytes:
        step, brains = wire.integer(StepOutput.GLOBAL_DONE, global_done), []
        for behavior, records in sent.items():
            for key in behavior.keys:
                infos = [wire.message(Wrapper.ITEMS, info) for agent, info in records if behavior.key_of[agent] == key]
                entry = wire.text(Entry.KEY, key) + wire.message(Entry.VALUE, b"".join(infos))
                step += wire.message(StepOutput.INFOS, entry)
            if records and not behavior.announced:
                behavior.announced = True
                brains += behavior.brains() if self._era.since("API-11") else []
        if self._era.since("0.16.0") and self.report.exchanges % 100 == 0:
            step += wire.blob(StepOutput.SIDE_CHANNEL, statistic("StandIn/Seven", 7))
        return wire.message(Body.STEP, step) + wire.blob(Body.INITIALIZATION, announcement(brains))

    def _obey(self, reply: wire.Fields) -> bool:
        """Carries out all of a reply but its actions. Returns whether it is a step."""
        command = wire.number(reply, StepInput.COMMAND)
        self._academy.side_channels.receive(reply, resetting=command == RESET)
        if command == QUIT:
            raise ClosedError("told to quit")
        if command == RESET:
            if self._era.protocol in ("API-11", "API-12") and StepInput.RESET_PARAMETERS not in reply:
                raise BreachError("a reset came without environment parameters")
            self.report.resets += 1
            self._ticks = 0
            for behavior in self._behaviors:
                behavior.reset()
        return command != RESET

    def _answers(self, reply: wire.Fields) -> dict[str, list[bytes]]:
        answers = {
            wire.joined(entry, Entry.KEY).decode(): wire.child(entry, Entry.VALUE).get(Wrapper.ITEMS, [])
            for entry in map(wire.parse, reply.get(StepInput.ACTIONS, []))
        }
        for key in answers:
            if not any(behavior.trainable and key in behavior.keys for behavior in self._behaviors):
                raise BreachError(f"actions came for {key}, which takes none")
        return answers

    def _match(
        self, behavior: Behavior, sent: list[Record], asked: int, answers: dict[str, list[bytes]]
    ) -> list[bytes]:
        """The actions for the last `asked` of the records `sent`, in that order."""
        terminal = len(sent) - asked
        # API-14 and 0.15.0 want an action even for a terminal record, and discard it.
        waiting = range(terminal if self._era.since("0.16.0") else 0, len(sent))
        found: dict[int, bytes] = {}
        for key in behavior.keys:
            rows = [row for row in waiting if behavior.key_of[sent[row][0]] == key]
            actions = answers.get(key, [])
            if len(actions) != len(rows):
                raise BreachError(f"{len(actions)} actions for {len(rows)} agents of {key}")
            found.update(zip(rows, actions, strict=True))
        return [found[row] for row in range(terminal, len(sent))]

    def _misbehave(self) -> None:
        options, steps = self._options, self.report.steps
        if 0 < options.quit_after <= steps:
            self._connection.say_goodbye()
            raise ClosedError("quit on purpose")
        if 0 < options.crash_after <= steps:
            self._write_report("crashed on purpose")
            os._exit(SEGMENTATION_FAULT)
        if 0 < options.hang_after <= steps:
            self._write_report("hung on purpose")
            time.sleep(600)

    def _write_report(self, ending: str) -> None:
        if self._options.report:
            self.report.write(Path(self._options.report), ending)
