"""Real cassettes import, and the real SDKs read their streams. Every client here reaches only a replay tap."""

import gzip
import json
import os
from pathlib import Path

import pytest

from support.corpus import read_corpus
from support.playing import ask, player_of
from support.shell import Shell

CORPUS = Path(os.environ.get("WIRETAPE_CORPUS", ""))

pytestmark = pytest.mark.skipif(not CORPUS.name, reason="WIRETAPE_CORPUS does not name a folder of cassettes")


@pytest.fixture(scope="module")
def sh(tmp_path_factory):
    sh = Shell(tmp_path_factory.mktemp("imported"))
    sh("import", CORPUS.resolve(), "--redact", "off").ok()
    return sh


def value_of(body):
    body = gzip.decompress(body) if body.startswith(b"\x1f\x8b") else body
    try:
        return json.loads(body)
    except ValueError:
        return body


def test_every_exchange_is_imported_and_answers_as_a_separate_reader_says(sh):
    exchanges, players = read_corpus(CORPUS), {}
    for exchange in exchanges:
        file, _, number = exchange.source.rpartition("#")
        run = sh.store.open(file.rpartition(".")[0])
        request, player = run.step(int(number)).request, players.setdefault(file, player_of(run))
        assert value_of(request.body.read()) == value_of(exchange.request.body), exchange.source
        answer = ask(player, request.body.read(), url=request.url, headers=request.headers, method=request.method)
        assert isinstance(answer, bytes), exchange.source
        assert value_of(answer) == value_of(exchange.response.body), exchange.source
    assert sorted(file.rpartition(".")[0] for file in players) == sh.store.names()


def test_imported_streams_replay_to_the_real_sdks(sh, monkeypatch):
    import anthropic
    import boto3
    import openai
    from botocore.config import Config

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("no_proxy", "*")
    files = ["test_chat_streaming", "test_anthropic_message_streaming_legacy", "test_meta_converse_stream"]
    sh("import", *(CORPUS.resolve() / "vcrpy-openllmetry" / f"{file}.yaml" for file in files), "--as", "sdk").ok()
    names = [f"sdk/{file}" for file in files]
    chat, message, converse = (json.loads(sh.store.open(name).step(1).request.body.read()) for name in names)
    with sh.tap("replay", *names, "--require-all") as tap:
        with openai.OpenAI(api_key="dummy", base_url=f"{tap.url}/http/localhost:5002/v1") as client:
            chunks = list(client.chat.completions.create(**chat))
        with anthropic.Anthropic(api_key="dummy", base_url=f"{tap.url}/https/api.anthropic.com") as client:
            events = list(client.messages.create(**message, extra_headers={"anthropic-version": "2023-06-01"}))
        bedrock = boto3.Session("dummy", "dummy", region_name="us-east-1").client(
            "bedrock-runtime",
            endpoint_url=f"{tap.url}/https/bedrock-runtime.us-east-1.amazonaws.com",
            config=Config(proxies={}),
        )
        parts = list(bedrock.converse_stream(modelId="meta.llama3-2-1b-instruct-v1:0", **converse)["stream"])
    tap.done.ok()
    assert len(chunks) > 5
    assert chunks[-1].choices[0].finish_reason == "stop"
    assert (events[0].type, events[-1].type) == ("message_start", "message_stop")
    assert [next(iter(part)) for part in (parts[0], parts[-1])] == ["messageStart", "metadata"]
