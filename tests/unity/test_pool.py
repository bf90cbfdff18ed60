"""Whole runs against the sandbox, which has its own encoder and notes every breach of the protocol."""

import socket
import subprocess
import sys
import textwrap
import time

import grpc
import numpy as np
import pytest

from tf_trainers import sandbox
from tf_trainers.errors import ConfigError, GameError
from tf_trainers.games import GameStopped
from tf_trainers.sandbox.eras import PROTOCOLS
from tf_trainers.settings import ConstantSettings, EngineSettings, UniformSettings
from tf_trainers.specs import ActionSpec, BehaviorId
from tf_trainers.stats import Aggregation
from tf_trainers.unity import polled_server, pool, ports
from tf_trainers.unity.conversation import FAREWELL
from tf_trainers.unity.schema import Envelope

HELLO = Envelope(header={"status": 200}, output={"hello": {"protocol": "1.5.0"}}).SerializeToString()
EMPTY = Envelope(header={"status": 200}).SerializeToString()
MASS = {"mass": UniformSettings(min_value=1, max_value=2)}


def python(code):
    return [sys.executable, "-c", textwrap.dedent(code)]


@pytest.fixture
def dial(port):
    """Sends one message to the test's port over connection number `client`, and returns the future reply."""
    channels = {}

    def dial(message, client=0, method="/communicator_objects.UnityToExternalProto/Exchange"):
        if client not in channels:
            options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
            channels[client] = grpc.insecure_channel(f"127.0.0.1:{port}", options)
        return channels[client].unary_unary(method).future(message)

    yield dial
    for channel in channels.values():
        channel.close()


def episode_returns(ticks, name):
    """Each finished episode's reward, as a trainer would add it up."""
    running, finished = {}, []
    for tick in ticks:
        for behavior, (_, endings, decisions) in tick.reports.items():
            if behavior.name != name:
                continue
            if endings:
                pairs = zip(endings.agent_id, endings.reward, strict=True)
                finished += [running.pop(agent) + reward for agent, reward in pairs]
            if decisions:
                for agent, reward in zip(decisions.agent_id, decisions.reward, strict=True):
                    running[agent] = running.get(agent, 0) + reward
    return finished


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_gives_the_same_kind_of_ticks(protocol, start, play, accounts):
    games = start(f"--game balance,grid --protocol {protocol}", parameters={"height": ConstantSettings(value=2.5)})
    ticks = play(games, 60)
    games.close()

    (account,) = accounts()
    assert (account.ending, account.breaches, account.seed) == ("closed by the trainer", {}, 7)
    assert account.parameters[0] == [0, "height", 2.5]
    assert account.engine.get("time_scale") == (20 if PROTOCOLS.index(protocol) >= PROTOCOLS.index("API-13") else None)
    assert [tick.fresh for tick in ticks] == [True] + [False] * 59
    assert ticks[0].info.protocol == protocol
    balance, grid = ticks[0].reports.values()
    assert (balance.spec.actions, grid.spec.actions) == (ActionSpec(continuous=2), ActionSpec(branches=(5,)))
    assert [(obs.shape, obs.dtype) for obs in balance.decisions.obs] == [((12, 8), np.float32)]
    assert [(obs.shape, obs.dtype) for obs in grid.decisions.obs] == [((9, 64, 84, 3), np.uint8)]
    name = next(iter(ticks[0].reports)).name
    ours = episode_returns(ticks, name)
    assert len(ours) > 12
    assert ours == pytest.approx([reward for _, reward in account.episodes[name][: len(ours)]], abs=1e-3)


def test_three_ragged_games_with_teams_groups_and_a_late_behavior(start, play, accounts):
    games = start(
        "--game hybrid,duel,coop --protocol 1.5.0 --ragged --fresh-ids --late 200", num_envs=3, parameters=MASS
    )
    ticks = play(games, lambda ticks: len({tick.game for tick in ticks if tick.stats}) == 3)
    games.close()

    assert [(account.seed, account.breaches) for account in accounts()] == [(7, {}), (8, {}), (9, {})]
    assert len({account.draws["mass"][0] for account in accounts()}) == 3
    assert len(ticks[0].reports) == 3
    assert sorted(behavior.team for behavior in {key for tick in ticks for key in tick.reports}) == [0, 0, 0, 1]
    assert {stat[1:] for tick in ticks for stat in tick.stats} == {(7, Aggregation.AVERAGE)}
    assert any(part.decisions.group_id.all() for tick in ticks for part in tick.reports.values() if part.decisions)


def test_a_camera_looks_the_same_in_any_encoding(start, play):
    plain, floats, stacked = (
        next(iter(play(start(f"--game grid --protocol 1.5.0 {options}"), 1)[0].reports.values())).decisions.obs[0]
        for options in ("", "--package 4.0.1 --uncompressed", "--package 3.0.0 --camera-stack 2")
    )
    assert plain.any()
    np.testing.assert_allclose(floats, plain / 255, atol=1e-6)
    assert np.array_equal(stacked, np.concatenate([0 * plain, plain], axis=3))


