"""A short pass of the fault commands, which also shows that the product survives them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the commands fork after importing TensorFlow")


def command(module, *arguments):
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2] / "tools")}
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_killed_self_play_run_resumes_with_matching_records():
    assert json.loads(command("faults.kills", "--first", "2", "--runs", "1", "--kills", "2"))["kills"] == 2


def test_a_stop_cuts_a_long_update_short_and_a_failure_in_the_learner_is_one_message():
    assert command("faults.mishaps", "--setups", "ppo", "--only", "long-update", "out-of-memory").count("survived") == 2


def test_a_resume_sets_a_damaged_checkpoint_aside_and_takes_the_one_before():
    assert command("faults.mishaps", "--setups", "ppo", "--only", "damaged-checkpoint").count("survived") == 1
