"""Redaction does not change what a replayed agent does: real SDKs and tools, through real taps."""

import hashlib
import io
import json
import zipfile

import pytest

import wiretape
from support.provider import anthropic_message, sse
from support.secrets import CARD, EMAIL, JWT, KEY, PEM
from wiretape_calls.threads import read_threads

FILES = {
    ".env": f"OPENAI_API_KEY={KEY}\nBACKUP_API_KEY={KEY}2\nDB_PASSWORD=hunter2hunter2\nSESSION={JWT}\n",
    "customers.csv": f"{EMAIL},{CARD}\r\nbob@example.org,4929 1837 4650 2917\r\nzoë@example.net,5425233430109903\r\n",
    "account.json": json.dumps(
        {"client_email": "bot@example.com", "private_key": PEM, "password": 'a"b\\c1234'}, indent=2
    ),
    "key.pem": PEM + "\n",
}
MADE_UP = 'assert "jane@acme.io".split("@")[0] == "jane"\n'

# It reads each file, and writes what the model then tells it to.
AGENT = """
import json, pathlib, sys

def with_openai(messages, text):
    import openai
    if text:
        call = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}]
        messages += [{"role": "tool", "tool_call_id": "c", "content": text}]
    client = openai.OpenAI(base_url=sys.argv[2] + "/v1", api_key="dummy")
    pieces = client.chat.completions.create(model="m", messages=messages, stream=True)
    return json.loads("".join(piece.choices[0].delta.tool_calls[0].function.arguments for piece in pieces))

def with_anthropic(messages, text):
    import anthropic
    if text:
        messages += [
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "read", "input": {}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": text}]},
        ]
    client = anthropic.Anthropic(base_url=sys.argv[2], api_key="dummy")
    return client.messages.create(model="m", max_tokens=9, messages=messages).content[0].input

ask, messages = globals()["with_" + sys.argv[1]], [{"role": "user", "content": "Copy the files"}]
pathlib.Path("out/test_it.py").write_bytes(ask(messages, "")["text"].encode())
for file in sorted(pathlib.Path("in").iterdir()):
    pathlib.Path("out", file.name).write_bytes(ask(messages, file.read_bytes().decode())["text"].encode())
"""


def copying_model(call):
    *earlier, last = call.json()["messages"]
    content = last["content"] if isinstance(last["content"], str) else last["content"][0]["content"]
    arguments = {"text": content + "# copied\n" if earlier else MADE_UP}
    if not call.json().get("stream"):
        return call.reply(anthropic_message([{"type": "tool_use", "id": "w", "name": "write", "input": arguments}]))
    text = json.dumps(arguments)
    deltas = ({"index": 0, "function": {"arguments": text[at : at + 7]}} for at in range(0, len(text), 7))
    return call.stream(sse({"choices": [{"index": 0, "delta": {"tool_calls": [delta]}}]}) for delta in deltas)


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
@pytest.mark.slow
def test_files_with_keys_addresses_and_cards_come_out_byte_for_byte(sh, provider, sdk):
    provider.answer, agent = copying_model, sh.python(AGENT)

    def run(verb, files):
        for folder in ("in", "out"):
            (sh.folder / folder).mkdir(exist_ok=True)
        for name, text in files.items():
            (sh.folder / "in" / name).write_bytes(text.encode())
        done = sh(verb, "r", "--", *agent, sdk, provider.https).ok()
        written = {file.name: file.read_bytes().decode() for file in (sh.folder / "out").iterdir()}
        assert written == {name: text + "# copied\n" for name, text in files.items()} | {"test_it.py": MADE_UP}
        for file in (sh.folder / "out").iterdir():
            file.unlink()
        return done

    run("record", FILES)
    provider.stop()
    secrets = (KEY[8:], "hunter2", JWT[-20:], "ann.lee", "4929 1837", "5425233430109903", PEM[40:60], "c1234")
    assert [secret for secret in secrets if secret.encode() in sh.stored_bytes()] == []
    assert "placeholder" not in run("replay", FILES).err
    run("replay", {name: text.replace("hunter2", "rotated").replace(KEY, KEY + "x9") for name, text in FILES.items()})
    sh("verify", "--secrets").ok()
    assert "jane@acme.io" in sh("show", "r", "1").ok().out
    assert "kept in clear all the same, for replay to serve: in step 1" in sh("show", "r").ok().out
    if sdk == "anthropic":
        assert b"jane@acme.io" in wiretape.load("r", sh.store.root).step(1).response.body.read()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--tolerate", "noise")])
