"""Parses a BMC's address, written in one of Metal3's schemes, and translates it into Ironic's driver settings."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import parse_qs, urlsplit

# Ironic's hardware type and boot interface for each scheme.
_SCHEMES = {
    "ipmi": ("ipmi", "ipxe"),
    "libvirt": ("ipmi", "ipxe"),
    "redfish": ("redfish", "ipxe"),
    "ilo5-redfish": ("redfish", "ipxe"),
    "redfish-virtualmedia": ("redfish", "redfish-virtual-media"),
    "ilo5-virtualmedia": ("redfish", "redfish-virtual-media"),
    "redfish-uefihttp": ("redfish", "redfish-https"),
    "idrac-redfish": ("idrac", "ipxe"),
    "idrac-virtualmedia": ("idrac", "idrac-redfish-virtual-media"),
}
_IPMI_PORT = 623
_USUAL_PORTS = (None, 80, 443, _IPMI_PORT)  # One BMC answers on all of these ports, so they do not tell two BMCs apart.
_PRIVILEGES = ("ADMINISTRATOR", "CALLBACK", "OPERATOR", "USER")
_HOST = r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?|[0-9a-f:]+:[0-9a-f.]*"


@dataclass(frozen=True)
class BmcAddress:
    driver: str
    boot_interface: str
    host: str
    port: int | None
    system: str = ""  # the Redfish system's path, which a BMC with only one system does not need
    transport: str = "https"
    privilege: str = ""

    @classmethod
    def parse(cls, address: str) -> Self:
        if "@" in address:
            raise ValueError("must hold no login; give that as bmc.username and bmc.password")
        try:
            url = urlsplit(address if "://" in address else f"ipmi://{address}")
            host, port = url.hostname or "", url.port
        except ValueError:
            host = ""
        if not re.fullmatch(_HOST, host) or not re.fullmatch("[!-~]+", address):
            raise ValueError("must be a BMC's address, such as redfish-virtualmedia://10.21.0.11/redfish/v1/Systems/1")
        scheme, _, transport = url.scheme.partition("+")
        if scheme not in _SCHEMES:
            raise ValueError(f"has a scheme that Ironic has no driver for; use one of {', '.join(_SCHEMES)}")
        driver, boot_interface = _SCHEMES[scheme]
        if transport not in (("",) if driver == "ipmi" else ("", "http", "https")):
            raise ValueError("only a Redfish scheme takes a suffix, which is +http or +https")
        if driver != "ipmi":
            return cls(driver, boot_interface, host, port, _system_path(url.path), transport or "https")
        if scheme == "ipmi" and url.path.strip("/"):
            raise ValueError("has a path, which IPMI does not use; for Redfish, start with redfish://")
        privilege = parse_qs(url.query).get("privilegelevel", [_PRIVILEGES[0]])[0].upper()
        if privilege not in _PRIVILEGES:
            raise ValueError(f"its privilegelevel must be one of {', '.join(_PRIVILEGES)}")
        return cls(driver, boot_interface, host, port, privilege=privilege)

    @classmethod
    def of_node(cls, driver_info: Mapping[str, Any]) -> list[Self]:
        """Returns the BMC addresses in a node's `driver_info`, whoever enrolled the node.

        Their driver and boot interface are left empty.
        """
        found = []
        for key in (key for key in driver_info if key.endswith("_address")):
            family, address = key.removesuffix("_address"), str(driver_info[key])
            with suppress(ValueError):
                bare = f"[{address}]" if address.count(":") > 1 and "[" not in address else address
                url = urlsplit(address if "://" in address else f"//{bare}")
                port = url.port or int(driver_info.get(f"{family}_port") or 0) or None
                system = _system_path(str(driver_info.get(f"{family}_system_id") or ""))
                found.append(cls("", "", url.hostname or "", port, system))
        return found

    def is_same_bmc(self, other: "BmcAddress") -> bool:
        same_port = self.port == other.port or (self.port in _USUAL_PORTS and other.port in _USUAL_PORTS)
        same_system = self.system.lower() == other.system.lower() or not (self.system and other.system)
        return self.host == other.host and same_port and same_system

    @property
    def family(self) -> str:
        """The prefix of this BMC's keys in `driver_info`."""
        return "ipmi" if self.driver == "ipmi" else "redfish"

    @property
    def has_virtual_media(self) -> bool:
        return self.boot_interface.endswith("virtual-media")

    def driver_info(self) -> dict[str, Any]:
        if self.driver == "ipmi":
            return {"ipmi_address": self.host, "ipmi_port": self.port or _IPMI_PORT, "ipmi_priv_level": self.privilege}
        host = f"[{self.host}]" if ":" in self.host else self.host
        address = f"{self.transport}://{host}{f':{self.port}' if self.port else ''}"
        return {"redfish_address": address} | ({"redfish_system_id": self.system} if self.system else {})


def _system_path(path: str) -> str:
    return "" if (trimmed := path.rstrip("/")) == "/redfish/v1" else trimmed
