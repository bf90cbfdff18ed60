from pathlib import Path
from typing import Any

from tf_trainers.cli.flags import make_parser
from tf_trainers.settings.plain import to_plain
from tf_trainers.settings.reading import read_config

parser = make_parser()


def load_config(config_path: str | Path) -> dict[str, Any]:
    return to_plain(read_config(Path(config_path)))
