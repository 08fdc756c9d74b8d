"""Who may use the viewer: its own page, in a browser on this machine, with the token."""

import hmac
import secrets
from dataclasses import dataclass, field
from email.message import Message

from wiretape_protocols.wire.urls import split_authority
from wiretape_replay.tap.admission import TOKEN_HEADER, is_loopback


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True, slots=True)
class Guard:
    token: str = field(default_factory=lambda: secrets.token_urlsafe(24), repr=False)

    def check_place(self, headers: Message) -> None:
        """Any port will do, so that one can be forwarded."""
        hosts = headers.get_all("host", [])
        if len(hosts) != 1 or not _is_this_machine(hosts[0]):  # A page whose own name has been pointed at loopback.
            raise Refusal(403, "the viewer answers only to localhost and to loopback addresses")
        if any(origin != f"http://{hosts[0]}" for origin in headers.get_all("origin", [])):
            raise Refusal(403, "another site may not use the viewer")

    def check_token(self, headers: Message, in_url: str = "") -> None:
        given = headers.get(TOKEN_HEADER) or in_url
        if not hmac.compare_digest(given.encode(errors="replace"), self.token.encode()):
            raise Refusal(401, "the token is missing or out of date. Open the address that wiretape ui printed")


def _is_this_machine(authority: str) -> bool:
    try:
        return is_loopback(split_authority(authority, 0)[0])
    except ValueError:
        return False
