"""A script that runs one trainer per process sets `_rank` before it starts training."""

_rank: int | None = None


def get_rank() -> int | None:
    return _rank
