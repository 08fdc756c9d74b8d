"""Which of the user's keys may go to a URL. A run may come from a stranger, so it has no say in that."""

from collections.abc import Iterator, Mapping
from urllib.parse import unquote

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_protocols.providers import API_KEYS
from wiretape_protocols.providers.provider import ApiKey
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.urls import Url, parse_url


def keys_for(url: Url, environment: Mapping[str, str]) -> Iterator[ApiKey]:
    """The keys that may go to this URL, whether they are set or not."""
    yield from (key for key in API_KEYS if is_at(url, key.host))
    yield from (key for key in API_KEYS if key.base_url and _is_under(url, environment.get(key.base_url, "")))


def key_header(url: Url, recorded: Headers, environment: Mapping[str, str]) -> Headers:
    """The header that carries the user's key for this URL. Empty if no such key is set."""
    names = {name.lower() for name, _ in recorded}
    keys = [key for key in keys_for(url, environment) if environment.get(key.variable, "").strip()]
    if not keys:
        return ()
    # One gateway may stand for several providers. The header that the agent used tells which was meant.
    key = next((key for key in keys if key.header.lower() in names), keys[0])
    value = environment[key.variable].strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{key.variable} holds a character that a key cannot. Set it again")
    if key.header == "Authorization" or (key.bearer_under and key.bearer_under in url.path):
        return (("Authorization", f"Bearer {value}"),)
    return ((key.header, value),)


def is_at(url: Url, host: str) -> bool:
    return (url.scheme, url.port) == ("https", 443) and bool(regex(host).fullmatch(url.host))


def _is_under(url: Url, base_url: str) -> bool:
    """The path counts, since on a shared gateway another path is another person's."""
    try:
        base = parse_url(base_url.strip())
    except ValueError:
        return False
    return (
        (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)
        and f"{url.path}/".startswith(base.path.rstrip("/") + "/")
        and ".." not in unquote(url.path)
    )
