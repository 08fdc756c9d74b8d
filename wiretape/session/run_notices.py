"""What the user is told of a run that is handed on, or that came from elsewhere."""

import shlex

from wiretape.console import say
from wiretape_store.format.run import Run
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store


def bundled_rules(store: Store, run: Run) -> RunRules:
    """The rules that came with a run in its bundle. They loosen a match, so the user is told of them."""
    if rules := run_rules.read(store, run.header):
        say(f'run "{run.name}" brought rules: {rules}')
    return rules


def warn_if_unredacted(name: str, header: RunHeader) -> None:
    if not header.redaction.level:
        say(
            f'warning: run "{name}" was recorded with --redact off, so it may hold secrets. '
            f"To take them out: wiretape redact {shlex.quote(name)}"
        )
