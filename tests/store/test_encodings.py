import gzip
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire.encodings import Decoder, Undecodable, encode

NAMES = ["gzip", "deflate", "br", "zstd"]


def decode(names, data, cuts=()):
    decoder = Decoder(names)
    bounds = [0, *sorted(cuts), len(data)]
    parts = [part for start, end in zip(bounds, bounds[1:], strict=False) for part in decoder.feed(data[start:end])]  # noqa: RUF007
    return b"".join([*parts, decoder.finish()]), decoder.decoded


@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=2), st.binary(), st.lists(st.integers(0, 60)))
def test_any_stack_of_codings_decodes_however_it_is_cut(names, data, cuts):
    assert decode(names, encode(data, names), cuts) == (data, True)


@given(st.sampled_from(NAMES), st.binary())
def test_noise_is_decoded_passed_on_or_refused(name, data):
    try:
        plain, decoded = decode([name], data)
    except Undecodable:
        return
    assert decoded or plain == data


def test_deflate_without_its_wrapper_and_gzip_in_two_members():
    assert decode(["deflate"], zlib.compress(b"hello", wbits=-15)) == (b"hello", True)
    assert decode(["gzip"], gzip.compress(b"a") + gzip.compress(b"b")) == (b"ab", True)


@pytest.mark.parametrize("name", [*NAMES, "unheard-of"])
def test_a_body_that_only_claims_an_encoding_stays_as_it_is(name):
    assert decode([name], b'{"plain": true}', [1]) == (b'{"plain": true}', False)


@pytest.mark.parametrize("name", NAMES)
def test_a_bomb_comes_out_in_small_blocks(name):
    sizes = [len(block) for block in Decoder([name]).feed(encode(bytes(20_000_000), [name]))]
    assert sum(sizes) == 20_000_000
    assert max(sizes) <= 1024 * 1024
