"""Where the adapters and the migration tool import `move_aside` from."""

from tf_trainers.files import move_aside

__all__ = ["move_aside"]
