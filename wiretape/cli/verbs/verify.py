import sys
from collections.abc import Iterator
from typing import Any

import click

from wiretape.cli.bundles import key_option, max_size_option
from wiretape.cli.option_groups import REDACTION
from wiretape.cli.options import Verb, json_option, options, run_names
from wiretape.cli.text.output import print_json, print_text
from wiretape.cli.verifying import Finding, Verifier
from wiretape.console import say
from wiretape.settings.loading import load_settings
from wiretape.settings.table import Settings
from wiretape.stores import in_bundle, no_runs_in, open_store
from wiretape_protocols.printable import counted
from wiretape_sharing.bundles.judging import Standing, worst
from wiretape_store.upkeep.leaks import looked_for
from wiretape_store.upkeep.verify import stray_secrets


@click.command("verify", cls=Verb)
@click.argument("names", metavar="[NAME|GLOB|FILE.wiretape]...", nargs=-1, shell_complete=run_names)
@click.option("--secrets", is_flag=True, help="Also find what redaction would take out, as for a pre-commit hook.")
@key_option
@max_size_option
@options("store", *REDACTION)
@json_option
def command(names: tuple[str, ...], secrets: bool, key: Any, max_size: int, as_json: bool, **flags: Any) -> None:
    """Check every line, body and object of some runs, or of all. Exits 1 on finding something.

    With --key it also says whether each is valid, unsigned or invalid.
    """
    settings = load_settings(flags, "record")
    policy = settings.policy if secrets else None
    findings = list(Verifier(settings, policy, key, max_size).findings(list(_expanded(settings, names))))
    if not findings:
        say(no_runs_in(open_store(settings)))
    stray = list(stray_secrets(open_store(settings), policy)) if policy and not names else []
    failed = sum(bool(finding.problems) for finding in findings)
    signed = any(finding.signed for finding in findings)
    standing = worst([finding.judgement for finding in findings if finding.judgement])
    ok = not (failed or stray) and (key is None or standing is Standing.VALID)
    if as_json:
        signature = "not checked" if signed and key is None else standing
        runs = [finding.to_json() for finding in findings]
        sought = {"looked_for": looked_for(policy)} if policy else {}
        print_json({"ok": ok, "signature": signature, "runs": runs, "objects": stray} | sought)
    else:
        for line in (*stray, *(line for finding in findings for line in _lines(finding))):
            print_text(line)
        state = f"{failed} with problems" if failed else standing if key else "all sound"
        print_text(f"checked {counted(len(findings), 'run')}: {state}")
        if policy:
            print_text(f"looked, by today's rules at the level {policy.level}, for: {'; '.join(looked_for(policy))}")
            print_text("a secret with no known shape, name or place is not found")
        if signed and key is None:
            print_text("the signature was not checked: that takes the signer's public key, with --key")
        if failed and secrets:
            print_text("to take secrets out of a run: wiretape redact NAME")
    sys.exit(0 if ok else 1)


def _expanded(settings: Settings, names: tuple[str, ...]) -> Iterator[str]:
    for name in names:
        if set(name) & set("*?[") and not in_bundle(settings, name):
            yield from open_store(settings).matching([name])
        else:
            yield name


def _lines(finding: Finding) -> Iterator[str]:
    if finding.judgement:
        yield f"{finding.name}: {finding.judgement}"
    for problem in finding.problems:
        yield problem if problem.startswith(f"{finding.name} is damaged") else f"{finding.name}: {problem}"
    if not (finding.problems or finding.closed):
        yield f"{finding.name}: sound so far, but it was never closed"
