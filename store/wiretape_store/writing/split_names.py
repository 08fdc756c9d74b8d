"""The names of the runs that a long capture is cut into."""

import os
import re
from bisect import bisect_left
from dataclasses import replace

from wiretape_protocols.wire.headers import Headers, header
from wiretape_store.format import names
from wiretape_store.redaction import Level, Policy, Redactor
from wiretape_store.redaction.credentials import is_credential_header
from wiretape_store.redaction.known import KnownValues
from wiretape_store.redaction.policy import tag_key
from wiretape_store.store import Store

NO_HEADER = "_none"
LONGEST = "x" * 150
"""As a file name, which leaves room for a number and a draft's suffix."""

# No such value begins with an underscore or holds an @, so none can pass for a tag or a numbered name.
_PLAIN = r"[A-Za-z0-9][A-Za-z0-9_.:=-]{0,99}"


def part_for(name: str, headers: Headers, policy: Policy, known: KnownValues) -> str:
    """The value of the header with this lower-case name if that is fit to be seen and typed, and else its tag."""
    value = header(headers, name)
    if not value:
        return NO_HEADER
    is_secret = is_credential_header(name) or name in map(str.lower, policy.keys)
    if re.fullmatch(_PLAIN, value) and len(names.to_path(value)) <= len(LONGEST) and not is_secret:
        # Names reach logs and listings, so they are held to the standard level even when the run is not.
        redactor = Redactor(replace(policy, level=max(policy.level, Level.STANDARD)), known)
        credentials = [text for key, text in headers if is_credential_header(key)]
        repeats_one = any(value in re.split(r"[ ;]+|(?<==)", text) for text in credentials)
        if header(redactor.headers(headers), name) == value == redactor.text(value) and not repeats_one:
            return value
    return "_tag-" + policy.tag(tag_key(), value.encode("latin-1"))


def free_name(store: Store, name: str) -> str:
    """The name, or `NAME@2` and so on. Found by halving, since one value may come back thousands of times."""

    def numbered(number: int) -> str:
        return name if number == 1 else f"{name}@{number}"

    def is_free(number: int) -> bool:
        return not os.path.lexists(store.path(numbered(number)))

    free = 1
    while not is_free(free):
        free *= 2
    return numbered(bisect_left(range(free + 1), True, lo=free // 2 + 1, hi=free, key=is_free))
