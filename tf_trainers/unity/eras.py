"""What each version of the protocol does differently. Every comparison of versions is here."""

import re
from dataclasses import dataclass

from tf_trainers.errors import GameError
from tf_trainers.specs import Version, parse_version


@dataclass(frozen=True)
class Era:
    protocol: Version  # `API-10` is (0, 10, 0), which puts every version in one order.
    package: Version

    @classmethod
    def parse(cls, protocol: str, package: str = "") -> Era:
        """The era of a game that sent these two strings in its handshake."""
        numbered = re.match(r"API-(\d{1,9})", protocol)
        version = (0, int(numbered[1]), 0) if numbered else _version_or(protocol, (0, 0, 0))
        if not (0, 4, 0) <= version < ((0, 15, 0) if numbered else (2, 0, 0)):
            raise GameError(
                f"The game speaks protocol {protocol[:40]!r}, and this trainer speaks API-4 to API-14 and 0.15 to 1.x. "
                "Build the game with a released ML-Agents package, or update tf-trainers."
            )
        return cls(version, _version_or(package, version))

    @property
    def brain_message(self) -> str:
        return {(0, 4, 0): "Brain4", (0, 5, 0): "Brain5"}.get(self.protocol, "Brain")

    @property
    def has_untrained_brains(self) -> bool:
        """Brains that the game steers itself are announced too, and may send records."""
        return self.protocol < (0, 11, 0)

    @property
    def brain_describes_cameras(self) -> bool:
        return self.protocol < (0, 11, 0)

    @property
    def brain_describes_vector(self) -> bool:
        return self.protocol < (0, 12, 0)

    @property
    def drops_first_reset(self) -> bool:
        """The parameters of the reset that ends the handshake are lost, so it has to be sent again."""
        return self.protocol in ((0, 4, 0), (0, 11, 0), (0, 12, 0))

    @property
    def has_side_channels(self) -> bool:
        """Without them, parameters travel only with a reset."""
        return self.protocol >= (0, 13, 0)

    @property
    def has_terminal_records(self) -> bool:
        """Without them, `done` rides on the first observation of the next episode."""
        return self.protocol >= (0, 14, 0)

    @property
    def builds_say_goodbye(self) -> bool:
        """Otherwise, only its exit code tells a build that quit from one that crashed."""
        return self.protocol >= (0, 14, 0)

    @property
    def has_uuid_channels(self) -> bool:
        return self.protocol >= (0, 15, 0)

    @property
    def terminals_take_actions(self) -> bool:
        return self.protocol < (0, 16, 0)

    @property
    def has_parameter_channel(self) -> bool:
        """It came together with one engine frame per setting."""
        return self.protocol >= (1, 0, 0)

    @property
    def has_samplers(self) -> bool:
        return self.has_parameter_channel and self.package >= (1, 2, 0)

    @property
    def has_typed_actions(self) -> bool:
        """Without them, discrete choices travel as floats."""
        return self.protocol >= (1, 3, 0)

    @property
    def shapes_are_channels_first(self) -> bool:
        return self.package >= (3, 0, 0)

    @property
    def floats_are_channels_first(self) -> bool:
        """Packages 3.0.0 to 4.0.0 declare channels first, but still write uncompressed pixels channels last."""
        return self.package > (4, 0, 0)


def _version_or(text: str, otherwise: Version) -> Version:
    try:
        return parse_version(text)
    except ValueError:
        return otherwise
