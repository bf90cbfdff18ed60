from pathlib import Path

from mlagents.trainers.exception import UnityTrainerException


def validate_existing_directories(output_path: str, resume: bool, force: bool, init_path: str | None = None) -> None:
    exists = Path(output_path).is_dir()
    if exists and not (resume or force):
        raise UnityTrainerException(f"{output_path} holds an earlier run. Use --resume, --force or another --run-id.")
    if resume and not exists:
        raise UnityTrainerException(f"There is no run to resume at {output_path}. Check --run-id.")
    if init_path and not Path(init_path).is_dir():
        raise UnityTrainerException(f"There is no run to take weights from at {init_path}. Check --initialize-from.")
