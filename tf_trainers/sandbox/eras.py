"""The protocols that the sandbox speaks, oldest first."""

from tf_trainers.sandbox.fields import Capability
from tf_trainers.specs import parse_version

# Protocol -> a Unity package that speaks it. The SDKs before 0.15 report no package.
PACKAGES = {
    **{f"API-{number}": "" for number in range(4, 15)},
    "0.15.0": "0.15.1-preview",
    "0.16.0": "0.16.0-preview",
    "1.0.0": "1.0.8",
    "1.1.0": "1.4.0-preview",
    "1.2.0": "1.6.0-preview",
    "1.3.0": "1.7.2-preview",
    "1.4.0": "1.8.1-preview",
    "1.5.0": "2.0.1",
}
PROTOCOLS = list(PACKAGES)
CAPABILITIES_SINCE = {
    Capability.BASE: "1.0.0",
    Capability.CONCATENATED_PNG: "1.1.0",
    Capability.CHANNEL_MAPPING: "1.2.0",
    Capability.HYBRID_ACTIONS: "1.3.0",
    Capability.ANALYTICS: "1.4.0",
    Capability.VARIABLE_LENGTH: "1.5.0",
    Capability.GROUPS: "1.5.0",
}


class Era:
    def __init__(self, protocol: str, package: str | None = None) -> None:
        self.protocol = protocol
        self.package = package or PACKAGES[protocol]
        self.package_version = parse_version(self.package or "0")
        self._reached = frozenset(PROTOCOLS[: PROTOCOLS.index(protocol) + 1])
        self.capabilities = frozenset(flag for flag, first in CAPABILITIES_SINCE.items() if self.since(first))

    def since(self, protocol: str) -> bool:
        return protocol in self._reached
