"""Writes a config of any era in today's form. `mlagents-migrate` does so in place, and keeps the comments."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import yaml

from mlagents_migrate.configs.nesting import Scene, minors_of, nest
from mlagents_migrate.source import CannotMigrateError
from tf_trainers.cli.reporting import errors_reported
from tf_trainers.errors import ConfigError
from tf_trainers.files import write_file
from tf_trainers.settings import RunOptions
from tf_trainers.settings.eras import is_flat
from tf_trainers.settings.loading import build_options
from tf_trainers.settings.old_parameters import read_curricula
from tf_trainers.settings.plain import Data
from tf_trainers.settings.reading import read_config


def convert(config: Data, old_curriculum: Data | None = None, old_param_random: Data | None = None) -> Data:
    """Every behavior in full, and the other sections that differ from their defaults."""
    if is_flat(config):
        minors = minors_of(config)
        try:  # As the latest version that the keys allow, since the original converted for 0.16.
            nested = nest(config, Scene(minors[-1:], agents=None, games=1, is_continuous=lambda _: None))
        except CannotMigrateError as error:
            raise ConfigError(
                "This config counts ticks of the game, so its numbers depend on how many agents a scene has. "
                "Convert it with: mlagents-migrate FILE --agents N --write"
            ) from error
        if len(minors) > 1:
            print(f"Read as by ML-Agents 0.{minors[-1]}. For an earlier version, use mlagents-migrate --from.")
        config = nested.data
        for key, reason, remedy in nested.notes:
            print(f"{key}: {reason} {remedy}".replace("pass --agents", "use mlagents-migrate --agents"))
    options = build_options(config, {"curriculum_config": old_curriculum, "sampler_config": old_param_random})
    defaults = RunOptions().as_dict()
    return {key: section for key, section in options.as_dict().items() if section != defaults[key]}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trainer_config_path", type=Path, help="the config to read")
    parser.add_argument("output_config_path", type=Path, help="the file to write")
    parser.add_argument("--curriculum", type=Path, help="a curriculum file, or a folder of them, to fold in")
    parser.add_argument("--sampler", type=Path, help="a sampler file to fold in")
    given = parser.parse_args(argv)
    with errors_reported():
        converted = convert(
            read_config(given.trainer_config_path),
            given.curriculum and read_curricula(given.curriculum),
            given.sampler and read_config(given.sampler),
        )
        write_file(given.output_config_path, yaml.safe_dump(converted, sort_keys=False))
    print(f"Wrote {given.output_config_path}")


if __name__ == "__main__":
    main()