def test_untrained_brains_and_global_done(start, play, accounts):
    games = start("--protocol API-5 --name Ball --scripted pick --global-done 3")
    ticks = play(games, 8)
    games.close()
    assert accounts()[0].breaches == {}
    assert {behavior for tick in ticks for behavior in tick.reports} == {BehaviorId("Ball")}
    assert any(len(part.endings.agent_id) == 12 for tick in ticks for part in tick.reports.values() if part.endings)


@pytest.mark.parametrize("protocol", ["API-12", "1.5.0"])
def test_a_reset_applies_parameters_and_the_next_tick_is_fresh(protocol, start, play, accounts):
    games = start(f"--protocol {protocol}")
    play(games, 3)
    games.set_parameters({"height": ConstantSettings(value=4)})
    games.reset()
    assert [tick.fresh for tick in play(games, 2)] == [True, False]
    games.close()
    assert accounts()[0].parameters == [[36, "height", 4]]


def test_an_old_sampler_file_draws_and_resets_at_its_interval(start, play, accounts):
    games = start("--protocol API-10", parameters=MASS, resampling_interval=5)
    ticks = play(games, 14)
    games.close()
    assert [number for number, tick in enumerate(ticks) if tick.fresh] == [0, 6, 12]
    assert [step for step, _, _ in accounts()[0].parameters] == [0, 60, 120]


def test_a_crashed_game_is_restarted_with_its_settings_until_the_limit(start, play, accounts, caplog):
    games = start("--crash-after 24", parameters={"height": ConstantSettings(value=3)})
    assert [tick.fresh for tick in play(games, 4)] == [True, False, True, False]
    assert "Restarting game 0. The game crashed, with exit code 139" in caplog.text
    with pytest.raises(GameError, match=r"restarts-rate-limit-n allows 1 in 60 s.*exit code 139"):
        play(games, 1)
    assert [(account.seed, account.parameters) for account in accounts()] == [
        (7, [[0, "height", 3]]),
        (8, [[0, "height", 3]]),
    ]


def test_a_crash_is_named_once_while_the_trainer_is_busy(start, play, caplog, monkeypatch):
    monkeypatch.setattr(pool, "_BUSY_SECONDS", 0.02)
    games = start("--crash-after 24")
    play(games, 2)
    deadline = time.monotonic() + 30
    while "crashed" not in caplog.text and time.monotonic() < deadline:
        time.sleep(0.1)
    time.sleep(0.1)
    assert caplog.text.count("Game 0 has crashed, with exit code 139") == 1
    assert play(games, 1)[0].fresh


def test_the_others_go_on_while_one_game_hangs(start, play, caplog):
    hangs_if_first = """
        import runpy, sys
        sys.argv += ["--hang-after", "24"] * sys.argv[-1].endswith("Player-0.log")
        runpy.run_module("tf_trainers.sandbox", run_name="__main__")
    """
    games = start(command=python(hangs_if_first), num_envs=2)
    play(games, lambda ticks: {tick.game for tick in ticks} == {0, 1})
    games._seats[0].connection._timeout = 0.5  # Starting may take longer than that.
    ticks = play(games, lambda ticks: any(tick.fresh for tick in ticks[-2:]))
    assert "Restarting game 0. The game sent nothing for 0.5 s" in caplog.text
    assert [tick.game for tick in ticks if tick.fresh] == [0]
    assert sum(tick.game == 1 for tick in ticks) > 20


def test_time_that_the_trainer_spends_is_not_held_against_the_game(start, dial, port):
    games = start(base_port=port, timeout_wait=1)
    time.sleep(1.1)
    assert games.receive() == []
    reply = dial(HELLO)
    while not reply.done():
        games.receive()
    assert Envelope.FromString(reply.result()).input.welcome.seed == 7


def test_a_build_that_quits_past_the_limit_stops_the_run(start, play):
    with pytest.raises(GameStopped, match=r"^The game quit, with exit code 0"):
        play(start("--quit-after 24", max_lifetime_restarts=0), 10)


def test_an_early_exit_shows_the_code_and_the_end_of_the_log(start, play):
    code = r"""
        import sys
        open(sys.argv[-1], "w").write("noise\n" * 9999 + "No \x1b[2Jdisplay found\n")
        sys.exit("on the console")
    """
    with pytest.raises(
        GameError, match=r"(?s)before it connected, with exit code 1.*console.*No \[2Jdisplay"
    ) as raised:
        play(start(command=python(code)), 1)
    assert len(str(raised.value)) < 1000


