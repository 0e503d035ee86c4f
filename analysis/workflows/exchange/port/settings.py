"""Where the DICOM port listens, and to whom. This module loads nothing heavy."""

from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from analysis.errors import InputError
from analysis.workflows.site.network import is_loopback

AE_TITLE = "SPINETRACE"
USUAL_PORT = 11112


@dataclass(frozen=True)
class PortSettings:
    """Studies go into `cohort`. `senders` are addresses or networks, which any address but loopback needs."""

    cohort: str
    address: str = "127.0.0.1"
    port: int = USUAL_PORT
    senders: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not 0 < self.port < 2**16:
            raise InputError("A port's number lies between 1 and 65,535.")
        if not (self.senders or is_loopback(self.address)):
            raise InputError("Other machines can reach that address, so list who may send to it with --allow.")
        try:
            networks = [ip_network(sender) for sender in self.senders]
        except ValueError:
            raise InputError("--allow takes addresses or networks, such as 192.0.2.7 or 192.0.2.0/24.") from None
        if any(network.prefixlen == 0 for network in networks):
            raise InputError("--allow must list the senders, and cannot let everybody in.")

    def lets_in(self, sender_address: str) -> bool:
        """Say whether a machine may send. With no list, only this one may."""
        if not self.senders:
            return is_loopback(sender_address)
        return any(ip_address(sender_address) in ip_network(sender) for sender in self.senders)
