"""Run under `unshare -rnu`: raises loopback, names the host, may start the stand-in model, and runs a command."""

import argparse
import os
import socket
import subprocess
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--host", required=True)
    parser.add_argument("--model", help="the class in `tools` through which the model works")
    parser.add_argument("--mistaken", action="store_true")
    parser.add_argument("--no-websocket", action="store_true")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"agents run only where loopback is the one interface, and here are {interfaces}")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    socket.sethostname(options.host)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if options.model:
        env |= start_model(options)
    return subprocess.run(options.command, env=env, stdin=subprocess.DEVNULL).returncode


def start_model(options):
    """Gives the variables that lead a tap to it. Most runs have no model, and are spared these imports."""
    from clients.agents import stand_in, tools
    from support.provider import AUTHORITY, Provider

    provider = Provider()
    provider.answer = stand_in.StandIn(
        getattr(tools, options.model), mistaken=options.mistaken, websocket=not options.no_websocket
    )
    # Made on demand, it would be made by two threads at once, since Codex opens with two connections.
    AUTHORITY.server_context(stand_in.HOST, ("http/1.1",))
    ca = Path(os.environ["TMPDIR"], "model-ca.pem")
    ca.write_bytes(AUTHORITY.certificate_pem)
    # As the tap's way out, the stand-in can answer for a host name that resolves nowhere.
    return {"HTTPS_PROXY": provider.http, "WIRETAPE_UPSTREAM_CA": str(ca)}


if __name__ == "__main__":
    sys.exit(main())
