"""Base URLs that lead to a tap, for clients that take no proxy or no CA."""

import re
from collections.abc import Mapping

# The names in a row mean the same. A row with no default is set only where the user has set it.
BASE_URLS: dict[tuple[str, ...], str | None] = {
    ("OPENAI_BASE_URL", "OPENAI_API_BASE"): "https://api.openai.com/v1",
    ("ANTHROPIC_BASE_URL",): "https://api.anthropic.com",
    ("GOOGLE_GEMINI_BASE_URL",): "https://generativelanguage.googleapis.com",
    ("GROQ_BASE_URL",): "https://api.groq.com",
    ("CO_API_URL",): "https://api.cohere.com",
    ("AZURE_OPENAI_ENDPOINT",): None,
    ("GOOGLE_VERTEX_BASE_URL",): None,
}

# The first form is under an earlier tap's address.
_TARGET = re.compile(r"(?:http://[^/]+(?:/token/[^/]+)?/(https?)/|(https?)://)(.+)")


def base_urls(url: str, inherited: Mapping[str, str]) -> dict[str, str]:
    variables = {}
    for names, default in BASE_URLS.items():
        shared = next(filter(None, map(inherited.get, names)), default)
        for name in names:
            if match := _TARGET.fullmatch(inherited.get(name) or shared or ""):
                variables[name] = f"{url}/{match[1] or match[2]}/{match[3]}"
    return variables
