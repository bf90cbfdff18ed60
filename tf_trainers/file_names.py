"""Names that come from a game, made fit to be names of files."""

import hashlib
import re

_LONGEST = 150  # Bytes. File systems allow 255, and a checkpoint adds its step and suffixes.
_UNFIT = re.compile(
    r"""
      [\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff] | ^$ | ^[. ] | [. ]$  # Refused, hidden or trimmed by some system.
    | ^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])\ *(\.|$)  # Devices on Windows.
    | ^run_logs$ | \.(onnx|nn|csv|png|yaml)$  # What else a run's folder holds.
    | ~[0-9a-f]{12}$  # What an unfit name becomes.
    """,
    re.IGNORECASE | re.VERBOSE,
)


def file_name(name: str) -> str:
    """One path component that is valid on every system. Ordinary names stay as they are, and no two become one."""
    encoded = name.encode(errors="surrogatepass")
    if len(encoded) <= _LONGEST and not _UNFIT.search(name):
        return name
    legible = re.sub(r"[^\w-]", "_", name[:32])
    return f"{legible}~{hashlib.sha256(encoded).hexdigest()[:12]}"
