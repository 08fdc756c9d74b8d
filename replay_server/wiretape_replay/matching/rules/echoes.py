"""Echoes: where an answer repeats a value that the agent made up, it gets today's value in that one's place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.rules.rule import SECRET, Taken
from wiretape_store.format.folders import Folder
from wiretape_store.redaction.editing import Edit, Finder
from wiretape_store.redaction.editing.escapes import IN_PROSE, View
from wiretape_store.redaction.editing.finder import Path

_MAX_KEPT = 1024
"""Beyond those that the latest request holds."""
_LONGEST_WORD = 32
_WORD = regex(rb"[A-Za-z0-9]+")
# An escape such as `\n` may come just before a path.
_MAY_BEGIN_PATH = regex(rb"/(?<![A-Za-z0-9]{2}/)|[A-Za-z]:\\")
# An option may run into its path, as in `-C/srv/shop`, and so may a shell's default, as in `${DIR:-/srv/shop}`.
_BEFORE_NAME = regex(rb"""(?<![\w.~-])|(?<=[\s"'=,]-[A-Za-z])|(?<=^-[A-Za-z])|(?<=:-)""")
_HOMES = ("~", "$HOME", "${HOME}")
_PATH_OPENINGS = (b"/", *(f"{home}/".encode() for home in _HOMES))
_SPECIAL_TO_A_SHELL = regex(r"""[\s!"#$&'()*;<>?\[\]`{|}]""")
_NAME_GOES_ON = regex(rb"[\w\x80-\xff-]|\.\w")
_ARGUMENTS = frozenset({"args", "arguments", "input"})
_WHOLE_NUMBER = regex(rb"0|[1-9]\d*")


class FolderMove(NamedTuple):
    """A folder of the recording, which is known by its hash until it is seen, and the path that it has today."""

    recorded: Folder
    today: str


class Echoes(Finder):
    """Learns today's value for each recorded one from the requests that match, and finds the recorded ones in answers.

    There is a new value with nearly every request, so they are searched for one by one and no pattern is compiled.

    A rule or a tolerance may hide the place at which a request showed the recorded folder, and an answer would then
    send the agent there. So the folders in `moves` are also looked for by their hashes: all of them in what was hidden,
    and the working folder in the answers themselves, unless its path is as common as `/app`.
    """

    edits_once = True

    def __init__(self, moves: Iterable[FolderMove], on_folder: Callable[[str, str], None]) -> None:
        """`on_folder` is told of each of the moves once its recorded path has been seen."""
        self._on_folder = on_folder
        self._today: dict[str, str] = {}
        self._by_word: dict[bytes, dict[bytes, bytes]] = {}
        """The pairs to put into answers, by the longest stretch of the recorded value that no escaping touches."""
        self._kept: set[str] = set()
        self._secrets: dict[str, str] = {}
        """Today's placeholder for each recorded one. The `Restorer` puts the values behind them into answers."""
        self._unseen = list(moves)
        self._homes = [move for move in self._unseen if move.recorded.role == "home"]

    def __bool__(self) -> bool:
        return bool(self._by_word or self._unseen)

    @property
    def pairs(self) -> Mapping[str, str]:
        """Today's value for each recorded one that a mask took out."""
        return self._today

    @property
    def secrets(self) -> Mapping[str, str]:
        return self._secrets

    def today(self, recorded: str) -> str | None:
        return self._today.get(recorded) or self._secrets.get(recorded)

    def pair_secrets(self, recorded: str, received: str) -> None:
        """The latest pair holds. Several may have one partner, since one dummy can stand for them all."""
        self._secrets[recorded] = received

    def learn(self, recorded: Sequence[Taken], received: Sequence[Taken]) -> list[tuple[str, str]]:
        """Takes what masks took out of two requests that match, and gives the pairs that are new."""
        if len(recorded) != len(received):
            return []
        both = list(zip(recorded, received, strict=True))
        self._secrets.update((old.value, new.value) for old, new in both if old.rule is new.rule is SECRET)
        pairs = {old.value: new.value for old, new in both if old.echoes}
        if pairs.items() <= self._today.items():
            return []
        learned = [pair for pair in pairs.items() if pair not in self._today.items()]
        for old, new in learned:
            self._set(old, new)
            self._keep_other_spellings(old, new)
        extra = max(0, len(self._today) - len(pairs) - _MAX_KEPT)
        for old in list(islice((old for old in self._today if old not in pairs), extra)):
            self._set(old, old)
            del self._today[old]
        return learned

    def keep(self, old: str, new: str) -> None:
        """Add a pair for good. One of equal values shields that value from a shorter one's echo."""
        self._keep(old, new)
        self._keep_other_spellings(old, new)

    def _keep(self, old: str, new: str) -> None:
        self._kept.add(old)
        self._by_word.setdefault(_word_of(value := old.encode()), {})[value] = new.encode()

    def _keep_other_spellings(self, old: str, new: str) -> None:
        """A model that is told a folder's path may write it in a way that no request has shown."""
        for recorded, today in _spellings(old, new, self._homes) if old[:1] == new[:1] == "/" else ():
            if recorded not in (old, today) and recorded not in self._kept:
                self._keep(recorded, today)
                self._on_folder(recorded, today)

    def look_for_folders(self, hidden: str) -> None:
        """Takes text of a recorded request that was not compared."""
        self._find_folders(hidden.encode(errors="replace"), self._unseen)

    def agreements(self, recorded: Iterable[Taken], received: Iterable[Taken]) -> Iterator[bool]:
        """For each masked value of a step, whether it is the request's, or is known to stand for that."""
        pairs = zip(recorded, received, strict=False)
        return (new.value in (old.value, self.today(old.value)) for old, new in pairs)

    def hot_spots(self, data: bytes) -> Callable[[int], int]:
        self._find_working_folder(data)
        places = dict.fromkeys(self._words_in(data), -1)

        def next_hot(start: int) -> int:
            for word in [word for word, place in places.items() if place < start]:
                places[word] = data.find(word, start)
                if places[word] < 0:
                    del places[word]
            return min(places.values(), default=-1)

        return next_hot

    def in_text(self, text: bytes, key: str = "") -> list[Edit]:
        """Of values that overlap, the first is taken, and of those the longest."""
        self._find_working_folder(text)
        found, view = list(self._occurrences(text)), View(text, IN_PROSE)
        found += map(view.to_raw, self._occurrences(view.text) if view.escapes else ())
        edits: list[Edit] = []
        for edit in sorted(found, key=lambda edit: (edit.start, -edit.end)):
            if not edits or edit.start >= edits[-1].end:
                edits.append(edit)
        return [edit for edit in edits if edit.new != text[edit.start : edit.end]]

    def in_number(self, number: bytes, path: Path, *, is_nested: bool) -> bytes:
        """In a tool call's arguments a number is echoed too. Elsewhere in an answer it is a count or a time."""
        new = self._by_word.get(number, {}).get(number, b"")
        is_argument = is_nested or not _ARGUMENTS.isdisjoint(path[:-1])
        return new if is_argument and _WHOLE_NUMBER.fullmatch(new) else number

    def _words_in(self, data: bytes) -> list[bytes]:
        # `in` first tries to read a word as a number, and that costs more than the search of a short text.
        return [word for word in self._by_word if data.find(word) >= 0]

    def _occurrences(self, text: bytes) -> Iterator[Edit]:
        for word in self._words_in(text):
            for old, new in self._by_word[word].items():
                start = -1
                while (start := text.find(old, start + 1)) >= 0:
                    if _stands_alone(text, start, start + len(old)):
                        yield Edit(start, start + len(old), new)

    def _find_working_folder(self, text: bytes) -> None:
        if working := [move for move in self._unseen if move.recorded.role == "working"]:
            self._find_folders(text, working, least_depth=2)

    def _find_folders(self, text: bytes, moves: list[FolderMove], least_depth: int = 1) -> None:
        text = text.replace(b"\\/", b"/").replace(b"\\\\", b"\\") if moves else b""
        for match in _MAY_BEGIN_PATH.finditer(text):
            for move in [move for move in moves if move in self._unseen and move.recorded.is_at(text, match.start())]:
                path = text[match.start() : match.start() + move.recorded.size].decode(errors="replace")
                if path.count("/") + path.count("\\") >= least_depth:
                    self._unseen.remove(move)
                    learned = self._today.get(path, path)
                    if path not in self._kept:
                        self.keep(path, today := move.today if learned == path else learned)
                        self._on_folder(path, today)

    def _set(self, old: str, new: str) -> None:
        self._today.pop(old, None)
        self._today[old] = new
        word = _word_of(value := old.encode())
        if old != new:
            self._by_word.setdefault(word, {})[value] = new.encode()
        elif old not in self._kept and value in self._by_word.get(word, {}):
            del self._by_word[word][value]
            if not self._by_word[word]:
                del self._by_word[word]


def _spellings(old: str, new: str, homes: Iterable[FolderMove]) -> Iterator[tuple[str, str]]:
    """Two paths as a URL has them, and as a shell does: with backslashes, and from the home folder."""
    yield quote(old, errors="replace"), quote(new, errors="replace")
    yield _for_a_shell(old), _for_a_shell(new)
    path = old.encode()
    for home, today in homes:
        if home.is_at(path, 0) and path[home.size :].startswith(b"/"):
            rest, is_at_home = path[home.size :].decode(), new.startswith(today + "/")
            for name in _HOMES:
                lead, todays_rest = (name, new.removeprefix(today)) if is_at_home else ("", new)
                yield name + rest, lead + todays_rest
                yield name + _for_a_shell(rest), lead + _for_a_shell(todays_rest)


def _for_a_shell(path: str) -> str:
    return _SPECIAL_TO_A_SHELL.sub(r"\\\g<0>", path)


def _word_of(value: bytes) -> bytes:
    return max(_WORD.findall(value), key=len, default=value)[:_LONGEST_WORD]


def _stands_alone(text: bytes, start: int, end: int) -> bool:
    """Whether a value is not just the middle of a longer path or number."""
    if text.startswith(_PATH_OPENINGS, start):
        return bool(_BEFORE_NAME.match(text, start)) and not _NAME_GOES_ON.match(text, end)
    return not (text[end : end + 1].isalnum() or (start > 0 and text[start - 1 : start + 1].isdigit()))
