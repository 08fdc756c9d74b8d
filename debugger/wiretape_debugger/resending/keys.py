"""Which of the user's keys may go to an address. A run may come from a stranger, so it has no say in that."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from wiretape_protocols.errors import UsageError
from wiretape_protocols.patterns import regex
from wiretape_protocols.wire.headers import Headers
from wiretape_protocols.wire.urls import Url, parse_url

BEDROCK = r"bedrock-runtime(?:-fips)?\.([a-z]{2}(?:-[a-z]+)+-\d+)\.amazonaws\.com"
"""The region is spelled out because anyone can own `bedrock-runtime.s3.amazonaws.com`."""


class Key(NamedTuple):
    variable: str
    host: str
    """A pattern for the provider's own hosts."""
    header: str = "Authorization"
    base_url: str = ""
    """The variable in which the user may name another address for this key."""


_GEMINI = (r"generativelanguage\.googleapis\.com", "x-goog-api-key", "GOOGLE_GEMINI_BASE_URL")

KEYS = (
    Key("OPENAI_API_KEY", r"(?:(?:us|eu)\.)?api\.openai\.com", base_url="OPENAI_BASE_URL"),
    Key("ANTHROPIC_API_KEY", r"api\.anthropic\.com", "x-api-key", "ANTHROPIC_BASE_URL"),
    Key("ANTHROPIC_AUTH_TOKEN", r"api\.anthropic\.com", base_url="ANTHROPIC_BASE_URL"),
    Key("GOOGLE_API_KEY", *_GEMINI),
    Key("GEMINI_API_KEY", *_GEMINI),
    Key("AWS_BEARER_TOKEN_BEDROCK", BEDROCK),
    Key("AZURE_OPENAI_API_KEY", "", "api-key", "AZURE_OPENAI_ENDPOINT"),
    Key("CEREBRAS_API_KEY", r"api\.cerebras\.ai"),
    Key("DEEPSEEK_API_KEY", r"api\.deepseek\.com"),
    Key("FIREWORKS_API_KEY", r"api\.fireworks\.ai"),
    Key("GROQ_API_KEY", r"api\.groq\.com"),
    Key("MISTRAL_API_KEY", r"api\.mistral\.ai"),
    Key("OLLAMA_API_KEY", r"ollama\.com"),
    Key("OPENROUTER_API_KEY", r"openrouter\.ai"),
    Key("PERPLEXITY_API_KEY", r"api\.perplexity\.ai"),
    Key("TOGETHER_API_KEY", r"api\.together\.(?:xyz|ai)"),
    Key("XAI_API_KEY", r"api\.x\.ai"),
)


def keys_for(url: Url, environment: Mapping[str, str]) -> Iterator[Key]:
    """Those that may go there, whether they are set or not."""
    yield from (key for key in KEYS if is_at(url, key.host))
    yield from (key for key in KEYS if key.base_url and _is_under(url, environment.get(key.base_url, "")))


def key_header(url: Url, recorded: Headers, environment: Mapping[str, str]) -> Headers:
    names = {name.lower() for name, _ in recorded}
    keys = [key for key in keys_for(url, environment) if environment.get(key.variable, "").strip()]
    if not keys:
        return ()
    # One gateway may stand for several providers. The header that the agent used tells which was meant.
    key = next((key for key in keys if key.header.lower() in names), keys[0])
    value = environment[key.variable].strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{key.variable} holds a character that a key cannot. Set it again")
    as_openai = key.header == "x-goog-api-key" and "/openai/" in url.path
    return (
        ("Authorization", f"Bearer {value}") if as_openai or key.header == "Authorization" else (key.header, value),
    )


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
