import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_protocols.wire.user_text import NotText, decode_text


@given(st.text("a=é😀\r\n"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_text_is_read_as_it_was_saved(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_another_encoding_is_refused_with_its_line():
    with pytest.raises(NotText, match="line 2: this is not UTF-8"):
        decode_text("a = 1\nb = 'é'\n".encode("cp1252"))
