"""Run under `unshare -rn`: raises loopback, starts the stand-in model if asked to, and runs a command."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from clients.agents import stand_in
from support.provider import AUTHORITY, Provider


def main(model, *command):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"agents run only where loopback is the one interface, and here are {interfaces}")
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if model == "with-model":
        provider = Provider()
        provider.answer = stand_in.answer
        # Made on demand, it would be made by two threads at once, since Codex opens with two connections.
        AUTHORITY.server_context(stand_in.HOST, ("http/1.1",))
        ca = Path(env["TMPDIR"], "model-ca.pem")
        ca.write_bytes(AUTHORITY.certificate_pem)
        # As the tap's way out, the stand-in can answer for a host name that resolves nowhere.
        env |= {"HTTPS_PROXY": provider.http, "WIRETAPE_UPSTREAM_CA": str(ca)}
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
