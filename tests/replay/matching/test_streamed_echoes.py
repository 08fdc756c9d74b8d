"""A streamed value is echoed once, and only where the whole text has it."""

import json

import pytest

from wiretape_replay.matching.rules.echoes import Echoes
from wiretape_store.redaction.editing import apply, scan_for


@pytest.mark.parametrize(
    ("pairs", "pieces", "echoed"),
    [
        ({"/srv/shop": "/srv/shop/wt"}, ['{"p": "', '/srv/shop/a"}'], '{"p": "/srv/shop/wt/a"}'),
        ({"/run-31": "/run-32", "/run-32": "/run-33"}, ['{"p": "', '/run-31/a"}'], '{"p": "/run-32/a"}'),
        ({"/srv/shop": "/opt/new"}, ['{"p": "', "/srv/shop", '-old"}'], '{"p": "/srv/shop-old"}'),
        ({"20931": "20987"}, ['{"amount": ', "20931", "5}"], '{"amount": 209315}'),
    ],
)
def test_a_delta_is_edited_only_as_part_of_its_whole_text(pairs, pieces, echoed):
    echoes = Echoes((), lambda *_: None)
    for pair in pairs.items():
        echoes.keep(*pair)
    stream = "".join(f"data: {json.dumps({'delta': {'partial_json': piece}})}\n\n" for piece in pieces).encode()
    edits = scan_for(echoes, (("content-type", "text/event-stream"),), response=True).scan(stream, True)[1]
    events = [json.loads(line[6:]) for line in apply(stream, edits).splitlines() if line]
    assert "".join(event["delta"]["partial_json"] for event in events) == echoed
