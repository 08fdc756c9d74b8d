"""What a suite has told vcrpy, as wiretape's options and as the files to import."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ..server import Json
from .suite import Suite

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "0.0.0.0", "::1")
"""What `ignore_localhost` lets through."""
_NO_SECRET = re.compile(r"(?i)accept.*|content-.*|connection|host|user-agent|x-stainless-.*|.*-(?:beta|version)|key|id")
"""Filtered for tidiness, or too common as the name of a field to be redacted wherever it stands."""
_SETTINGS = (
    "allow_playback_repeats",
    "before_record_request",
    "before_record_response",
    "cassette_library_dir",
    "filter_headers",
    "filter_post_data_parameters",
    "filter_query_parameters",
    "ignore_hosts",
    "ignore_localhost",
    "match_on",
    "path_transformer",
    "serializer",
)
_FILTERS = ("before_record", "before_record_request", "before_record_response")
_COMPARED_BY = {"body": {"body", "raw_body"}, "query": {"query", "uri", "url"}}
_MATCHERS = {"method", "scheme", "host", "port", "path", "headers"}.union(*_COMPARED_BY.values())
_DEFAULT_MATCH_ON = {"method", "scheme", "host", "port", "path", "query"}


class Registry:
    """The part of vcrpy's `VCR` that a suite configures. Serializers and the persister are used to import."""

    def __init__(self) -> None:
        self.serializers: dict[str, Any] = {}
        self.matchers: dict[str, Any] = {}
        self.persister: Any = None

    def register_serializer(self, name: str, serializer: Any) -> None:
        self.serializers[name] = serializer

    def register_matcher(self, name: str, matcher: Any) -> None:
        self.matchers[name] = matcher

    def register_persister(self, persister: Any) -> None:
        self.persister = persister

    @staticmethod
    def ensure_suffix(suffix: str) -> Callable[[str], str]:
        return lambda path: path if path.endswith(suffix) else path + suffix

    def settings(self) -> Json:
        """Those that were set as attributes. It also reads a real `VCR`, which a suite's own fixture may return."""
        return {name: value for name in _SETTINGS if (value := vars(self).get(name))}


def options_of(settings: Mapping[str, Any], mode: str) -> Json:
    """What vcrpy kept out of cassettes stays out of runs, and does not count in a match."""
    headers, query, fields = (
        _names(settings.get(f"filter_{part}")) for part in ("headers", "query_parameters", "post_data_parameters")
    )
    hosts = [host for host in settings.get("ignore_hosts") or () if isinstance(host, str)]
    options = {
        "ignore-header": headers,
        "ignore-query": query,
        "ignore": [f"$[{json.dumps(name)}]" for name in fields],
        "pass": [*hosts, *(_LOCAL_HOSTS if settings.get("ignore_localhost") else ())],
        "reuse": bool(settings.get("allow_playback_repeats")),
        # An import meets only what the filters have left.
        "redact-key": [
            name for name in (*headers, *query, *fields) if mode != "import" and not _NO_SECRET.fullmatch(name)
        ],
    }
    return {key: value for key, value in options.items() if value}


def cassette_fields(suite: Suite, registry: Any, files: list[str], settings: Mapping[str, Any]) -> Json:
    """The fields of a test's order that speak of its cassettes."""
    if suite.mode == "import":
        files = [_readable(file, registry, settings, suite.shared.server.scratch) for file in dict.fromkeys(files)]
    return {
        "cassettes": files,
        "filtered": _names(settings.get("filter_headers")),
        "uncompared": uncompared_parts(registry, settings.get("match_on")),
        "skipped_filters": [name for name in _FILTERS if settings.get(name)],
        "may_ask_nothing": True,
    }


def uncompared_parts(registry: Any, match_on: Iterable[str] | None) -> list[str]:
    """What a `match_on` of the suite's own choosing leaves out. A matcher that it has written may compare anything."""
    names = set(match_on or ())
    own = {name for name, matcher in getattr(registry, "matchers", {}).items() if _is_the_suites(matcher)}
    if not names or names == _DEFAULT_MATCH_ON or not names <= _MATCHERS - own:
        return []
    return [part for part, matchers in _COMPARED_BY.items() if not names & matchers]


def _names(filters: Iterable[Any] | None) -> list[str]:
    return [each if isinstance(each, str) else each[0] for each in filters or ()]


def _readable(file: str, registry: Any, settings: Mapping[str, Any], scratch: Path) -> str:
    """Only the suite's own code can read a form of its own, so it is written out again in vcrpy's."""
    name = settings.get("serializer", "yaml")
    serializer: Any = getattr(registry, "serializers", {}).get(name)
    persister: Any = settings.get("persister") or getattr(registry, "persister", None)
    if not os.path.exists(file) or not (_is_the_suites(serializer) or _is_the_suites(persister)):
        return file
    if _is_the_suites(persister):
        serializer = serializer or import_module(f"vcr.serializers.{name}serializer")
        requests, responses = persister.load_cassette(file, serializer=serializer)
        pairs = [(request._to_dict(), response) for request, response in zip(requests, responses, strict=True)]
    else:
        loaded = serializer.deserialize(Path(file).read_text("utf-8"))
        pairs = [(each["request"], each["response"]) for each in loaded["interactions"]]
    copy = scratch / hashlib.sha256(os.fsencode(file)).hexdigest()[:12] / os.path.basename(file)
    copy.parent.mkdir(exist_ok=True)
    interactions = [{"request": _plain(request), "response": _plain(response)} for request, response in pairs]
    copy.write_text(json.dumps({"interactions": interactions}, default=_as_text))
    return str(copy)


def _is_the_suites(part: Any) -> bool:
    home = getattr(part, "__module__", None) or getattr(part, "__name__", "")
    return part is not None and not home.startswith("vcr.")


def _plain(message: Mapping[str, Any]) -> Json:
    plain = dict(message)
    for key in plain.keys() & {"body", "content"}:
        body = plain[key]["string"] if isinstance(plain[key], dict) and "string" in plain[key] else plain[key]
        if isinstance(body := body.getvalue() if hasattr(body, "getvalue") else body, bytes):
            plain[key] = {"base64_string": base64.b64encode(body).decode()}
    return plain


def _as_text(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
