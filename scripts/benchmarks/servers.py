"""The servers that are compared, as command lines. A new peer is a new row."""

import shlex
import sys
from dataclasses import dataclass

from benchmarks import parse_only


@dataclass(frozen=True)
class Server:
    """In each line, {port} is the server's own and {upstream} is the provider's host and port."""

    name: str
    replay: str
    record: str = ""
    prefix: str = ""
    """Goes before a request's path."""
    recording: str = ""
    """The file or folder that `record` leaves."""


_MITMDUMP = (
    f"{shlex.quote(sys.prefix)}/bin/mitmdump --quiet --listen-host 127.0.0.1 --listen-port {{port}}"
    " --mode reverse:http://{upstream} --set confdir=mitmproxy --set connection_strategy=lazy"
)
_WIRETAPE = f"{shlex.quote(sys.prefix)}/bin/wiretape"

WIRETAPE = Server(
    "wiretape",
    record=f"{_WIRETAPE} record run --listen 127.0.0.1:{{port}}",
    replay=f"{_WIRETAPE} replay run --reuse --listen 127.0.0.1:{{port}}",
    prefix="/http/{upstream}",
    recording="recordings",
)
MITMDUMP = Server(
    "mitmdump",
    record=f"{_MITMDUMP} -w flows",
    replay=f"{_MITMDUMP} --server-replay flows --set server_replay_reuse=true --set server_replay_extra=404"
    " --set server_replay_refresh=false",
    recording="flows",
)
PARSE_ONLY = Server("parsing only", replay=shlex.join([sys.executable, "-P", parse_only.__file__]) + " {port}")
