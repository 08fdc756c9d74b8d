"""Checking runs, in a store or in bundles, and with a key their signatures too."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from wiretape.settings.table import Settings
from wiretape.stores import in_bundle, open_store, pick
from wiretape_protocols.errors import UsageError
from wiretape_sharing.bundles.checking import headers_of, verdicts
from wiretape_sharing.bundles.judging import Judgement, Standing, judge_bundle, judge_in_store
from wiretape_sharing.bundles.unpacking import unpacked
from wiretape_sharing.signing import kept
from wiretape_store.errors import Damage, NewerFormat
from wiretape_store.redaction import Policy
from wiretape_store.sidecars import run_rules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import Verdict, verify_runs

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


@dataclass(frozen=True, slots=True)
class Finding:
    name: str
    problems: tuple[str, ...]
    closed: bool = False
    digest: str | None = None
    signed: bool = False
    """It has a signature, of whatever worth."""
    judgement: Judgement | None = None

    @property
    def ok(self) -> bool:
        return not self.problems and (self.judgement is None or self.judgement.standing is Standing.VALID)

    def to_json(self) -> dict[str, Any]:
        found = {"name": self.name, "ok": self.ok, "closed": self.closed, "digest": self.digest}
        judgement = self.judgement
        return found | {
            "problems": self.problems,
            "signature": judgement.standing if judgement else "not checked" if self.signed else Standing.UNSIGNED,
            "why": (judgement and judgement.why) or None,
            "first_altered_step": judgement and judgement.first_altered_step,
        }


@dataclass(frozen=True, slots=True)
class Verifier:
    settings: Settings
    policy: Policy | None
    key: "Ed25519PublicKey | None"
    max_size: int

    def findings(self, names: Sequence[str]) -> Iterator[Finding]:
        """Of the whole store, if there are no names."""
        if not names:
            yield from self._in_store(None)
        for name in names:
            parts = (name, "") if name == "-" else in_bundle(self.settings, name)
            yield from self._in_bundle(*parts) if parts else self._in_store(name)

    def _in_store(self, name: str | None) -> Iterator[Finding]:
        store = open_store(self.settings)
        if not isinstance(self.settings.store, str) and not store.root.is_dir():
            raise UsageError(f"there is no store at {store.root}")
        for own in store.names() if name is None else [name]:
            if isinstance(self.settings.store, str):
                with suppress(Damage, NewerFormat):  # Opening a run in a bucket fetches its rules and signatures.
                    store.open(own)
            [verdict] = verify_runs(store, [own])
            judgement = judge_in_store(store, verdict, self.key) if self.key else None
            signed = bool(verdict.run and kept.path(store, verdict.run.header.id).exists())
            yield self._finding(store, verdict, signed, judgement, _damaged_rules(store, verdict))

    def _in_bundle(self, path: str, pattern: str) -> list[Finding]:
        where = "stdin" if path == "-" else path
        try:
            with (
                nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file,
                unpacked(file, where, self.max_size) as bundle,
            ):
                checked = list(verdicts(bundle))
                if not any(verdict.problems for verdict in checked):
                    headers_of(bundle, checked)
                judgements = judge_bundle(bundle, checked, self.key) if self.key else [None] * len(checked)
                wanted = pick(bundle.store, where, pattern) if pattern else None
                return [
                    self._finding(bundle.store, verdict, bool(entry.signature), judgement)
                    for entry, verdict, judgement in zip(bundle.manifest.runs, checked, judgements, strict=True)
                    if wanted is None or entry.name in wanted
                ]
        except Damage as error:
            invalid = Judgement(Standing.INVALID, "it is damaged") if self.key else None
            return [Finding(where, (str(error),), judgement=invalid)]

    def _finding(
        self, store: Store, verdict: Verdict, signed: bool, judgement: Judgement | None, more: tuple[str, ...] = ()
    ) -> Finding:
        if self.policy and not verdict.problems:  # Only now, since a secret does not make a signature invalid.
            [verdict] = verify_runs(store, [verdict.name], self.policy)
        closed, digest = (bool(verdict.run.closing), verdict.run.digest) if verdict.run else (False, None)
        return Finding(verdict.name, verdict.problems + more, closed, digest, signed, judgement)


def _damaged_rules(store: Store, verdict: Verdict) -> tuple[str, ...]:
    try:
        if verdict.run:
            run_rules.read(store, verdict.run.header)
    except Damage as error:
        return (str(error),)
    return ()
