"""Unity's `mlagents` import paths, on top of tf-trainers."""

import sys

from mlagents_envs.old_names import MovedModules

sys.meta_path.insert(0, MovedModules())
