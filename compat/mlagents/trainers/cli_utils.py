from pathlib import Path
from typing import Any

import yaml

from tf_trainers.cli.flags import make_parser
from tf_trainers.settings.plain import to_plain
from tf_trainers.settings.reading import read_config

parser = make_parser()


def load_config(config_path: str | Path) -> dict[str, Any]:
    """YAML gets PyYAML's own types. The trainer's reader leaves `0.90` and `no` as text, for a setting to interpret."""
    path = Path(config_path)
    checked = read_config(path)
    return to_plain(checked) if path.suffix.lower() == ".json" else yaml.safe_load(path.read_bytes())
