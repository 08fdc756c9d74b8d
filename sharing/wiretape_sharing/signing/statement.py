"""What is signed for each run of a bundle."""

import codecs
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import orjson

from wiretape_store.format.steps import STEP_KINDS
from wiretape_store.sidecars.run_rules import RunRules

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# The key may also be someone's SSH key: nothing signed here can pass for a message of another protocol.
_PREFIX = b"wiretape run signature 1\n"
_CHAIN_SIZE = 28


@dataclass(frozen=True, slots=True)
class Statement:
    """What a signer says of one run: its name, its digest, its rules and the runs that came with it."""

    name: str
    digest: str
    rules: RunRules
    steps: dict[int, str]
    """The digest alone says whether the run was altered. These say where."""
    bundle: str
    """The `hash_of_set` of all the runs that were signed together."""

    def sign(self, key: "Ed25519PrivateKey") -> "Signature":
        fields = {
            "name": self.name,
            "digest": self.digest,
            "rules": self.rules.to_json(),
            "steps": {str(number): hashed for number, hashed in sorted(self.steps.items())},
            "bundle": self.bundle,
        }
        text = orjson.dumps(fields)
        return Signature(text.decode(), key.sign(_PREFIX + text).hex())


@dataclass(frozen=True, slots=True)
class Signature:
    """A signed `Statement`, as bundles and stores keep it. Only `opened` gives one that can be trusted."""

    statement: str
    """As text, since these very bytes are signed."""
    ed25519: str

    @classmethod
    def from_json(cls, fields: Any) -> Self:
        match fields:
            case {"statement": str(statement), "ed25519": str(ed25519)}:
                return cls(statement, ed25519)
        raise ValueError("a signature is an object of statement and ed25519")

    def opened(self, key: "Ed25519PublicKey") -> Statement | None:
        """The statement, if this key signed it."""
        from cryptography.exceptions import InvalidSignature

        try:
            key.verify(bytes.fromhex(self.ed25519), _PREFIX + self.statement.encode())
            fields = orjson.loads(self.statement)
            steps = {int(number): str(hashed) for number, hashed in fields["steps"].items()}
            rules = RunRules.from_json(fields["rules"])
            return Statement(str(fields["name"]), str(fields["digest"]), rules, steps, str(fields["bundle"]))
        except (InvalidSignature, AttributeError, KeyError, TypeError, ValueError):
            return None


def hash_of_set(runs: Iterable[tuple[str, str, RunRules]]) -> str:
    """Of each run's name, digest and rules."""
    rows = sorted(orjson.dumps([name, digest, rules.to_json()]) + b"\n" for name, digest, rules in runs)
    return hashlib.sha256(b"".join(rows)).hexdigest()


def step_hashes(run_file: bytes) -> dict[int, str]:
    """Without the chain, so that a change to one line leaves the hashes of the other steps as they were."""
    hashes: dict[int, Any] = {}
    for number, line in step_lines(run_file):
        hashes.setdefault(number, hashlib.sha256()).update(line[:-_CHAIN_SIZE] + b"\n")
    return {number: hashed.hexdigest()[:32] for number, hashed in hashes.items()}


def step_lines(run_file: bytes) -> Iterator[tuple[int, bytes]]:
    """Each line of a step, with the step's number. This also works on a run that is damaged."""
    for line in run_file.removeprefix(codecs.BOM_UTF8).split(b"\n"):
        try:
            fields = orjson.loads(line)
            if fields["kind"] in STEP_KINDS and type(fields["step"]) is int:
                yield fields["step"], line.rstrip(b"\r")
        except (KeyError, TypeError, ValueError):
            continue
