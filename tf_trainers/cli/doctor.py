"""Check the install, the devices, an export, the disk and the ports, and optionally a game."""

import argparse
import sys
from pathlib import Path

from tf_trainers.cli.reporting import print_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    game = parser.add_mutually_exclusive_group()
    game.add_argument("--env", metavar="PATH", help="Also launch this built game, and play it briefly.")
    game.add_argument("--editor", action="store_true", help="Also wait for Play in the editor, and play briefly.")
    parser.add_argument("--base-port", type=int, help="The port to try. Default: the editor's, or a free one.")
    parser.add_argument("--timeout-wait", type=int, default=60, help="Seconds to wait for the game. Default: 60.")
    parser.add_argument("--no-graphics", action="store_true", help="Launch the game without a window.")
    parser.add_argument("--results-dir", type=Path, default="results", help="Where runs would go. Default: results.")
    parser.add_argument("--env-args", nargs=argparse.REMAINDER, help="Pass everything after this flag to the game.")


def run(arguments: argparse.Namespace) -> None:
    from tf_trainers.diagnosis import diagnose
    from tf_trainers.settings import EngineSettings, EnvironmentSettings

    env = EnvironmentSettings(
        env_path=arguments.env,
        env_args=arguments.env_args,
        base_port=arguments.base_port,
        timeout_wait=arguments.timeout_wait,
        max_lifetime_restarts=0,
    )
    engine = EngineSettings(no_graphics=arguments.no_graphics)
    failed = []
    for subject, ok, detail in diagnose(arguments.results_dir, env, engine, bool(arguments.env or arguments.editor)):
        print_result(f"{'ok' if ok else 'FAILED':<8}{subject:<9}" + detail.replace("\n", "\n" + " " * 17))
        failed += [] if ok else [subject]
    if failed:
        sys.exit(f"[ERROR] These checks failed: {', '.join(failed)}.")
