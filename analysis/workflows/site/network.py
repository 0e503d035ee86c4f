"""The site's ties to other machines. This module loads nothing, so that any page may ask."""

import ipaddress
import os

PACS_TIMEOUT_S = 30.0
SIGN_IN_FILE = "sign-in.toml"
NEEDS_SIGN_IN = "Without sign-in, Spinetrace serves this machine alone. Set sign-in up, or listen on 127.0.0.1."


def is_loopback(address: str | None) -> bool:
    """Say whether an address can be reached from this machine alone."""
    try:
        return address == "localhost" or ipaddress.ip_address(address or "").is_loopback
    except ValueError:
        return False


def has_pacs() -> bool:
    """Say whether a PACS is set up over DICOMweb."""
    return bool(os.environ.get("SPINETRACE_PACS_URL"))


def pacs_timeout_s() -> float:
    """Give how long to wait for the PACS, in either way of reaching it."""
    return float(os.environ.get("SPINETRACE_PACS_TIMEOUT_S", PACS_TIMEOUT_S))


def has_destination() -> bool:
    """Say whether signed results go to a PACS by C-STORE."""
    return bool(os.environ.get("SPINETRACE_SEND_TO"))


def can_send() -> bool:
    """Say whether results can be sent, in either way."""
    return has_destination() or has_pacs()


def may_send(*, is_signed: bool) -> bool:
    """Say whether a result may leave. By C-STORE a draft goes only if the site allows it."""
    return can_send() and (is_signed or not has_destination() or os.environ.get("SPINETRACE_SEND_UNSIGNED") == "1")
