import struct
from collections.abc import Sequence


class OutgoingMessage:
    """Writes values in the order that the game will read them."""

    def __init__(self) -> None:
        self.buffer = bytearray()

    def write_bool(self, b: bool) -> None:
        self.buffer += struct.pack("<?", b)

    def write_int32(self, i: int) -> None:
        self.buffer += struct.pack("<i", i)

    def write_float32(self, f: float) -> None:
        self.buffer += struct.pack("<f", f)

    def write_float32_list(self, float_list: Sequence[float]) -> None:
        self.buffer += struct.pack(f"<i{len(float_list)}f", len(float_list), *float_list)

    def write_string(self, s: str) -> None:
        encoded = s.encode("ascii")  # The game decodes ASCII, and would turn anything else into question marks.
        self.write_int32(len(encoded))
        self.buffer += encoded

    def set_raw_bytes(self, buffer: bytes) -> None:
        """Replaces whatever was written."""
        self.buffer = bytearray(buffer)
