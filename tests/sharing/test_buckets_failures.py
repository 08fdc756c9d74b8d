"""Bad URLs, bad settings and servers that refuse."""

import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.buckets import no_cloud as no_cloud
from support.buckets import record
from wiretape_protocols.errors import UsageError
from wiretape_sharing.buckets import Uploader, open_bucket, uploader
from wiretape_sharing.buckets.address import address_of
from wiretape_sharing.buckets.bucket import BucketFailed


@pytest.fixture
def server(provider, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{provider.port}")
    return provider


@pytest.mark.parametrize(
    "url",
    [
        "runs",
        "s3://",
        "https://b/p",
        "s3://key:hunter2@b/p",
        "s3://key:hunter2/x@b",
        "s3://b/p?k=hunter2",
        "s3://b/../p",
    ],
)
def test_a_bad_url_is_refused_at_once_and_its_login_is_not_repeated(store, url):
    with pytest.raises(UsageError, match="s3://BUCKET/PREFIX") as error:
        Uploader(url, store, overwrite=False, on_failure=print)
    assert "hunter2" not in str(error.value)


@given(st.sampled_from(["s3://", "S3://b/", "gs://b", "az://", "file://", ""]), st.text("ab/.:@%? \n\0é", max_size=8))
def test_a_url_is_refused_or_has_one_spelling(start, rest):
    with suppress(UsageError):
        address = address_of(start + rest)
        assert address == address_of(address.url + "/") and ".." not in address.prefix.split("/")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"AWS_ENDPOINT_URL": "http://storage.test"}, "AWS_ALLOW_HTTP=true"),
        ({"AWS_ENDPOINT_URL": "localhost:9000"}, "https://HOST"),
        ({"AWS_ENDPOINT_URL": "https://key:hunter2@localhost"}, "https://HOST"),
        ({"AWS_SECRET_ACCESS_KEY": "hunter2\r"}, "line break"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "no credentials"),
        ({"AWS_SECRET_ACCESS_KEY": "", "AWS_PROFILE": "work"}, "export-credentials"),
    ],
)
def test_unfit_settings_are_refused_before_any_request(monkeypatch, settings, advice):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=advice) as error:
        address_of("s3://b/p")
    assert "hunter2" not in str(error.value)


def test_each_server_has_a_cache_of_its_own(monkeypatch):
    first = open_bucket("s3://b/p")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    assert open_bucket("s3://b/p").root != first.root


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (404, "NoSuchBucket", "no such bucket"),
        (403, "SignatureDoesNotMatch", "access is denied"),
        (400, "ExpiredToken", "expired"),
        (301, "PermanentRedirect", "AWS_REGION"),
        (400, "InvalidArgument", "answered 400 InvalidArgument"),
    ],
)
def test_a_refusal_is_short_and_repeats_nothing_that_the_server_said(server, status, code, cause):
    server.answer = lambda call: call.reply(
        f"<Error><Code>{code}</Code><Token>hunter2</Token></Error>".encode(), status
    )
    store = open_bucket("s3://b/p")
    for ask in (store.names, lambda: store.open("r")):
        with pytest.raises(BucketFailed, match=f"^cannot use s3://b/p: .*{cause}") as error:
            ask()
        assert "hunter2" not in str(error.value) and len(str(error.value)) < 150


def test_a_server_that_is_down_or_a_folder_that_is_not_there(tmp_path):
    with pytest.raises(BucketFailed, match=r"http://127\.0\.0\.1:\d+ cannot be reached"):
        open_bucket("s3://b/p").open("r")
    with pytest.raises(BucketFailed, match="no such bucket"):
        open_bucket((tmp_path / "absent").as_uri())


@pytest.mark.parametrize(("refusals", "left"), [(2, []), (3, ["r"])])
def test_the_uploader_tries_three_times(server, store, monkeypatch, refusals, left):
    monkeypatch.setattr(uploader, "PAUSES", (0, 0))
    statuses, said = iter([400] * refusals + [404, 200]), []
    server.answer = lambda call: call.reply(b"", next(statuses), [("ETag", '"1"')])
    sender = Uploader("s3://b/p", store, overwrite=False, on_failure=said.append)
    sender.submit(record(store, "r").name)
    assert sender.close() == left and len(said) == len(left)


def test_without_obstore_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore.exceptions", None)
    with pytest.raises(UsageError, match=r"pip install '/.*\[buckets\]'"):
        open_bucket("s3://b/p")
