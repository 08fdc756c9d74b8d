"""`say` and `call`: a model's answer in a few words."""

import hashlib

from wiretape_debugger.text_form.fields import Field, FieldMap
from wiretape_debugger.text_form.json_text import json_of, spelled
from wiretape_protocols.providers.call import Part, PartKind
from wiretape_protocols.wire.headers import Headers


def answer_of(fields: FieldMap, method: str, url: str, request: bytes, number: int) -> tuple[bytes, Headers]:
    from wiretape_calls.reading import read_prompt
    from wiretape_protocols.providers import write_answer

    key = "say" if "say" in fields else "call"
    fields.one_of(key, "json", "body", "events")
    if (prompt := read_prompt(method, url, request)) is None:
        raise fields[key].fault(f"`{key}` answers a model call, and this request is not one. Use `json` or `body`")
    parts = [Part(PartKind.TEXT, fields["say"].text())] if "say" in fields else []
    # Ids differ from step to step, and are the same each time that the text is loaded.
    token = hashlib.sha256(b"%d %b" % (number, request)).hexdigest()[:24]
    if (calls := fields.get("call")) is not None:
        listed = calls.items() if isinstance(calls.value, list) else [calls]
        parts += (_call(call, f"call_{token}{index}") for index, call in enumerate(listed))
    wire = write_answer(prompt, url, tuple(parts), token)
    return b"".join(wire.chunks), wire.headers


def _call(field: Field, id: str) -> Part:
    fields = field.keys("name", "arguments", "id")
    if not (name := fields["name"].text()):
        raise field.fault("a call needs the `name` of its tool")
    arguments = "{}" if fields["arguments"].value is None else spelled(json_of(fields["arguments"]), ())
    if not arguments.startswith("{"):
        raise fields["arguments"].must("a JSON object")
    return Part(PartKind.TOOL_CALL, arguments, name, fields["id"].text(id))
