"""Fixtures for tests of buckets. Each test that takes `url` runs on a folder, and with --s3 on a real S3 server."""

import os
from random import Random

import pytest

from support.runs import add_step
from support.seaweed import BUCKET, Seaweed, aws_environment, free_ports
from wiretape_store.format.run_header import Parent, RunHeader
from wiretape_store.redaction import Policy
from wiretape_store.writing.writer import RunWriter

needs_s3 = pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_S3"), reason="run by scripts/test --s3")


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch, tmp_path):
    """Whatever the user's own settings, an s3:// URL leads to loopback."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "WIRETAPE_STORE")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    cache = {"WIRETAPE_CACHE": str(tmp_path / "cache"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for name, value in (aws_environment(*free_ports(1)) | cache).items():
        monkeypatch.setenv(name, value)


@pytest.fixture(scope="session")
def seaweed(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def s3(no_cloud, seaweed, monkeypatch):
    """The URL of a prefix of the test's own. Ask for it before `sh`, which copies the environment."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", seaweed.env["AWS_ENDPOINT_URL"])
    return f"s3://{BUCKET}/{os.urandom(4).hex()}"


@pytest.fixture(params=["file", pytest.param("s3", marks=needs_s3)])
def url(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else (tmp_path / "the bucket").as_uri()


def document(seed):
    """Large enough to be an object, and small enough to be only one."""
    return Random(seed).randbytes(9000)


def begin(store, name, *seeds, after=None, **header):
    parent = after and Parent(after.name, after.header.id, after.digest)
    writer = RunWriter(store, name, RunHeader(**{"redaction": Policy(), "parent": parent} | header), overwrite=True)
    for seed in seeds:
        add_step(writer, {"ask": seed}, document(seed), response_headers=())
    return writer


def record(store, name, *seeds, **options):
    """A run with one object for each seed. `after` is the run that it is a later version of."""
    begin(store, name, *seeds, **options).close(len(seeds) * 1_000_000)
    return store.open(name)


def answers(run):
    return [step.response.body.read() for step in run.steps]
