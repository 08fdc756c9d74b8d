"""The answers that an exported file carries. `static/base/embedded.js` unpacks them.

An agent resends its conversation on every call. So the bulky parts of an answer are kept as the start and the end
of an earlier one with what is new between them, or the file would grow with the square of the run.
"""

import json
from collections import defaultdict, deque

from wiretape.viewer.api import encoded
from wiretape_protocols.overlap import common_prefix, common_suffix
from wiretape_protocols.wire.loose import Json, get

_BULKY = (("call", "prompt", "messages"), ("call", "prompt", "tools"), ("request", "text"), ("request", "headers"))
_LOOKED_BACK = 8


class Pack:
    def __init__(self) -> None:
        self._answers: dict[str, object] = {}
        self._texts: list[tuple[int | None, int, int, str]] = []
        self._recent = defaultdict[object, deque[tuple[int, bytes]]](lambda: deque(maxlen=_LOOKED_BACK))

    def add(self, route: str, parameters: tuple[object, ...], answer: Json) -> None:
        bulky = []
        for path in _BULKY:
            if isinstance(holder := get(answer, *path[:-1]), dict) and holder.get(path[-1]):
                bulky.append((path, self._text(path, holder.pop(path[-1]))))
        key = json.dumps([route, *map(str, parameters)], ensure_ascii=False, separators=(",", ":"))
        self._answers[key] = (answer, bulky)

    def to_script_data(self, opening: str) -> str:
        """With no `<` in it, nothing can end the element that holds it."""
        data = encoded({"opening": opening, "answers": self._answers, "texts": self._texts})
        return data.decode().replace("<", "\\u003c")

    def _text(self, kind: object, value: object) -> int:
        text = json.dumps(value, separators=(",", ":")).encode()  # In ASCII, so that JavaScript counts alike.
        best: tuple[int | None, int, int] = (None, 0, 0)
        for index, base in self._recent[kind]:
            start = common_prefix(base, text)
            end = common_suffix(base, text, len(base), len(text), min(len(base), len(text)) - start)
            if start + end > best[1] + best[2]:
                best = (index, start, end)
        self._texts.append((*best, text[best[1] : len(text) - best[2]].decode()))
        self._recent[kind].append((len(self._texts) - 1, text))
        return len(self._texts) - 1
