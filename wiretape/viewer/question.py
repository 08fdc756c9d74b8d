"""What a user asked in a prompt, apart from the documents and the context that were sent with it."""

import re

from wiretape_protocols.providers.call import Part, PartKind, Prompt, Role

_LONG = 1000
_MOST_BLOCKS = 50
# How agents and frameworks set a file or their own context apart within a text.
_OPENING = re.compile(r"<([A-Za-z][\w-]{0,40})(?:\s[^<>]{0,400})?>|-----BEGIN FILE|```")
_HOLDS_THE_QUESTION = frozenset({"task", "question", "query", "user_query", "user_message", "user_request", "request"})


def question_in(prompt: Prompt) -> str:
    """The last thing that the user says in their own words. Empty if the user says nothing."""
    turns = [
        [part for part in message.parts if part.kind is PartKind.TEXT and part.text.strip()]
        for message in prompt.messages
        if message.role is Role.USER
    ]
    typed = [[part.text.strip() for part in turn if not _is_document(part)] for turn in turns]
    for texts in reversed(typed):
        if own := list(filter(None, map(_without_blocks, texts))):
            # Beside a short text, a long one is what the short one asks about.
            return next((text for text in reversed(own) if len(text) < _LONG), own[-1])
    return next((texts[-1] for texts in reversed(typed) if texts), "A document, with no question" if any(turns) else "")


def _is_document(part: Part) -> bool:
    """A document that is sent as plain text has a name, or else is kept under `data`."""
    return bool(part.filename) or part.text_place[-1:] == ("data",)


def _without_blocks(text: str) -> str:
    """Without the enclosed blocks that it begins with."""
    for _ in range(_MOST_BLOCKS):
        if not (opening := _OPENING.match(text)):
            break
        tag = opening[1]
        closing = f"</{tag}>" if tag else "```" if opening[0] == "```" else "-----END FILE"
        inside, closed, rest = text[opening.end() :].partition(closing)
        if not closed:
            break
        if tag in _HOLDS_THE_QUESTION:
            return inside.strip()
        text = (rest if tag else rest.partition("\n")[2]).strip()
    return text