@pytest.mark.parametrize(
    ("messages", "seen"),
    [
        ([b"junk"], r"Nothing connected to port \d+ within 0.5 s, apart from 1 call"),
        ([HELLO], "gave up on the handshake"),
        ([HELLO, EMPTY, EMPTY], "no agent asked for a decision"),
    ],
)
def test_a_failed_connection_says_what_was_seen(messages, seen, start, play, dial, port):
    games = start(base_port=port, timeout_wait=0.5)
    replies = []
    for message in messages:
        replies.append(dial(message))
        while not replies[-1].done():
            games._seats[0].connection._silence = 0
            games.receive()
    with pytest.raises(GameError, match=seen):
        play(games, 1)


def test_nan_ends_the_run(start, play):
    with pytest.raises(GameError, match=r"Agent 0 of behavior .* sent nan at index 0 in sensor 0"):
        play(start("--nan-after 24"), 10)


def test_the_editor_is_awaited_on_both_ports_and_may_stop(start, play, monkeypatch, caplog, port):
    caplog.set_level("INFO")
    monkeypatch.setattr(ports, "OLD_EDITOR_PORT", port)
    while (main := ports.free_port(["127.0.0.1"])) == port:
        pass
    monkeypatch.setattr(ports, "EDITOR_PORT", main)
    games = start()
    assert f"Listening on port {main}. Start training" in caplog.text
    with subprocess.Popen(sandbox.command("--protocol", "API-10", "--port", port, "--quit-after", 24)) as editor:
        try:
            with pytest.raises(GameStopped):
                play(games, 10)
        finally:
            games.close()
    assert editor.returncode == 0


def test_closing_says_goodbye_to_an_editor_in_mid_step(start, play, port, accounts, tmp_path):
    games = start(base_port=port)
    command = sandbox.command("--mlagents-port", port, "--step-ms", 100, "--report", tmp_path / "reports")
    with subprocess.Popen(command):
        try:
            play(games, 1)
        finally:
            games.close()
    assert accounts()[0].ending == "closed by the trainer"


@pytest.mark.parametrize("private_api", [True, False])
def test_strays_do_not_disturb_a_run_on_either_server(private_api, start, play, dial, port, accounts, monkeypatch):
    if not private_api:
        monkeypatch.setattr(polled_server.PolledServer, "_answer", None)
    games = start("--game limbs --agents 5000", base_port=port)  # Messages of 5 MB pass gRPC's default limit.
    assert isinstance(games._server, polled_server.PolledServer) == private_api
    play(games, 1)
    with socket.create_connection(("127.0.0.1", port)) as browser:
        browser.sendall(b"GET / HTTP/1.1\r\n\r\n")
        strays = [dial(message) for message in (b"\xff junk", HELLO, FAREWELL)]
        lost = dial(b"", method="/some.Other/Method")
        ticks = play(games, lambda ticks: len(ticks) > 1 and all(reply.done() for reply in [*strays, lost]))
    games.close()
    assert [reply.result() for reply in strays] == [FAREWELL] * 3
    assert lost.code() == grpc.StatusCode.UNIMPLEMENTED
    assert not any(tick.fresh for tick in ticks)
    assert accounts()[0].ending == "closed by the trainer"


def test_a_port_serves_one_run_at_a_time(start, port):
    first = start(base_port=port)
    with pytest.raises(GameError, match=f"Port {port} is in use"):
        start(base_port=port)
    first.close()
    first.close()
    assert start(base_port=port).receive() == []


def test_only_loopback_is_served_unless_asked():
    assert set(ports.hosts_for("localhost")) <= {"127.0.0.1", "::1"}
    assert ports.hosts_for("0.0.0.0") == ["0.0.0.0"]


def test_the_editor_cannot_be_copied(start):
    with pytest.raises(ConfigError, match="--env"):
        start(num_envs=2)


def test_only_the_first_game_renders_when_monitoring(start, play, accounts):
    games = start("", num_envs=2, engine=EngineSettings(no_graphics_monitor=True))
    play(games, lambda ticks: len({tick.game for tick in ticks}) == 2)
    games.close()
    assert ["-nographics" in account.arguments for account in accounts()] == [False, True]


def test_waiting_for_a_game_blocks_rather_than_spins(start, port, monkeypatch):
    games, polls = start(base_port=port), []
    poll = games._server.poll
    monkeypatch.setattr(games._server, "poll", lambda timeout: polls.append(timeout) or poll(timeout))
    assert games.receive() == []
    assert len(polls) == 1
    assert polls[0] > 0.1


def test_the_game_is_asked_for_its_training_areas(start, port, dial):
    games = start(base_port=port, num_areas=5)
    reply = dial(HELLO)
    while not reply.done():
        games.receive()
    assert Envelope.FromString(reply.result()).input.welcome.areas == 5
