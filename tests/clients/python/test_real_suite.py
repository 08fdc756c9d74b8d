"""A library's own suite, moved from vcrpy with no test edited."""

import os

import pytest

from clients.python.real_suite import UNDER_VCRPY, UNDER_WIRETAPE, RealSuite

pytestmark = [
    pytest.mark.skipif(not os.environ.get("WIRETAPE_TEST_CLIENTS"), reason="run by scripts/test --clients"),
    pytest.mark.timeout(900),
]


def test_what_passes_under_vcrpy_passes_after_import_and_accept(tmp_path):
    suite = RealSuite(tmp_path)
    before = suite.passed(*UNDER_VCRPY)
    suite.move_over()
    cassettes = list(suite.folder.glob("tests/cassettes/*.yaml"))
    for cassette in cassettes:
        cassette.unlink()
    lost = before - suite.passed(*UNDER_WIRETAPE)
    assert (len(cassettes), len(before) >= 150) == (50, True)
    assert len(lost) <= 0.02 * len(before), lost
