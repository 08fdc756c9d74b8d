"""A real S3 server, SeaweedFS, on loopback. `scripts/test --s3` installs it and names it in WIRETAPE_WEED."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

from support.shell import eventually

KEY, READER, SECRET = "made-up-key", "made-up-reader", "made-up-secret"
BUCKET = "runs"

_PORTS = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
_IDENTITIES = [
    {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
    for key, actions in ((KEY, ["Admin", "Read", "Write", "List"]), (READER, ["Read", "List"]))
]


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def aws_environment(port):
    """With keys, so that the client never asks the cloud's metadata address for some."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
    }


class Seaweed:
    def __init__(self, folder):
        self.folder = folder
        self._ports = dict(zip(_PORTS, free_ports(len(_PORTS)), strict=True))
        self.env = aws_environment(self._ports["-s3.port"])
        (folder / "s3.json").write_text(json.dumps({"identities": _IDENTITIES}))
        self._process = None

    def start(self):
        words = [
            *("server", "-s3", f"-dir={self.folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-s3.port.iceberg=0", f"-s3.config={self.folder}/s3.json"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-master.electionTimeout=1s"),
            *(f"{flag}={port}" for flag, port in self._ports.items()),
        ]
        with open(self.folder / "log", "ab") as log:
            self._process = subprocess.Popen(
                [os.environ["WIRETAPE_WEED"], *words], cwd=self.folder, env={}, stdout=log, stderr=log
            )
        try:
            eventually(self._takes_writes, 90)
        except BaseException:
            self.kill()
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()
        for port in self._ports.values():  # No option moves these out of /tmp.
            for left in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
                left.unlink(missing_ok=True)

    def _takes_writes(self):
        from obstore.exceptions import BaseError
        from obstore.store import S3Store

        assert self._process.poll() is None, (self.folder / "log").read_text()[-2000:]
        client = S3Store(
            BUCKET,
            endpoint=self.env["AWS_ENDPOINT_URL"],
            access_key_id=KEY,
            secret_access_key=SECRET,
            client_options={"allow_http": True, "timeout": "5s"},
            retry_config={"max_retries": 2},
        )
        try:
            client.put("ready", bytes(20_000))  # An administrator's first write creates the bucket.
            return len(client.get("ready").bytes())
        except (BaseError, OSError):
            return False
