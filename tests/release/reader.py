"""A reader that follows docs/format.md, and shares no code with wiretape."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

try:
    from compression import zstd
except ImportError:
    from backports import zstd

EXCHANGES = ("step", "begin", "data", "end")


@dataclass
class Read:
    digest: str = ""
    lines: list = field(default_factory=list)
    steps: dict = field(default_factory=dict)
    bodies: dict = field(default_factory=dict)
    spelled: dict = field(default_factory=dict)


def run_files(store):
    """By the run's name."""
    paths = {path.relative_to(store / "runs").as_posix(): path for path in (store / "runs").rglob("*.jsonl")}
    return {
        unquote(re.sub(r"\+([a-z])", lambda found: found[1].upper(), name.removesuffix(".jsonl"))): path
        for name, path in paths.items()
    }


def read(store, name):
    run, link = Read(), bytes(32)
    texts = [
        text for text in re.split(rb"\r?\n", run_files(store)[name].read_bytes().removeprefix(b"\xef\xbb\xbf")) if text
    ]
    if not re.search(rb',"chain":"[0-9a-f]{16}"}$', texts[-1]):
        texts.pop()
    assert json.loads(texts[0])["format"] in (1, 2)
    for text in texts:
        line, link = json.loads(text), hashlib.sha256(link + text[:-28]).digest()
        assert line["chain"] == link.hex()[:16]
        run.lines.append(line)
        if line["kind"] in EXCHANGES:
            _fold(store, run, json.loads(text))
    for number, step in run.steps.items():
        for side, message in (("request", number), ("response", -number)):
            if side in step:
                body = step[side]["body"] = bytes(run.bodies.get(message, b""))
                assert step[side].get("sha256") in (None, hashlib.sha256(body).hexdigest())
    run.digest = link.hex()
    return run


def _fold(store, run, line):
    step = run.steps.setdefault(line["step"], {"redactions": []})
    for side, message in (("request", line["step"]), ("response", -line["step"])):
        if side not in line:
            continue
        part, own = line.pop(side), step.setdefault(side, {"chunks": []})
        body = run.bodies.setdefault(message, bytearray())
        for piece in part.pop("body", ()):
            body += _bytes(store, run, body, piece)
        own["chunks"] += part.pop("chunks", ())
        for key in ("headers", "trailers"):
            if key in part:
                part[key] = _pairs(run, message, part[key])
        own.update(part)
    step["redactions"] += line.pop("redactions", ())
    step.update(line)


def _pairs(run, message, items):
    pairs = []
    for item in items:
        if len(item) == 2:
            pairs.append(tuple(item))
            run.spelled.setdefault(message, []).append(tuple(item))
        else:
            pairs += run.spelled[item[0]][item[1] : item[1] + item[2]]
    return tuple(pairs)


def _bytes(store, run, so_far, piece):
    match piece:
        case str():
            return piece.encode()
        case {"base64": text}:
            return base64.b64decode(text)
        case {"object": name, "size": size}:
            content = zstd.decompress((store / "objects" / f"{name}.zst").read_bytes())
            assert (hashlib.sha256(content).hexdigest(), len(content)) == (name, size)
            return content
        case [body, offset, size]:
            return run.bodies[body][offset : offset + size]
        case [distance, size]:
            return so_far[-distance:][:size]
    raise AssertionError(f"no such piece: {piece}")
