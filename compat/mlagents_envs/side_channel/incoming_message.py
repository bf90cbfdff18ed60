import struct
from typing import Any


class IncomingMessage:
    """Reads values in the order that the game wrote them. Past the end, each method gives its default."""

    def __init__(self, buffer: bytes, offset: int = 0) -> None:
        self.buffer, self.offset = buffer, offset

    def read_bool(self, default_value: bool = False) -> bool:
        return self._unpack("?")[0] if self._has_more() else default_value

    def read_int32(self, default_value: int = 0) -> int:
        return self._unpack("i")[0] if self._has_more() else default_value

    def read_float32(self, default_value: float = 0.0) -> float:
        return self._unpack("f")[0] if self._has_more() else default_value

    def read_float32_list(self, default_value: list[float] | None = None) -> list[float]:
        return list(self._unpack(f"{self.read_int32()}f")) if self._has_more() else default_value or []

    def read_string(self, default_value: str = "") -> str:
        return self._unpack(f"{self.read_int32()}s")[0].decode() if self._has_more() else default_value

    def get_raw_bytes(self) -> bytearray:
        return bytearray(self.buffer)

    def _has_more(self) -> bool:
        return self.offset < len(self.buffer)

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.buffer, self.offset)
        self.offset += struct.calcsize(f"<{layout}")
        return values
