"""The most that one demonstration may hold. Each is far above real use, and bounds what a damaged file can cost."""

FILE_BYTES = 4 * 2**30
RECORDS = 10_000_000  # More than two days of play at 50 decisions a second.
DECODED_BYTES = 16 * 2**30
