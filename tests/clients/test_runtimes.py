"""Python, Node and curl are captured unchanged, and what the user had set up still works."""

import json
import shutil
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import wiretape
from support.provider import AUTHORITY, nonce
from support.shell import WIRETAPE

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


@pytest.mark.slow
@needs_node
def test_python_clients_and_a_child(captured, programs, provider):
    clients = [
        *("urllib", "http.client", "httpx", "httpx-transport", "httpx-no-env", "requests"),
        *("httpx2-no-env", "httpx2-async-no-env"),
        *("requests-no-env", "urllib3", "aiohttp", "aiohttp-certifi", "boto3", "child"),
    ]
    assert captured(sys.executable, programs / "python_clients.py", clients=clients, bases=[provider.https]) == clients


def test_grpcio(sh, round_trip):
    handlers = {"Ask": grpc.unary_unary_rpc_method_handler(lambda *_: nonce().encode())}
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("t", handlers)])
    pem = AUTHORITY.issue("localhost")
    port = server.add_secure_port("localhost:0", grpc.ssl_server_credentials([(pem, pem)]))
    server.start()
    channel = f"grpc.secure_channel('localhost:{port}', grpc.ssl_channel_credentials())"
    agent = sh.python(f"import grpc; print({channel}.unary_unary('/t/Ask')(b'hi', timeout=20))")
    try:
        _, urls = round_trip(*agent, env={"no_grpc_proxy": "localhost"})
    finally:
        server.stop(0)
    assert [url.path for url in urls] == ["/t/Ask"]


@needs_node
def test_node_clients_and_a_child(captured, programs):
    clients = ["fetch", "upload", "https", "kept-alive", "own-socket", "late-agent", "worker", "child"]
    assert captured("node", programs / "node_clients.cjs", clients=clients) == clients


@needs_node
def test_node_http2(captured, programs, provider):
    assert captured("node", programs / "node_clients.cjs", clients=["http2"], bases=[provider.https]) == ["http2"]


def test_curl(round_trip, provider):
    urls = [f"{provider.https}/a", f"{provider.http}/b"]
    assert [str(url) for url in round_trip("curl", "-sS", *urls)[1]] == urls


@needs_node
def test_passed_hosts_are_reached_and_not_recorded(sh, provider, programs):
    bases = f"{provider.https},{provider.http}"
    script = f'node "$0"/node_clients.cjs {bases} fetch https && "$1" "$0"/python_clients.py {bases} urllib3'
    sh(
        "record", "r", "--pass", "localhost", "--pass", "127.0.0.1", "--", "sh", "-c", script, programs, sys.executable
    ).ok()
    assert (len(provider.calls), len(sh.store.open("r").steps)) == (6, 0)


@needs_node
def test_node_leaves_other_sockets_alone(sh, provider):
    source = f"const s = net.connect({provider.port}, '127.0.0.1', () => (console.log(s.remotePort), s.destroy()))"
    assert sh("record", "r", "--", "node", "-e", source).ok().out == f"{provider.port}\n"


@needs_node
def test_the_users_own_preloads_run_under_nested_taps_from_a_folder_with_spaces(sh, provider, programs):
    home = sh.folder / "it's a folder"
    shutil.copytree(Path(wiretape.__file__).parent, home / "wiretape")
    (home / "sitecustomize.py").write_text("MARK = 'mine'")
    (home / "own.cjs").write_text("console.log('own preload')")
    agent = sh.python(
        "import os, sitecustomize, subprocess, urllib3\n"
        f"urllib3.request('GET', '{provider.https}/python')\n"
        "print(sitecustomize.MARK, os.environ['PYTHONPATH'].count('a folder'), flush=True)\n"
        f"subprocess.run(['node', '-e', 'fetch(`{provider.https}/node`)'], check=True)\n"
        "print(os.environ['NODE_OPTIONS'].count('a folder'))"
    )
    env = {"PYTHONPATH": str(home), "NODE_OPTIONS": f'--require "{home}/own.cjs"'}
    done = sh("record", "outer", "--", *WIRETAPE, "record", "inner", "--", *agent, env=env).ok()
    assert done.out == "mine 2\nown preload\n2\n"
    for name in ("inner", "outer"):
        assert [step.request.url.rpartition("/")[2] for step in sh.store.open(name).steps] == ["python", "node"]


