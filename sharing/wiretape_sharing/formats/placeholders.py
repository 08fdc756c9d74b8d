"""The likes of `<AWS_REGION>`, which VCR puts in a value's place and fills in again when it replays."""

import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import quote, unquote

from wiretape_sharing.formats.exchange import ImportedExchange, ImportedMessage

# As VCR writes one, as a URL escapes that, and as ERB, a shell and other templates do.
_PLACEHOLDER = re.compile(r"<%=?[^<>]{1,80}%>|<[\w. -]+>|%3[Cc][\w.-]+%3[Ee]|\$\{[\w.-]+\}|\{\{ ?[\w.-]+ ?\}\}")


def filled(exchange: ImportedExchange, values: Mapping[str, str]) -> ImportedExchange:
    for placeholder, value in values.items():
        exchange = replace(
            exchange,
            url=exchange.url.replace(placeholder, value).replace(quote(placeholder), value),
            request=_filled(exchange.request, placeholder.encode(), value.encode()),
            response=exchange.response and _filled(exchange.response, placeholder.encode(), value.encode()),
        )
    return exchange


def left_in(url: str) -> list[str]:
    """Those in a query are mostly credentials, which never count in a match."""
    return [match[0] for match in _PLACEHOLDER.finditer(url.partition("?")[0])]


def with_lawful_host(url: str) -> str:
    """A host cannot hold a placeholder, so it gets the placeholder's name."""
    if "://" not in url.partition("?")[0] and (base := _PLACEHOLDER.match(url)):
        url = f"http://{base[0]}.invalid/{url[base.end() :].removeprefix('/')}"
    origin = re.match(r"[^/]*(?://[^/?]*)?", url)
    end = origin.end() if origin else 0
    return _PLACEHOLDER.sub(_as_a_label, url[:end]) + url[end:]


def _as_a_label(placeholder: re.Match[str]) -> str:
    return "-".join(re.findall(r"[a-z0-9.]+", unquote(placeholder[0]).lower()))


def _filled(message: ImportedMessage, old: bytes, new: bytes) -> ImportedMessage:
    headers = tuple(
        (name, text.replace(old.decode("latin-1"), new.decode("latin-1"))) for name, text in message.headers
    )
    body = message.body if message.chunks else message.body and message.body.replace(old, new)
    return replace(message, headers=headers, body=body)
