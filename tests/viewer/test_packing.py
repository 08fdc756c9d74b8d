"""What an exported page holds, read without a browser."""

import base64
import json
import re
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.long_conversations import interleaved, with_screenshots
from support.runs import write_run
from wiretape.settings.table import Settings
from wiretape.viewer.exporting import export_html
from wiretape.viewer.packing import TextPack


def pool_of(packed):
    blocks = (zlib.decompress(base64.b64decode(block)) for block in packed["blocks"])
    return packed.get("plain", "").encode() + b"".join(blocks)


def texts_of(packed):
    """The pool, and then each joined text."""
    texts = [pool_of(packed)]
    for numbers in json.loads(read(texts, packed["contents"]))["joined"]:
        texts.append(b"".join(read(texts, numbers[at : at + 3]) for at in range(0, len(numbers), 3)))
    return texts


def read(texts, stretch):
    source, start, size = stretch
    return texts[source][start : start + size]


def exported(store, exchanges):
    """The data of a run's page, and the size of that."""
    html = export_html(store, [write_run(store, "r", exchanges)], Settings())
    data = re.search(rb'id="data">(.*?)</script>', html)[1]
    return json.loads(data), len(data)


def size_of(store):
    return sum(path.stat().st_size for path in store.root.rglob("*") if path.is_file())


PROSE = b" ".join(b"%d" % (number * number) for number in range(600))
FRAGMENTS = [b'"', b"\\", b",", b"\xff", b"data:a;base64,", b"A" * 300, PROSE, PROSE[:900], PROSE[700:]]
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=6).map(b"".join)


@settings(derandomize=True)
@given(st.lists(st.tuples(TEXTS, st.booleans()), max_size=8))
def test_every_text_comes_back_as_it_went_in(given_texts):
    pack = TextPack()
    stretches = [pack.add_resent(text) if resent else pack.add(text) for text, resent in given_texts]
    texts = texts_of(pack.finish(None))
    assert [read(texts, stretch) for stretch in stretches] == [text for text, _ in given_texts]


@settings(derandomize=True)
@given(st.lists(st.tuples(st.lists(st.sampled_from([b"a", b"bb", b"ccc", PROSE])), st.sampled_from([b",", b",", b""]))))
def test_every_list_comes_back_whatever_list_it_was_built_on(lists):
    pack, packed = TextPack(), [None]
    for items, separator in lists:
        packed.append(pack.add_list(list(map(pack.add, items)), separator, packed[-1]))
    texts = texts_of(pack.finish(None))
    assert [read(texts, each.text) for each in packed[1:]] == [separator.join(items) for items, separator in lists]


def test_a_screenshot_is_in_the_page_once(store):
    exchanges, images = with_screenshots(turns=12, size=20_000)
    packed, size = exported(store, exchanges)
    pool = pool_of(packed)
    assert [pool.count(image.encode()) for image in images] == [1] * len(images)
    assert size < 1.5 * size_of(store)


def test_a_message_is_in_the_page_once_among_nine_threads(store):
    exchanges = interleaved(threads=9, turns=6)
    packed, size = exported(store, exchanges)
    pool = pool_of(packed)
    system, task, *turns = exchanges[-1][0]["messages"]
    for text in (system["content"][-200:], task["content"], *(result["content"] for result in turns[1::2])):
        assert pool.count(text.encode()) == 1
    assert size < 1.5 * size_of(store)


@pytest.mark.parametrize("url", ["https://api.test/v1/chat/completions", "https://api.test/unknown"])
def test_a_page_grows_with_the_length_of_a_conversation_and_not_with_its_square(store, url):
    def unpacked_size(turns):
        exchanges = [(request, answer, {"url": url}) for request, answer, _ in interleaved(threads=1, turns=turns)]
        return len(pool_of(exported(store, exchanges)[0]))

    assert unpacked_size(80) < 4.2 * unpacked_size(20)
