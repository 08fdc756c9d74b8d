"""The built-in rules, by version.

Replay redacts a request as its run was redacted. So a version that has been released never changes, and better rules
are a new version.
"""

from functools import cache

from wiretape_store.redaction.rules.rulebook import Rulebook


@cache
def rulebook(version: int) -> Rulebook:
    """Each is imported only for a run that needs it."""
    if version == 1:
        from wiretape_store.redaction.rules.first import First

        return First()
    from wiretape_store.redaction.rules.second import Second

    return Second()
