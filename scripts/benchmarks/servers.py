"""The servers that are compared, as command lines. A new peer is a new row."""

import shlex
import sys
from dataclasses import dataclass, replace

from benchmarks import peers
from benchmarks.workloads.agent import RULES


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
    tunnel: bool = False
    """It is reached as a proxy, through CONNECT and TLS."""
    picks_its_port: bool = False
    """It writes its URL to the file `url`, and ends when its stdin does."""


_MITMDUMP = (
    f"{shlex.quote(sys.prefix)}/bin/mitmdump --quiet --listen-host 127.0.0.1 --listen-port {{port}}"
    " --set confdir=mitmproxy --set connection_strategy=lazy --set ssl_verify_upstream_trusted_ca=provider.pem"
)
_REVERSE = "--mode reverse:http://{upstream}"
_REPLAYING = "--set server_replay_extra=404 --set server_replay_refresh=false"
_WIRETAPE = f"{shlex.quote(sys.prefix)}/bin/wiretape"
# Each of its providers is pointed at the stand-in, and whatever else it might call at a closed port.
_TIMEFORK = (
    "env HTTPS_PROXY=http://127.0.0.1:1 "
    + " ".join(f"TIMEFORK_UPSTREAM_{name}=http://{{upstream}}" for name in ("OPENAI", "ANTHROPIC", "DEFAULT"))
    + f" {shlex.quote(str(peers.TIMEFORK_PROGRAM))}"
)
_ANNOUNCE = """-- sh -c 'echo "$TIMEFORK_PROXY" > url.new; mv url.new url; cat'"""

WIRETAPE = Server(
    "wiretape",
    record=f"{_WIRETAPE} record run --overwrite --upstream-ca provider.pem --listen 127.0.0.1:{{port}}",
    replay=f"{_WIRETAPE} replay run --listen 127.0.0.1:{{port}}",
    prefix="/http/{upstream}",
    recording="recordings",
)
WIRETAPE_TLS = replace(WIRETAPE, prefix="", tunnel=True)
WIRETAPE_LATER = replace(WIRETAPE_TLS, replay=f"env -C checkout {WIRETAPE.replay} --store ../recordings {RULES}")
"""Replays an agent's run in another folder, under the rules that it needs."""
WIRETAPE_TOLERANT = replace(
    WIRETAPE_TLS,
    record=f"env TZ=<-12>12 {WIRETAPE.record}",
    replay=f"env -C checkout TZ=<+12>-12 {WIRETAPE.replay} --store ../recordings"
    " --tolerate noise --ignore $.metadata.trace_id",
)
"""The same with a tolerance for its masks. That knows the true day, and these two zones are always a day apart."""
MITMDUMP = Server(
    "mitmdump",
    record=f"{_MITMDUMP} {_REVERSE} -w flows",
    replay=f"{_MITMDUMP} {_REVERSE} --server-replay flows {_REPLAYING}",
    recording="flows",
)
MITMDUMP_TLS = Server(
    "mitmdump",
    record=f"{_MITMDUMP} -w tls-flows",
    replay=f"{_MITMDUMP} --server-replay tls-flows {_REPLAYING}",
    tunnel=True,
)
TIMEFORK = Server(
    "Timefork",
    record=f"{_TIMEFORK} record {_ANNOUNCE}",
    replay=f"{_TIMEFORK} replay last --on-diverge block {_ANNOUNCE}",
    picks_its_port=True,
)
