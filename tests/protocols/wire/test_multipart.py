from contextlib import suppress

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire import multipart
from wiretape_store.redaction.editing import apply, scan_for
from wiretape_store.redaction.restorer import Restorer

BOUNDARY = b"b0undary"
scraps = st.sampled_from([b"\r\n", b"--", b"b0und", b"a: b", b" "]) | st.binary(max_size=2)
files = st.lists(st.tuples(st.sampled_from(["file", "a b"]), st.lists(scraps).map(b"".join)), min_size=1, max_size=4)


def form(sent, boundary=BOUNDARY):
    headers = {"content-type": f"multipart/form-data; boundary={boundary.decode()}"}
    return httpx.Request("POST", "http://a.test/", files=sent, headers=headers).read()


def blind_hash(body, boundary, size):
    found = multipart.BoundaryBlindHash(boundary)
    for start in range(0, len(body), size):
        found.update(body[start : start + size])
    return found.digest()


@given(files)
def test_each_part_of_a_clients_form_is_at_its_offsets(sent):
    body = form(sent)
    assert [(part.name, body[part.start : part.end]) for part in multipart.parts(body, BOUNDARY)] == sent


@given(files, st.integers(3, 200))
def test_a_form_that_is_cut_short_is_refused(sent, missing):
    with pytest.raises(ValueError, match=r"boundary|cut short"):
        multipart.parts(form(sent)[:-missing], BOUNDARY)


@given(st.lists(scraps | st.sampled_from([b"\r\n--b0undary", b"\r\n\r\n"])).map(b"".join))
def test_any_bytes_are_parts_in_order_or_refused(middle):
    body, offsets = b"--b0undary\r\n" + middle + b"\r\n--b0undary--", []
    with suppress(ValueError):
        offsets = [offset for part in multipart.parts(body, BOUNDARY) for offset in (part.start, part.end)]
    assert offsets == sorted(offsets)


@given(files, st.integers(1, 50), st.integers(1, 50))
def test_the_hash_is_blind_to_the_boundary_and_the_chunks_and_to_nothing_else(sent, size, other_size):
    digest = blind_hash(form(sent), BOUNDARY, size)
    assert digest == blind_hash(form(sent, b"another-one"), b"another-one", other_size)
    assert digest != blind_hash(form([*sent[:-1], (sent[-1][0], sent[-1][1] + b"-")]), BOUNDARY, size)


@given(files, st.integers(1, 50))
def test_a_part_is_edited_however_the_bytes_arrive(sent, size):
    body = form([*sent, ("to", b"[redacted:email:0123456789abcdef]")])
    headers = (("content-type", "multipart/form-data; boundary=b0undary"),)
    scan = scan_for(Restorer({b"[redacted:email:0123456789abcdef]": b"a@b.test"}.get), headers, response=False)
    edited = held = b""
    for start in range(0, len(body), size):
        held += body[start : start + size]
        settled, edits = scan.scan(held, start + size >= len(body))
        edited, held = edited + apply(held[:settled], edits), held[settled:]
    assert edited == form([*sent, ("to", b"a@b.test")])
