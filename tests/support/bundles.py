"""Making bundles, and taking them apart and putting them together again with the standard library."""

import io
import json
import random
import tarfile

from support.runs import write_run
from wiretape_protocols.wire import zstd
from wiretape_sharing.bundles.container import ZstdFile
from wiretape_sharing.bundles.packing import pack, write_bundle
from wiretape_store.format.chain import Chain
from wiretape_store.sidecars.run_rules import RunRules

WORDS = random.Random(1)
DOCUMENT = " ".join(WORDS.choice(["red", "green", "blue", "grey", "pink"]) for _ in range(4000))
EXCHANGES = [
    ({"ask": "first", "today": "2026-04-12"}, {"say": "one"}),
    ({"ask": "second"}, {"say": "refund denied"}),
    ({"ask": "third"}, {"say": DOCUMENT}),
    ({"ask": "fourth"}, {"say": "four"}),
]
NO_RULES = RunRules()
DATES = RunRules((("mask", "date", ""),))


def bundle_of(store, *names, rules=NO_RULES, key=None):
    for name in names:
        if name not in store:
            write_run(store, name, EXCHANGES)
    file = io.BytesIO()
    write_bundle(file, [pack(store, name, rules) for name in names], key)
    return file.getvalue()


def members_of(bundle):
    """By name, with the manifest parsed."""
    with tarfile.open(fileobj=ZstdFile(io.BytesIO(bundle)), mode="r|") as archive:
        members = {info.name: archive.extractfile(info).read() for info in archive}
    return members | {"manifest.json": json.loads(members["manifest.json"])}


def repacked(members, *more):
    """Each of `more` is a name, and either bytes or a type of member."""
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in (*members.items(), *more):
            info, data = tarfile.TarInfo(name), json.dumps(content).encode() if isinstance(content, dict) else content
            if len(data) == 1:
                info.type, info.linkname, data = data, "manifest.json", b""
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return zstd.compress(file.getvalue())


def rechain(members, name, change):
    """Changes a run's parsed lines, and mends the chain and the manifest."""
    lines = [json.loads(line) for line in members[f"runs/{name}.jsonl"].splitlines()]
    change(lines)
    chain = Chain()
    members[f"runs/{name}.jsonl"] = b"".join(
        chain.seal({key: value for key, value in line.items() if key != "chain"}) for line in lines
    )
    next(entry for entry in members["manifest.json"]["runs"] if entry["name"] == name)["digest"] = chain.digest


def an_object(members):
    return next(name for name in members if name.startswith("objects/"))
