"""What a server is called in a run: the same on another machine, and different for different arguments."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from wiretape_store.redaction.credentials import clean_command

_LAUNCHER = re.compile(
    r"(?:(?:python|pypy)[\d.]*[wt]?|py|uvx?|pipx|poetry|pdm|node|npx|npm|pnpm|pnpx|yarn|bunx?|deno|tsx|ruby|java|go"
    r"|dotnet|env|sh|bash|cmd|run|tool|exec|dlx)(?:\.exe|\.cmd)?"
)
# Options of launchers whose value is not the server. True where it may still tell two servers apart.
_TAKES_A_VALUE = dict.fromkeys(("-c", "-e", "--directory", "--project", "--from", "--with", "--package"), True)
_TAKES_A_VALUE |= dict.fromkeys(("--python", "-X", "-W"), False)

_ROOT = r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\]"
_FOLDERS = re.compile(rf"(?<![^\s=,\"']){_ROOT}(?:[^\s=,:\"']*[/\\])?(?=[^\s=,:\"'/\\])")


def server_target(words: Sequence[str], name: str | None = None) -> str:
    """The path and query of the server's URL."""
    name, arguments = (name, []) if name else _identify(clean_command(list(words), lambda _: None))
    query = "&".join(f"arg={_quoted(argument)}" for argument in arguments)
    return f"/{_quoted(name)}?{query}".removesuffix("?")


def _identify(command: list[str]) -> tuple[str, list[str]]:
    words = [_base_name(command[0]), *map(_portable, command[1:])]
    kept: list[str] = []
    rest = iter(words)
    for word in rest:
        if word in _TAKES_A_VALUE:
            value = next(rest, "")
            if _TAKES_A_VALUE[word]:
                kept.append(value)
        elif "=" in word:
            kept.append(word)
        elif word and not word.startswith("-") and not _LAUNCHER.fullmatch(word):
            return word.removesuffix(".exe"), [*kept, *rest]
    return "server", kept


def _portable(word: str) -> str:
    """A word that is one path may have spaces in it; in any other, such as a script, each path is shortened."""
    if re.match(_ROOT, word) and not re.search(rf"\s(?:-|{_ROOT})", word):
        return _base_name(word)
    return _FOLDERS.sub("", word)


def _base_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path


def _quoted(text: str) -> str:
    # Sparingly, so that the tap's redaction still knows an address or a token when it sees one.
    return quote(os.fsencode(text), safe="/@:,")