def test_the_clock_preload_runs_beside_these(sh, provider):
    (sh.folder / "own").mkdir()
    (sh.folder / "own/sitecustomize.py").write_text("print('own')")
    source = f"import http.client as h, time; c = h.HTTPConnection('localhost', {provider.port}); c.request('GET', '/')"
    agent = sh.python(source + "; print(c.getresponse().read(), time.time())")
    live = sh("record", "r", "--pin", "--", *agent, env={"PYTHONPATH": "own"}).ok().out
    assert live.count("own\n") == 2  # wiretape's own interpreter runs it too.
    assert sh("replay", "r", "--", *agent, env={"PYTHONPATH": "own"}).ok().out == live


def test_the_python_preload_imports_no_client_and_minds_a_module_of_the_same_name(sh):
    (sh.folder / "aiohttp.py").write_text("MARK = 'mine'")
    agent = sh.python(
        "import sys, aiohttp\n"
        "print(aiohttp.MARK, type(aiohttp.__loader__).__name__, {'socket', 'ssl', 'http.client'} & set(sys.modules))"
    )
    preloads = Path(wiretape.__file__).with_name("launch") / "preloads" / "proxy"
    done = sh.run(*agent, env={"PYTHONPATH": str(preloads), "WIRETAPE_URL": "http://127.0.0.1:1"}).ok()
    assert (done.out, done.err) == ("mine SourceFileLoader set()\n", "")


@pytest.mark.slow
def test_the_doctor_tells_captured_from_bypassing_failing_and_absent(sh):
    folder = sh.folder / "bin"
    folder.mkdir()
    # -E makes Python disregard PYTHONPATH, and so the preload.
    for name, line in {"python3": f'exec "{sys.executable}" -E "$@"', "node": "echo broken >&2; exit 1"}.items():
        (folder / name).write_text(f"#!/bin/sh\n{line}\n")
        (folder / name).chmod(0o755)
    (folder / "curl").symlink_to(shutil.which("curl"))
    done = sh("doctor", "--json", env={"PATH": str(folder)})
    found = {row["client"]: row for row in json.loads(done.out)["clients"]}
    expected = {"curl": "captured", "httpx": "captured", "urllib3": "bypasses", "fetch": "fails", "net/http": "absent"}
    assert {client: found[client]["result"] for client in expected} == expected
    assert (done.status, found["fetch"]["error"], found["curl"]["advice"]) == (1, "broken", "")
    assert "-E" in found["urllib3"]["advice"]


@needs_node
def test_node_sees_large_answers_resets_timeouts_and_dead_hosts_as_they_are(sh, provider):
    def answer(call):
        if call.target == "/large":
            return call.reply(b"x" * 5_000_000)
        if call.target == "/silent":
            return call.wait_for_hang_up()
        call.stream([b"part"], end=False)
        return call.reset()

    provider.answer = answer
    source = """(async () => {
        for (const base of process.argv.slice(1)) {
            const size = (url) => fetch(url).then((r) => r.text()).then((text) => text.length, () => "error");
            const request = require(base.split(":")[0]).get(base + "/silent", { timeout: 200 }).on("error", () => {});
            await require("events").once(request, "timeout");
            request.destroy();
            const dead = base.replace(/\\d+$/, process.env.DEAD_PORT);
            console.log(await size(base + "/large"), await size(base + "/reset"), await size(dead));
        }
    })()"""
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        env = {"DEAD_PORT": str(dead.getsockname()[1])}
        done = sh("record", "r", "--", "node", "-e", source, provider.https, provider.http, env=env).ok()
    assert done.out == "5000000 error error\n" * 2
