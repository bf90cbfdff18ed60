import json

import pytest

from tf_trainers import renames

T = "mlagents.trainers"
TRAINER = f"from {T}.ppo.trainer import PPOTrainer\n"
ENV = "from mlagents_envs.environment import UnityEnvironment\n"


def migrated(project, code):
    project.add("a.py", code)
    assert project.migrate()["skipped"] == []
    return project.read("a.py")


@pytest.mark.parametrize(
    "marked",  # <old|new>
    [
        f"from {T}.ppo.<optimizer|optimizer_tf> import PPOOptimizer as O  # ppo.optimizer\n",
        f"from {T}.sac import <optimizer|optimizer_tf as optimizer>, trainer\n",
        f"import {T}.ppo.<optimizer|optimizer_tf>\nx = {T}.ppo.<optimizer|optimizer_tf>.PPOOptimizer\n",
        f"from {T}.<components|tf.components>.bc.module import *\n",
        f"from {T}.policy import checkpoint_manager as m\nm.<NNCheckpoint|ModelCheckpoint>()\n",
        f"<|from {T}.cli_utils import load_config\n>from {T} import learn\n"
        "def idle():\n  @a\n  def b(): pass\n<learn.|>load_config(<learn.|>load_config)\n",
        f"if x:\n\t<|from {T}.cli_utils import load_config\n\t>"
        f"from {T}.<trainer_util|trainer.trainer_factory> import (\n"
        "\t\tTrainerFactory<,\n\t\tload_config|>,\n\t)\n",
        TRAINER + "brain_name = 'é'; t = PPOTrainer(<brain_name|behavior_name>=brain_name)\nmine(brain_name=1)\n",
        TRAINER + "t = PPOTrainer()\nt.optimizer.<tf_optimizer|tf_optimizer_op>, t.brain_name\n",
        TRAINER + "class A(PPOTrainer):\n  def __init__(self, brain_name):\n"
        "    super().__init__(<brain_name|behavior_name>=brain_name)\nA(brain_name=1)\n",
        f"from {T}.trainer import TrainerFactory\nclass F(TrainerFactory):\n"
        "  def generate(self, <brain_name|behavior_name>):\n"
        "    <brain_name|behavior_name> += f'{<brain_name|behavior_name>} brain_name'\n"
        "    return super().generate(<brain_name|behavior_name>=<brain_name|behavior_name>)\n",
        ENV + "class W:\n  def __init__(self):\n    self.env = UnityEnvironment(<args|additional_args>=[])\n"
        "  def f(self):\n    _, ended = self.env.get_steps(n)\n"
        "    return ended.<max_step|interrupted>, self.max_step\n",
        ENV + "env = UnityEnvironment()\n"
        "s = env.<get_behavior_spec(|behavior_specs[><|list(>env.<get_behavior_names()|behavior_specs)>[0]<)|]>\n",
    ],
)
def test_rewrites(project, marked):
    pieces = marked.replace(">", "<").split("<")
    old, new = ("".join(p.split("|")[side] if i % 2 else p for i, p in enumerate(pieces)) for side in (0, 1))
    assert migrated(project, old.encode()) == new


@pytest.mark.parametrize(
    "code",
    [
        f"from {T}.optimizer.tf_optimizer import TFOptimizer\nimport {T}.optimizer.tf_optimizer\n",
        f"from {T}.ghost.trainer import GhostTrainer\nGhostTrainer(brain_name='a')\n",
        TRAINER + "def f(PPOTrainer):\n  PPOTrainer(brain_name='a')\n",
        "import mlagents\nfrom mine import PPOTrainer\nPPOTrainer(brain_name='a')\n",
        "from mlagents.envs.environment import UnityEnvironment\nUnityEnvironment(args=[])\n",
        "from unityagents import UnityEnvironment\nbrain_name = UnityEnvironment().brain_names[0]\n",
    ],
)
def test_what_was_never_renamed_stays(project, code):
    assert migrated(project, code) == code


def test_subclasses_are_followed_across_files(project):
    project.add("base.py", f"from {T}.ppo.optimizer import PPOOptimizer\nclass Mine(PPOOptimizer): pass\n")
    code = "from base import Mine\nclass Sub(Mine):\n  def f(self, tf_optimizer):\n    self.{} = tf_optimizer\n"
    assert migrated(project, code.format("tf_optimizer")) == code.format("tf_optimizer_op")


def test_every_move_in_the_table_is_made_once(project):
    objects = {**renames.MOVED_OBJECTS, **{f"{old}.X": f"{new}.X" for old, new in renames.MOVED_MODULES.items()}}
    code = "".join("from {} import {} as x\n".format(*old.rsplit(".", 1)) for old in objects)
    assert migrated(project, code) == "".join(
        "from {} import {} as x\n".format(*new.rsplit(".", 1)) for new in objects.values()
    )


def test_many_scripts_give_the_same_plan_across_processes(project, monkeypatch):
    project.add("a.py", f"import {T}.ppo.optimizer\nimport {T}.brain\n")
    project.add("b.py", "def (:")
    alone = project.preview()
    monkeypatch.setattr("mlagents_migrate.python._SCRIPTS_WORTH_A_POOL", 2)
    assert project.preview() == alone
    assert all(alone[part] for part in ("changes", "notes", "skipped"))


def test_a_likely_old_attribute_of_an_unknown_object_is_reported(project):
    project.add("a.py", TRAINER + "def f(optimizer):\n  return optimizer.tf_optimizer\n")
    report = project.preview()
    assert (report["changes"], [note["line"] for note in report["notes"]]) == ([], [3])


def test_a_removed_module_is_reported(project):
    project.add("a.py", f"import os\nfrom {T}.meta_curriculum import MetaCurriculum\n")
    [note] = project.preview()["notes"]
    assert (note["line"], "environment_parameters" in note["remedy"]) == (2, True)


@pytest.mark.parametrize("indent", [1, None])
def test_a_notebook_changes_only_in_its_code(project, indent):
    def notebook(keyword):
        cells = [
            {"cell_type": "markdown", "source": [TRAINER, "PPOTrainer(brain_name=1)"]},
            {"cell_type": "code", "source": ["!pip install é\n", "%matplotlib inline\n", TRAINER]},
            {"cell_type": "code", "source": "%%bash\nPPOTrainer(brain_name=1)"},
            {"cell_type": "code", "source": ["not python (\n"]},
            {"cell_type": "code", "outputs": [{"source": 1.10}], "source": [f"PPOTrainer({keyword}='é')"]},
        ]
        return json.dumps({"cells": cells, "nbformat": 4}, indent=indent, ensure_ascii=False)

    project.add("a.ipynb", notebook("brain_name"))
    [note] = project.migrate()["notes"]
    assert project.read("a.ipynb") == notebook("behavior_name")
    assert "not python" in project.read("a.ipynb").splitlines()[note["line"] - 1]
