"""Small recordings in other tools' formats."""

import json

from support.runs import URL
from wiretape_sharing.formats.importing import ImportOptions, import_recording
from wiretape_sharing.formats.reading import read

ASKED, ANSWER = '{"q": "café"}', '{"a": "naïve"}'

VCRPY = f"""\
interactions:
- request:
    body: !!python/unicode '{ASKED}'
    headers:
      Content-Type: [!!python/str application/json]
    method: POST
    uri: {URL}
  response:
    body:
      string: '{ANSWER}'
    headers:
      X-Version: [1.10]
    status: {{code: 200, message: OK}}
version: 1
"""


def vcrpy(*pairs):
    """Each pair is the fields that differ from a plain request's, and from a plain response's."""
    request = {"method": "POST", "uri": URL, "body": ASKED, "headers": {"Content-Type": ["application/json"]}}
    response = {"status": {"code": 200, "message": "OK"}, "headers": {}, "body": {"string": ANSWER}}
    return {"interactions": [{"request": request | a, "response": response | b} for a, b in pairs or [({}, {})]]}


def ruby():
    return {"http_interactions": vcrpy(({"method": "post", "body": {"string": ASKED}}, {}))["interactions"]}


def go(**request):
    request = {"url": URL, "method": "POST", "body": ASKED, "headers": {"Content-Type": ["application/json"]}} | request
    response = {"code": 200, "status": "200 OK", "body": ANSWER, "duration": "1m2.5s"}
    return {"version": 2, "interactions": [{"request": request, "response": response}]}


def har(*pairs):
    request = {"method": "POST", "url": URL, "headers": [], "postData": {"mimeType": "application/json", "text": ASKED}}
    response = {"status": 200, "headers": [], "content": {"size": 15, "text": ANSWER}}
    entry = {"startedDateTime": "2025-03-04T10:00:00.000+01:00", "time": 30, "timings": {"send": 1, "wait": 9}}
    entries = [entry | {"request": request | a, "response": response | b} for a, b in pairs or [({}, {})]]
    return {"log": {"version": "1.2", "entries": entries}}


def imported(store, document, name="r", **options):
    data = document if isinstance(document, bytes | str) else json.dumps(document)
    recording = read(data.encode() if isinstance(data, str) else data)
    import_recording(store.root, name, recording, ImportOptions(**options))
    return store.open(name)
