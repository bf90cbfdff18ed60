import socket
import subprocess
import sys
import time

import pytest

from tf_trainers.errors import GameError
from tf_trainers.unity.process import Build, find_executable

ECHO = [sys.executable, "-S", "-c", "import os, sys; print(*sys.argv[1:], os.environ['no_proxy'])"]


@pytest.mark.parametrize(
    ("platform", "files", "given"),
    [
        ("linux", ["my.apps/game [1].x86_64"], "my.apps/game [1].x86_64"),
        ("linux", ["v1.2.x86_64", "v1.2.x86"], "v1.2"),
        ("linux", ["game"], "game"),
        ("linux", ["game.x86_64"], "game.exe"),
        ("linux", ["build/game.x86_64"], "build"),
        ("darwin", ["game.app/Contents/MacOS/game", "game.app/Contents/MacOS/a"], "game"),
        ("darwin", ["game.app/Contents/MacOS/Product"], "game.app"),
        ("win32", ["game.exe"], "game"),
        ("win32", ["build/Zoo.exe", "build/UnityCrashHandler64.exe"], "build"),
    ],
)
def test_the_first_file_is_found(platform, files, given, tmp_path):
    for name in files:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_executable(str(tmp_path / given), platform) == tmp_path / files[0]


def test_a_missing_or_unusable_game_is_named(tmp_path):
    with pytest.raises(GameError, match=r"no game at .*nowhere"):
        find_executable(str(tmp_path / "nowhere"))
    (tmp_path / "game").touch()
    with pytest.raises(GameError, match=r"Cannot start .*game"):
        Build([str(tmp_path / "game")]).launch(1)


def output_of(build):
    process = build.launch(6000)
    while process.exit_code() is None:
        time.sleep(0.01)
    words = process.last_words()
    process.kill()
    return words.splitlines()[-1].strip()


def test_flags_come_before_the_users_arguments(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "intranet")
    log = tmp_path / "Player-0.log"
    log.write_text("why it crashed")
    assert output_of(Build(ECHO, ["--level", "2"], log=log, headless=True)) == (
        f"-nographics -batchmode --mlagents-port 6000 --port 6000 -logFile {log} --level 2 localhost,intranet"
    )
    assert (tmp_path / "Player-0-prev.log").read_text() == "why it crashed"


def test_the_users_log_file_and_port_flag_are_left_alone(tmp_path):
    build = Build(ECHO, ["-logfile", "mine.log", "--port", "80"], log=tmp_path / "ours.log", pass_port_flag=False)
    assert output_of(build).startswith("--mlagents-port 6000 -logfile mine.log --port 80 ")


def test_no_game_outlives_a_killed_trainer():
    game = "import socket, sys, time; held = socket.create_connection(('127.0.0.1', sys.argv[2])); time.sleep(60)"
    trainer = (
        "import sys, time; from tf_trainers.unity.process import Build; "
        f"game = Build([sys.executable, '-c', {game!r}]).launch(sys.argv[1]); print(flush=True); time.sleep(60)"
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        command = [sys.executable, "-c", trainer, str(listener.getsockname()[1])]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            try:
                process.stdout.readline()
                lifeline, _ = listener.accept()
            finally:
                process.kill()
    with lifeline:
        lifeline.settimeout(10)
        try:
            assert lifeline.recv(1) == b""
        except ConnectionResetError:  # How Windows closes the sockets of a process that is killed.
            return