def test_a_fork_writes_them_back_too_and_is_still_one_thread(sh, provider, flags):
    provider.answer, agent = copying_model, (*sh.python(AGENT), "openai", provider.https)
    for folder in ("in", "out"):
        (sh.folder / folder).mkdir()
    for name, text in FILES.items():
        (sh.folder / "in" / name).write_bytes(text.encode())
    sh("record", "r", "--", *agent).ok()
    for words in (("fork", "r", "--at", "4", "--as", "f", *flags), ("replay", "f", "--require-all")):
        sh(*words, "--", *agent).ok()
        for name, text in FILES.items():
            assert (sh.folder / "out" / name).read_bytes().decode() == text + "# copied\n"
            (sh.folder / "out" / name).unlink()
    assert KEY[8:].encode() not in sh.stored_bytes()
    assert [len(call.new_messages) for call in read_threads(sh.store.open("f")).values()] == [1, 2, 2, 2, 2]
    assert wiretape.diff("r", "f", store=sh.store.root) is None


@pytest.mark.slow
def test_pip_replays_a_package_whose_metadata_has_an_address_and_a_hash(sh, provider):
    metadata = f"Metadata-Version: 2.1\nName: shop\nVersion: 1.0\nAuthor-email: Ann <{EMAIL}>\n".encode()
    with zipfile.ZipFile(wheel := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("shop-1.0.dist-info/METADATA", metadata)
        archive.writestr("shop-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    name, hashes = (
        "shop-1.0-py3-none-any.whl",
        [hashlib.sha256(each).hexdigest() for each in (wheel.getvalue(), metadata)],
    )
    page = f'<a href="/{name}#sha256={hashes[0]}" data-core-metadata="sha256={hashes[1]}">{name}</a>'.encode()
    served = {"/simple/shop/": page, f"/{name}": wheel.getvalue(), f"/{name}.metadata": metadata}
    provider.answer = lambda call: call.reply(served[call.target], headers=[("Content-Type", "text/html")])
    pip = (
        sh.interpreter,
        "-m",
        "pip",
        "--isolated",
        "--disable-pip-version-check",
        "--no-cache-dir",
        "download",
        "shop",
    )
    if sh.run(*pip[:3], "--version").status:
        pytest.skip("this environment has no pip")
    index = ("--index-url", f"{provider.http}/simple")
    for verb in ("record", "replay"):
        sh(verb, "r", "--", *pip, *index, "--dest", verb, env={"PIP_CONFIG_FILE": "/dev/null"}).ok()
        assert (sh.folder / verb / name).read_bytes() == wheel.getvalue()
    assert [call.target for call in provider.calls].count(f"/{name}.metadata") == 1


def test_a_command_that_fails_over_a_placeholder_is_pointed_to_the_step_and_the_setting(sh, provider):
    provider.answer = lambda call: call.reply({"owner": EMAIL})
    agent = sh.python(f"import httpx; print(httpx.get({provider.https!r}).json()['owner'].split('@')[1])")
    sh("record", "r", "--", *agent).ok()
    failed = sh("replay", "r", "--report", "report.json", "--", *agent)
    assert "step 1: email at response $.owner" in failed.err
    assert "the placeholder in the answer of step 1 may be why" in failed.err
    [served] = json.loads((sh.folder / "report.json").read_text())["placeholders"]
    assert served == {"run": "r", "step": 1, "rule": "email", "place": "response $.owner"}
    assert "--redact-keep '$.owner'" in failed.err
    sh("record", "r", "--overwrite", "--redact-keep", "$.owner", "--", *agent).ok()
    assert sh("replay", "r", "--", *agent).ok().out == "example.com\n"


def test_the_summary_names_a_header_that_differed(sh, provider):
    sh("record", "r", "--", "curl", "-s", "-H", "x-shop: north", provider.https).ok()
    done = sh("replay", "r", "--", "curl", "-s", "-H", "x-shop: south", provider.https).ok()
    assert "these headers differed from the recorded ones: x-shop (1 hit)" in done.err
