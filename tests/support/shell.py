"""The real `wiretape` command, in a folder and a home of its own."""

import http.client
import json
import os
import signal
import ssl
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx

from support import warm
from support.provider import AUTHORITY
from wiretape_store.store import Store

WIRETAPE = [sys.executable, "-m", "wiretape"]
"""Always a cold start. `Shell.wiretape` is the quick way."""


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)
    return found


@dataclass
class Done:
    status: int
    out: str
    err: str

    def __post_init__(self):
        assert "wiretape_" not in self.err.partition("Traceback")[2], self.err

    def ok(self):
        assert self.status == 0, self.err
        return self

    def json(self):
        return json.loads(self.out)


@dataclass
class Got:
    status: int
    headers: list
    body: bytes

    def header(self, name):
        return next((value for key, value in self.headers if key.lower() == name), None)

    def json(self):
        return json.loads(self.body)


class Shell:
    """Runs commands as a user would. Unless it is `cold`, `wiretape` and agents start warm: see `support.warm`."""

    def __init__(self, folder, *, cold=False):
        self.folder = folder
        self.interpreter = sys.executable if cold else warm.python()
        self.wiretape = [self.interpreter, "-m", "wiretape"]
        self.store = Store(folder / "recordings")
        self.provider_ca = folder / "provider-ca.pem"
        self.provider_ca.write_bytes(AUTHORITY.certificate_pem)
        (folder / "tmp").mkdir()
        (folder / "wiretape.toml").touch()
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.upper().endswith("_PROXY") and not name.startswith(("WIRETAPE_", "PYTEST_", "PYTHONDONT"))
        }
        self.env = inherited | {
            "HOME": str(folder / "home"),
            "XDG_DATA_HOME": str(folder / "home" / "data"),
            "TMPDIR": str(folder / "tmp"),
            "WIRETAPE_UPSTREAM_CA": str(self.provider_ca),
            "AWS_EC2_METADATA_DISABLED": "true",
            "NO_GCE_CHECK": "true",
        }
        self._taps = 0

    def __call__(self, *words, **options):
        return self.run(*self.wiretape, *words, **options)

    def run(self, *words, env=None, cwd=None, **options):
        done = subprocess.run(
            [str(word) for word in words],
            cwd=cwd or self.folder,
            env=self.env | (env or {}),
            capture_output=True,
            timeout=100,
            start_new_session=True,
            **options,
        )
        return Done(done.returncode, done.stdout.decode(errors="surrogateescape"), done.stderr.decode())

    def start(self, *words, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True} | options
        return subprocess.Popen(
            [*self.wiretape, *map(str, words)], cwd=self.folder, env=self.env | (env or {}), **options
        )

    def python(self, source, name="agent.py"):
        """Writes a program, and gives the words that run it."""
        (self.folder / name).write_text(source)
        return self.interpreter, str(self.folder / name)

    @contextmanager
    def tap(self, *words, **options):
        """A standing tap. After the block, its `done` has its exit status and what it said."""
        self._taps += 1
        ready, log = self.folder / f"ready-{self._taps}.json", self.folder / f"tap-{self._taps}.log"
        with open(log, "wb") as err:
            process = self.start(*words, "--ready-file", ready, stdout=err, stderr=err, **options)
        tap = None
        try:
            eventually(lambda: ready.exists() or process.poll() is not None)
            assert ready.exists(), log.read_text()
            tap = StandingTap(process, json.loads(ready.read_text()))
            yield tap
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(60)
            finally:
                process.kill()
            print(log.read_text())
            if tap:
                tap.done = Done(process.returncode, "", log.read_text())

    def both_ways(self, client, *replay_flags):
        """What a client of the tap gets while run `r` is recorded, and what it gets in replay."""
        with self.tap("record", "r") as tap:
            live = client(tap)
        tap.done.ok()
        with self.tap("replay", "r", "--require-all", *replay_flags) as tap:
            again = client(tap)
        tap.done.ok()
        return live, again

    def stored_bytes(self):
        """Everything in the store, with objects decompressed."""
        raw = [path.read_bytes() for path in sorted(self.store.root.rglob("*")) if path.is_file()]
        return b"\n".join(raw + [self.store.objects.get(digest) for digest in self.store.objects])


class StandingTap:
    done: Done

    def __init__(self, process, ready):
        self.process = process
        self.url, self.ca, self.env = ready["proxy"], ready["ca"], ready["env"]
        self.address = ("127.0.0.1", urlsplit(self.url).port)
        self._context = self._kept = None

    @property
    def context(self):
        """Trusts the tap's own CA and nothing else, strictly."""
        if self._context is None:
            self._context = ssl.create_default_context(cadata=self._own_ca())
            self._context.verify_flags |= ssl.VERIFY_X509_STRICT
        return self._context

    def _own_ca(self):
        """The first in its bundle. The public roots take 25 ms to load."""
        with open(self.ca) as bundle:
            return "".join(bundle.read().partition("-----END CERTIFICATE-----\n")[:2])

    def httpx(self, *, http2=False, kind=httpx.Client, **options):
        """With a context of its own, since httpx sets the protocols that it offers on it."""
        context = ssl.create_default_context(cadata=self._own_ca() + AUTHORITY.certificate_pem.decode())
        return kind(proxy=self.url, verify=context, http2=http2, trust_env=False, **{"timeout": 60} | options)

    def connect(self, url, via="proxy", timeout=30):
        """A connection, and the target to ask it for. `via` is proxy, absolute or base-url."""
        parts = urlsplit(url)
        target = url.partition(parts.netloc)[2] or "/"
        if via == "proxy" and parts.scheme == "https":
            connection = http.client.HTTPSConnection(*self.address, context=self.context, timeout=timeout)
            connection.set_tunnel(parts.hostname, parts.port or 443)
            return connection, target
        connection = http.client.HTTPConnection(*self.address, timeout=timeout)
        return connection, f"/{parts.scheme}/{parts.netloc}{target}" if via == "base-url" else url

    @contextmanager
    def keeping_connections(self):
        """Within the block `ask` has one connection for each origin, as an SDK does."""
        self._kept = {}
        try:
            yield self
        finally:
            for connection in self._kept.values():
                connection.close()
            self._kept = None

    def ask(self, url, body=None, headers=None, method=None, via="proxy", timeout=30):
        """One request. `body` is bytes, an iterator of bytes, or a value to send as JSON."""
        headers = dict(headers or {})
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
            headers.setdefault("Content-Type", "application/json")
        connection, target = self.connect(url, via, timeout)
        if self._kept is not None:
            connection = self._kept.setdefault((via, *urlsplit(url)[:2]), connection)
        try:
            connection.request(method or ("GET" if body is None else "POST"), target, body, headers)
            response = connection.getresponse()
            return Got(response.status, response.getheaders(), response.read())
        finally:
            if self._kept is None:
                connection.close()
