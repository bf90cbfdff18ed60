import json
import re

import pytest

from mlagents_migrate.commands import REPLACEMENTS
from tf_trainers.cli.flags import make_parser


def test_every_old_flag_of_the_trainer_has_a_replacement():
    old_flags = make_parser().format_help().partition("from older versions")[2]
    assert set(re.findall(r"^  (--[\w-]+)", old_flags, re.MULTILINE)) <= REPLACEMENTS.keys()


@pytest.mark.parametrize(
    ("name", "script", "expected"),
    [
        ("a.sh", "mlagents-learn c.yaml --train \\\n  --save-freq=5 && x --slow", {(1, "--train"), (2, "--save-freq")}),
        ("a.bat", "REM mlagents-learn --slow\r\nmlagents-learn.exe c.yaml ^\r\n --keep 3", {(3, "--keep-checkpoints")}),
        ("a.ps1", "python -m mlagents.trainers.learn `\n --cpu --env-args --slow".encode("utf-16"), {(2, "--cpu")}),
        ("a.sh", "mlagents-learn c.yaml --resume # --train\nother --load\npip install scikit-learn.py --slow", set()),
        (
            "a.ipynb",
            json.dumps({"cells": [{"cell_type": "code", "source": "!mlagents-learn --slow"}]}),
            {(1, "--slow")},
        ),
    ],
)
def test_old_flags_are_reported(project, name, script, expected):
    project.add(name, script)
    report = project.preview()
    assert {(note["line"], note["reason"].split()[0]) for note in report["notes"]} == expected
    assert report["changes"] == []


def test_a_command_that_only_played_is_told_to_say_so(project):
    project.add("a.sh", "mlagents-learn c.yaml --load\nmlagents-learn c.yaml --load --train\nmlagents-learn c.yaml\n")
    notes = project.preview("--from", "0.12")["notes"]
    assert [note["line"] for note in notes if "--inference" in note["remedy"]] == [1, 3]
