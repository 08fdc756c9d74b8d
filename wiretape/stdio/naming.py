"""What a server is called in a run: the same on another machine, and different for different arguments."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import quote

from wiretape_store.redaction.credentials import Cleaner
from wiretape_store.redaction.rules import rulebook

_LAUNCHER = re.compile(
    r"(?:(?:python|pypy)[\d.]*[wt]?|py|uvx?|pipx|poetry|pdm|node|npx|npm|pnpm|pnpx|yarn|bunx?|deno|tsx|ruby|java|go"
    r"|dotnet|env|sh|bash|cmd|run|tool|exec|dlx)(?:\.exe|\.cmd)?"
)
# Options of launchers whose value is not the server. True where it may still tell two servers apart.
_TAKES_A_VALUE = dict.fromkeys(("-c", "-e", "--directory", "--project", "--from", "--with", "--package"), True)
_TAKES_A_VALUE |= dict.fromkeys(("--python", "-X", "-W"), False)

_MAX_PATHS, _MAX_FOLDERS = 32, 8
_ROOT = r"(?:~|\.{1,2}|[A-Za-z]:)?[/\\]"
_FOLDERS = re.compile(rf"(?<![^\s=,\"']){_ROOT}(?:[^\s=,:\"']*[/\\])?(?=[^\s=,:\"'/\\])")


@dataclass(frozen=True, slots=True)
class ServerTarget:
    """What stands for a server in its steps: a URL path, and hashes of the folders that the path leaves out."""

    path: str
    """With the query."""
    folders: str


def server_target(words: Sequence[str], name: str | None = None) -> ServerTarget:
    """A name that the user gave is all that counts."""
    if name:
        return ServerTarget(f"/{_quoted(name)}", "")
    name, arguments = _identify(_without_secrets(words))
    query = "&".join(f"arg={_quoted(argument)}" for argument in arguments)
    return ServerTarget(f"/{_quoted(name)}?{query}".removesuffix("?"), folder_tags(words, os.getcwd()))


def folder_tags(words: Sequence[str], working: str) -> str:
    """What the name leaves out: the folders of the command's paths, and the one that it runs in."""
    program, *arguments = _without_secrets(words)
    if _base_name(program) != program and not re.match(_ROOT, program):  # Only here does a relative path lose them.
        program = f"./{program}"
    paths = [path for word in (program, *arguments) for path in _folders_in(word)]
    parts = (re.findall(r"[^/\\]+", path)[-_MAX_FOLDERS:] or [""] for path in (*paths[:_MAX_PATHS], working))
    return " ".join("/".join(sha256(os.fsencode(part)).hexdigest()[:6] for part in path) for path in parts)


def _without_secrets(words: Sequence[str]) -> list[str]:
    """By the first rules for ever, since a name is in the URL of each step. The tap applies the run's own as well."""
    return Cleaner([rulebook(1)]).command(words)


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
    return _base_name(word) if _is_one_path(word) else _FOLDERS.sub("", word)


def _folders_in(word: str) -> list[str]:
    return [word.rstrip("/\\").removesuffix(_base_name(word))] if _is_one_path(word) else _FOLDERS.findall(word)


def _is_one_path(word: str) -> bool:
    """Such a word may have spaces in it. In any other, such as a script, each path is found by itself."""
    return bool(re.match(_ROOT, word)) and not re.search(rf"\s(?:-|{_ROOT})", word)


def _base_name(path: str) -> str:
    return re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path


def _quoted(text: str) -> str:
    # Sparingly, so that the tap's redaction still knows an address or a token when it sees one.
    return quote(os.fsencode(text), safe="/@:,")
