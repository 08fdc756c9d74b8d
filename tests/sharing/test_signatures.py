import codecs
import hashlib
import io
import shutil
import subprocess

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat, PublicFormat

from support.bundles import DATES, EXCHANGES, an_object, bundle_of, members_of, rechain, repacked
from support.runs import write_run
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire import zstd
from wiretape_sharing.bundles.checking import verdicts
from wiretape_sharing.bundles.importing import arrivals, take
from wiretape_sharing.bundles.judging import judge_bundle, judge_in_store, worst
from wiretape_sharing.bundles.unpacking import unpacked
from wiretape_sharing.signing.keys import private_key, public_key
from wiretape_store.redaction import Policy
from wiretape_store.sidecars import run_rules
from wiretape_store.store import Store
from wiretape_store.upkeep.verify import verify_runs
from wiretape_store.writing.rewrite import redact_run

KEY, OTHER = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()

needs_ssh = pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="ssh-keygen is not installed")


def keygen(path, kind="ed25519", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-f", path], check=True)
    return path, path.with_suffix(".pub")


def judged(data, key=KEY):
    with unpacked(io.BytesIO(data), "b.wiretape") as bundle:
        return judge_bundle(bundle, list(verdicts(bundle)), key.public_key())


@needs_ssh
def test_a_run_signed_with_an_ssh_key_is_valid_until_it_is_changed(sh):
    private, public = keygen(sh.folder / "key", passphrase="open sesame")
    write_run(Store(sh.folder / "sender"), "r", EXCHANGES)
    export = ("export", "r", "--store", "sender", "--sign", private, "-o", "r.wiretape")
    assert "WIRETAPE_SIGN_PASSPHRASE" in sh(*export, stdin=subprocess.DEVNULL).err
    sh(*export, env={"WIRETAPE_SIGN_PASSPHRASE": "open sesame"}).ok()
    assert "signature was not checked" in sh("verify", "r.wiretape").ok().out
    assert "r: valid" in sh("verify", "r.wiretape", "--key", public).ok().out
    sh("import", "r.wiretape", "--key", public, "--as", "mine").ok()
    assert sh("verify", "mine", "--key", public, "--json").ok().json()["signature"] == "valid"
    redact_run(sh.store, "mine", Policy(patterns=("denied",)))
    done = sh("verify", "mine", "--key", public, "--json")
    assert (done.status, done.json()["signature"], done.json()["runs"][0]["first_altered_step"]) == (1, "invalid", 2)
    done = sh("verify", "r", "--store", "sender", "--key", public)
    assert (done.status, done.out.splitlines()[0]) == (1, "r: unsigned")
    done = sh("verify", "-", "--key", public, "--json", input=(sh.folder / "r.wiretape").read_bytes()[:-9])
    assert (done.status, done.json()["signature"]) == (1, "invalid")


def other_answer(lines):
    for line in lines[2], lines[4]:
        line["response"].update(body=["{}"], chunks=[], sha256=hashlib.sha256(b"{}").hexdigest())


def entries(members):
    return members["manifest.json"]["runs"]


def drop(members):
    del members["runs/b.jsonl"], entries(members)[1]


def add(members, signed=False):
    members["runs/c.jsonl"] = members["runs/a.jsonl"]
    copy = {key: value for key, value in entries(members)[0].items() if signed or key != "signature"}
    entries(members).append(copy | {"name": "c"})


def swap_names(members):
    members["runs/a.jsonl"], members["runs/b.jsonl"] = members["runs/b.jsonl"], members["runs/a.jsonl"]
    entries(members)[0]["name"], entries(members)[1]["name"] = "b", "a"


def restate(members):
    signature = entries(members)[0]["signature"]
    signature["statement"] = signature["statement"].replace('"a"', '"z"')


FORGERIES = {
    "chain mended": (lambda m: rechain(m, "a", other_answer), 2),
    "chain broken": (lambda m: m.update({"runs/a.jsonl": m["runs/a.jsonl"].replace(b"denied", b"agreed")}), 2),
    "no longer JSON": (lambda m: m.update({"runs/a.jsonl": m["runs/a.jsonl"].replace(b"denied", b'"')}), 2),
    "object": (lambda m: m.update({an_object(m): zstd.compress(b"other")}), 3),
    "step dropped": (lambda m: rechain(m, "a", lambda lines: lines.pop(4)), 4),
    "step added": (lambda m: rechain(m, "a", lambda lines: lines.insert(5, lines[4] | {"step": 5})), 5),
    "header": (lambda m: rechain(m, "a", lambda lines: lines[0].update(command=["other"])), None),
    "rules": (lambda m: entries(m)[0].update(rules=DATES.to_json()), None),
    "run dropped": (drop, None),
    "run added": (add, None),
    "run copied": (lambda m: add(m, signed=True), None),
    "names": (swap_names, None),
    "statement": (restate, None),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forgery_is_invalid_and_its_first_altered_step_is_named(store, forgery):
    members = members_of(bundle_of(store, "a", "b", key=KEY))
    assert worst(judged(repacked(members))) == "valid"
    forge, step = FORGERIES[forgery]
    forge(members)
    judgements = judged(repacked(members))
    assert (worst(judgements), judgements[0].first_altered_step) == ("invalid", step)


@pytest.mark.parametrize(("signer", "standing"), [(None, "unsigned"), (OTHER, "invalid")])
def test_only_the_given_key_counts(store, signer, standing):
    data = bundle_of(store, "r", key=signer)
    assert worst(judged(data)) == standing
    with unpacked(io.BytesIO(data), "b.wiretape") as bundle, pytest.raises(WiretapeError, match=standing):
        arrivals([bundle], None, KEY.public_key())


def test_a_store_keeps_every_signature_and_they_cover_the_rules(store, tmp_path):
    def standing(key):
        return judge_in_store(store, next(verify_runs(store, ["r"])), key.public_key()).standing

    for key in (KEY, OTHER):
        with unpacked(io.BytesIO(bundle_of(Store(tmp_path / "sender"), "r", key=key)), "b") as bundle:
            take(store, arrivals([bundle], None), overwrite=False)
    store.path("r").write_bytes(codecs.BOM_UTF8 + store.path("r").read_bytes().replace(b"\n", b"\r\n"))
    assert (standing(KEY), standing(OTHER)) == ("valid", "valid")
    run_rules.write(store, store.open("r").header.id, DATES)
    assert standing(KEY) == "invalid"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "form", [(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo), (Encoding.OpenSSH, PublicFormat.OpenSSH)]
)
def test_keys_are_read_as_people_save_them(tmp_path, encoding, form):
    def saved(data):
        (tmp_path / "key").write_bytes(data.decode().replace("\n", "\r\n").encode(encoding))
        return tmp_path / "key"

    private = KEY.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"word"))
    assert private_key(saved(private), lambda: "word").public_key() == KEY.public_key()
    assert public_key(saved(KEY.public_key().public_bytes(*form))) == KEY.public_key()


@needs_ssh
def test_the_wrong_kind_of_key_is_named(tmp_path):
    private, public = keygen(tmp_path / "key", passphrase="word")
    rsa, rsa_public = keygen(tmp_path / "rsa", "rsa")
    for path, cause in ((public, "is a public key"), (rsa, "RSA"), (private, "passphrase"), (tmp_path, "cannot read")):
        with pytest.raises(UsageError, match=cause):
            private_key(path, lambda: "wrong")
    for path, cause in ((private, "is a private key"), (rsa_public, "RSA")):
        with pytest.raises(UsageError, match=cause):
            public_key(path)
