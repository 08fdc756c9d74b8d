import json

import pytest

from support.runs import write_run
from wiretape_calls.reading import read_prompt
from wiretape_calls.timeline import timeline

ASK = {"role": "user", "content": "hello"}
CALL = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "f", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "1", "content": "ok"}


@pytest.mark.parametrize("path", ["v1/messages/count_tokens", "v1/messages/batches", "v1/embeddings", "queue/messages"])
def test_a_post_that_only_resembles_a_model_call_is_none(path):
    body = json.dumps({"model": "m", "messages": [ASK], "input": "x"}).encode()
    assert read_prompt("POST", f"https://a.test/{path}", body) is None


def test_a_local_tool_is_on_the_timeline_and_resent_history_is_found_once(sh):
    turns = [([ASK], CALL), ([ASK, CALL, RESULT], {"content": "bye"})]
    exchanges = [({"messages": sent}, {"choices": [{"message": said}]}) for sent, said in turns]
    run = write_run(sh.store, "r", exchanges, url="https://a.test/v1/chat/completions")
    assert [(e.kind, e.text) for e in timeline(run)] == [("model", "calls f"), ("tool", "ok"), ("model", "bye")]
    assert sh("grep", "-i", "HELLO").ok().out == "r:1:user: hello\n"
    assert sh("grep", "absent").status == 1
