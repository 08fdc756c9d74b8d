"""Whether runs are what a key's owner signed, and if not, where they first differ."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from wiretape_sharing.bundles.manifest import ManifestEntry
from wiretape_sharing.bundles.unpacking import Bundle
from wiretape_sharing.signing import kept
from wiretape_sharing.signing.statement import Statement, hash_of_set, step_hashes, step_lines
from wiretape_store.errors import Damage
from wiretape_store.format.lines import objects_named
from wiretape_store.format.run_header import RunHeader
from wiretape_store.sidecars import run_rules
from wiretape_store.sidecars.run_rules import RunRules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import Verdict

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey


class Standing(StrEnum):
    """From the worst to the best."""

    INVALID = "invalid"
    UNSIGNED = "unsigned"
    VALID = "valid"


@dataclass(frozen=True, slots=True)
class Judgement:
    """Whether one run is what a key's owner signed, and if not, why."""

    standing: Standing
    why: str = ""
    first_altered_step: int | None = None

    def __str__(self) -> str:
        return f"{self.standing}: {self.why}" if self.why else str(self.standing)


_UNSIGNED = Judgement(Standing.UNSIGNED)
_OTHER_KEY = Judgement(Standing.INVALID, "it was not signed with this key, or its signature was altered")


def worst(judgements: Sequence[Judgement]) -> Standing:
    return min((each.standing for each in judgements), key=list(Standing).index, default=Standing.UNSIGNED)


def judge_bundle(bundle: Bundle, verdicts: Sequence[Verdict], key: "Ed25519PublicKey") -> list[Judgement]:
    """`verdicts` are in the manifest's order, and so is the result."""
    entries = bundle.manifest.runs
    if not any(entry.signature for entry in entries):
        return [_UNSIGNED] * len(entries)
    statements = [entry.signature.opened(key) if entry.signature else None for entry in entries]
    # Of what was signed and not of what is there, so that one altered run does not cast doubt on the others.
    together = hash_of_set((each.name, each.digest, each.rules) for each in statements if each)
    return [_in_bundle(bundle, *row, together) for row in zip(entries, verdicts, statements, strict=True)]


def judge_in_store(store: Store, verdict: Verdict, key: "Ed25519PublicKey") -> Judgement:
    """A later version of a signed run is invalid. A fork is another run, and is unsigned."""
    header = verdict.run.header if verdict.run else store.header(verdict.name)
    if header is None:
        return Judgement(Standing.INVALID, "its first line is damaged")
    try:
        signatures = kept.read(store, header.id) or kept.read(store, _earlier_version(verdict.name, header))
        rules = run_rules.read(store, header)
    except Damage as error:
        return Judgement(Standing.INVALID, str(error))
    if not signatures:
        return _UNSIGNED
    statements = [statement for signature in signatures if (statement := signature.opened(key))]
    judgements = [_against(statement, store, verdict, rules) for statement in reversed(statements)]
    valid = (each for each in judgements if each.standing is Standing.VALID)
    return next(valid, judgements[0]) if judgements else _OTHER_KEY


def _earlier_version(name: str, header: RunHeader) -> str:
    return header.parent.id if header.parent and header.parent.name == name else header.id


def _in_bundle(
    bundle: Bundle, entry: ManifestEntry, verdict: Verdict, signed: Statement | None, together: str
) -> Judgement:
    if entry.signature is None:
        return Judgement(Standing.INVALID, "it is not among the runs that were signed")
    if signed is None:
        return _OTHER_KEY
    judgement = _against(signed, bundle.store, verdict, entry.rules)
    if judgement.standing is Standing.VALID and signed.name != entry.name:
        return Judgement(Standing.INVALID, f'it was signed under the name "{signed.name}"')
    if judgement.standing is Standing.VALID and signed.bundle != together:
        return Judgement(Standing.INVALID, "runs were dropped from the bundle, or added to it, since it was signed")
    return judgement


def _against(signed: Statement, store: Store, verdict: Verdict, rules: RunRules) -> Judgement:
    intact = verdict.run is not None and verdict.run.digest == signed.digest
    if intact and not verdict.problems:
        if rules != signed.rules:
            return Judgement(Standing.INVALID, "its rules are not those that were signed")
        return Judgement(Standing.VALID, "" if signed.name == verdict.name else f'signed as "{signed.name}"')
    if verdict.name not in store:
        return Judgement(Standing.INVALID, "it is missing")
    if step := _first_altered_step(signed, store, store.path(verdict.name).read_bytes()):
        return Judgement(Standing.INVALID, f"step {step} is the first that was altered", step)
    return Judgement(Standing.INVALID, "it is damaged" if verdict.problems else "it was altered outside its steps")


def _first_altered_step(signed: Statement, store: Store, file: bytes) -> int | None:
    now, sound = step_hashes(file), set[str]()
    altered = {number for number in now.keys() | signed.steps.keys() if now.get(number) != signed.steps.get(number)}
    for number, line in step_lines(file):
        digests = objects_named([line])
        with suppress(Damage):
            for digest in digests - sound:
                store.objects.get(digest)
                sound.add(digest)
        if digests - sound:
            altered.add(number)
    return min(altered, default=None)
