import io
import os
import pty
import shutil
import subprocess
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.bundles import DATES, EXCHANGES, an_object, bundle_of, members_of, rechain, repacked
from support.runs import URL, add_step, write_run
from wiretape_protocols.errors import UsageError, WiretapeError
from wiretape_protocols.wire import zstd
from wiretape_sharing.bundles.importing import arrivals, take
from wiretape_sharing.bundles.unpacking import MAX_SIZE, unpacked
from wiretape_store.errors import Damage, NewerFormat, RunExists
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Level, Policy
from wiretape_store.sidecars import approval, run_rules
from wiretape_store.store import Store
from wiretape_store.writing.rewrite import redact_run
from wiretape_store.writing.writer import RunWriter

TOMORROW = {"ask": "first", "today": "2026-04-13"}


@pytest.fixture
def sender(tmp_path):
    return Store(tmp_path / "sender")


def take_in(store, data, name=None, overwrite=False, max_size=MAX_SIZE):
    with unpacked(io.BytesIO(data), "b.wiretape", max_size) as bundle:
        return take(store, arrivals([bundle], name), overwrite=overwrite)


def test_runs_cross_a_pipe_byte_for_byte(sh, sender):
    long = "team/Ünï " + "x" * 150
    for name in ("team/a", long, "other"):
        write_run(sender, name, EXCHANGES, Policy(Level.OFF) if name == "team/a" else None)
    with sh.start("export", "team/*", "--store", sender.root, "-o", "-") as export:
        done = sh("import", "-", stdin=export.stdout).ok()
        warned = export.stderr.read().decode()
    assert export.returncode == 0
    assert [text.count("--redact off") for text in (warned, done.err)] == [1, 1]
    assert sh.store.names() == ["team/a", long]
    assert all(sh.store.path(name).read_bytes() == sender.path(name).read_bytes() for name in sh.store.names())
    assert sh.store.open("team/a").step(3).response.body.read() == sender.open("other").step(3).response.body.read()
    assert not list((sh.folder / "tmp").iterdir())


@pytest.mark.skipif(not shutil.which("zstd"), reason="zstd is not installed")
def test_stock_tools_unpack_a_bundle_to_a_store_and_pack_it_again(sender, store, tmp_path):
    (folder := tmp_path / "opened").mkdir()
    subprocess.run(["tar", "--zstd", "-x"], input=bundle_of(sender, "a/B"), cwd=folder, check=True)
    assert Store(folder).open("a/B").digest == sender.open("a/B").digest
    again = subprocess.check_output(["tar", "--zstd", "-c", "manifest.json", "runs", "objects"], cwd=folder)
    assert take_in(store, again).new == ("a/B",)


def test_a_bundle_is_not_written_to_a_terminal(sh):
    ours, theirs = pty.openpty()
    with sh.start("export", "r", "-o", "-", stdout=theirs) as export:
        assert b"not for a terminal" in export.stderr.read()
    os.close(ours), os.close(theirs)
    assert export.returncode == 2


def test_a_bundle_is_replayed_and_read_directly_with_its_rules_and_nothing_else(sh, sender):
    write_run(sender, "a", EXCHANGES)
    write_run(sender, "b", [(TOMORROW, {"say": "one"}), *EXCHANGES[1:]])
    (sh.folder / "wiretape.toml").write_text('[replay]\nmask = ["date"]\npass = ["*"]\non-miss = "live"\nreset = "x"')
    sh("export", "a", "b", "--store", sender.root, "--ignore-header", "range", "-o", "B.WIRETAPE").ok()
    (sh.folder / "wiretape.toml").write_text("")
    [entry, _] = members_of((sh.folder / "B.WIRETAPE").read_bytes())["manifest.json"]["runs"]
    assert entry["rules"] == {"rules": [["mask", "date", ""]], "ignore-header": ["range"]}
    with sh.tap("replay", "B.WIRETAPE:a") as tap:
        assert tap.ask(URL, TOMORROW).json() == {"say": "one"}
    assert 'run "a" brought rules: mask date' in tap.done.ok().err
    sh("diff", "B.WIRETAPE").ok()
    assert sh("diff", "a", "b", "--store", sender.root).status == 1
    assert "Choose one, as in B.WIRETAPE:a" in sh("show", "B.WIRETAPE").err
    assert "denied" in sh("show", "B.WIRETAPE:b", "2", "--response").ok().out
    assert sh("grep", "denied", "B.WIRETAPE", "-l").ok().out.split() == ["a", "b"]
    assert not sh.store.root.exists()
    assert not list((sh.folder / "tmp").glob("wiretape-bundle*"))


def test_imported_rules_hold_for_their_run_alone(sh, sender):
    take_in(sh.store, bundle_of(sender, "theirs", rules=DATES))
    write_run(sh.store, "mine", [({"mine": "2026-04-12"}, {})])
    with sh.tap("replay", "mine", "theirs") as tap:
        assert [tap.ask(URL, body).status for body in (TOMORROW, {"mine": "2026-04-13"})] == [200, 400]


def test_a_fork_of_a_bundle_keeps_its_rules_and_its_command_unapproved(sh, sender):
    writer = RunWriter(sender, "r", RunHeader(command=("agent",), folder=".."))
    add_step(writer, *EXCHANGES[0])
    writer.close(10**6)
    (sh.folder / "r.wiretape").write_bytes(bundle_of(sender, "r", rules=DATES))
    with sh.tap("fork", "r.wiretape", "--offline", "--fail", "1=500", "--as", "f") as tap:
        assert tap.ask(URL, TOMORROW).status == 500
    header = sh.store.open("f").header
    assert (run_rules.read(sh.store, header), approval.is_held(sh.store, header)) == (DATES, True)
    assert take_in(Store(sh.folder / "other"), (sh.folder / "r.wiretape").read_bytes()).awaits_approval


def test_rules_reach_a_later_version_and_the_next_bundle(sender, store):
    take_in(store, bundle_of(sender, "r", rules=DATES))
    redact_run(store, "r", Policy(patterns=("denied",)))
    assert store.open("r").header.id != sender.open("r").header.id
    assert members_of(bundle_of(store, "r"))["manifest.json"]["runs"][0]["rules"] == DATES.to_json()


def test_a_copied_id_cannot_put_rules_on_another_run(store):
    members = members_of(bundle_of(store, "mine", rules=DATES))
    rechain(members, "mine", lambda lines: lines[0].update(folder="x"))
    with pytest.raises(RunExists, match='has the id of run "mine"'):
        take_in(store, repacked(members), "theirs")


def test_an_id_is_never_a_path(sender, store):
    members = members_of(bundle_of(sender, "r", rules=DATES))
    rechain(members, "r", lambda lines: lines[0].update(id="../../outside"))
    take_in(store, repacked(members))
    assert run_rules.read(store, store.open("r").header) == DATES
    assert not list(store.root.parent.glob("outside*"))


def test_a_taken_name_stops_every_run_unless_it_is_the_same_run(sender, store):
    data = bundle_of(sender, "a", "b")
    write_run(store, "b", EXCHANGES[:1])
    with pytest.raises(RunExists, match="--overwrite"):
        take_in(store, data)
    assert (store.names(), list(store.objects)) == (["b"], [])
    assert take_in(store, data, "old").new == ("old/a", "old/b")
    assert take_in(store, data, overwrite=True).new == ("a", "b")
    assert take_in(store, data).already_there == ("a", "b")
    assert take_in(store, bundle_of(sender, "a"), "renamed").new == ("renamed",)


def test_a_run_being_recorded_is_exported_as_far_as_it_is_whole_and_never_replaced(sender, store):
    writer = RunWriter(sender, "r", RunHeader())
    add_step(writer, *EXCHANGES[0])
    with open(sender.path("r"), "ab") as file:
        file.write(b'{"kind":"step","st')
    take_in(store, bundle_of(sender, "r"))
    assert (len(store.open("r").steps), store.open("r").closing) == (1, None)
    with pytest.raises(RunExists, match="being recorded"):
        take_in(sender, bundle_of(store, "other"), "r", overwrite=True)
    writer.file.abandon()


def test_a_damaged_run_is_not_exported(sh):
    [digest, *_] = write_run(sh.store, "r", EXCHANGES).objects
    sh.store.objects.path(digest).write_bytes(zstd.compress(b"other"))
    assert sh("export", "r", "-o", "r.wiretape").status == 2
    assert not [*sh.folder.glob("*.wiretape"), *sh.folder.glob(".*.tmp")]


def entry(members):
    return members["manifest.json"]["runs"][0]


HARM = {
    "line": lambda m: m.update({"runs/r.jsonl": m["runs/r.jsonl"].replace(b"denied", b"agreed")}),
    "cut run": lambda m: m.update({"runs/r.jsonl": b"".join(m["runs/r.jsonl"].splitlines(True)[:-1])}),
    "torn line": lambda m: m.update({"runs/r.jsonl": m["runs/r.jsonl"] + b"junk"}),
    "body": lambda m: rechain(m, "r", lambda lines: lines[1]["response"].update(sha256="0" * 64)),
    "object": lambda m: m.update({an_object(m): zstd.compress(b"other")}),
    "no object": lambda m: m.pop(an_object(m)),
    "no run": lambda m: m.pop("runs/r.jsonl"),
    "unused object": lambda m: m["manifest.json"]["objects"].append("0" * 64),
    "manifest last": lambda m: m.update({"manifest.json": m.pop("manifest.json")}),
    "name": lambda m: entry(m).update(name="../r"),
    "absolute name": lambda m: entry(m).update(name="/r"),
    "listed twice": lambda m: m["manifest.json"]["runs"].append(entry(m)),
    "live rule": lambda m: entry(m).update(rules={"pass": ["*"]}),
    "mask": lambda m: entry(m).update(rules={"rules": [["mask", "(", ""]]}),
    "list": lambda m: entry(m).update(rules={"rules": [["unordered", "$[", ""]]}),
    "kind of rule": lambda m: entry(m).update(rules={"rules": [["shuffle", "$.a", ""]]}),
    "path": lambda m: entry(m).update(rules={"rules": [["ignore", "$[", ""]]}),
    "signature": lambda m: entry(m).update(signature=1),
}
STRAYS = [
    ("../outside", b"text"),
    ("unapproved/x", b"text"),
    ("runs/r.jsonl", b"twice"),
    *(("runs/link", kind) for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE)),
    ("x" * 200_000, b"text"),
]


@pytest.mark.parametrize("harm", [*HARM, *range(len(STRAYS))])
def test_damage_leaves_nothing_written(sender, store, harm):
    members = members_of(bundle_of(sender, "r"))
    HARM.get(harm, len)(members)
    with pytest.raises(Damage, match=r"b\.wiretape is damaged") as raised:
        take_in(store, repacked(members, *([] if harm in HARM else [STRAYS[harm]])))
    assert "wiretape-bundle-" not in str(raised.value)
    assert not store.root.exists()


def test_any_cut_or_flipped_byte_is_refused_or_changes_nothing(sender, tmp_path):
    data = bundle_of(sender, "r")
    archive = zstd.ZstdDecompressor().decompress(data)

    @given(st.sampled_from(["cut", "flip", "flip inside"]), st.integers(0, len(archive)), st.integers(1, 255))
    def check(how, place, bits):
        harmed = bytearray(archive if how == "flip inside" else data)
        harmed[place := place % len(harmed)] ^= bits
        harmed = {"cut": data[:place], "flip": bytes(harmed), "flip inside": zstd.compress(harmed)}[how]
        shutil.rmtree((store := Store(tmp_path / "into")).root, ignore_errors=True)
        try:
            [name] = take_in(store, harmed).new
        except WiretapeError:
            assert not store.root.exists()
        else:
            assert how != "cut"
            assert store.open(name).digest == sender.open("r").digest

    check()


def test_a_bomb_is_refused_by_what_it_claims(sender, store):
    members = members_of(bundle_of(sender, "r"))
    first = zstd.ZstdDecompressor().decompress(repacked({"manifest.json": members["manifest.json"]})).rstrip(b"\0")
    huge = tarfile.TarInfo("runs/r.jsonl")
    huge.size = 2 * MAX_SIZE
    with pytest.raises(UsageError, match="its unpacked size"):
        take_in(store, zstd.compress(first + bytes(-len(first) % 512) + huge.tobuf() + bytes(65536)))
    with pytest.raises(UsageError, match=r"its unpacked size.*--max-size"):
        take_in(store, repacked(members), max_size=10_000)
    vast = [{"object": an_object(members)[8:72], "size": 2**40}]
    rechain(members, "r", lambda lines: lines[4]["response"].update(body=vast, chunks=[]))
    with pytest.raises(UsageError, match="its bodies"):
        take_in(store, repacked(members))
    members["manifest.json"]["objects"] = [f"{number:064}" for number in range(1001)]
    with pytest.raises(UsageError, match="runs, folders and objects"):
        take_in(store, repacked(members), max_size=10**6)
    assert not store.root.exists()


def test_a_later_format_asks_for_an_upgrade(store):
    with pytest.raises(NewerFormat, match="Upgrade"):
        take_in(store, repacked({"manifest.json": {"format": 2}}))


def test_import_says_what_to_do_with_an_encrypted_file_and_with_redaction(sh, sender):
    (sh.folder / "r.age").write_bytes(b"age-encryption.org/v1\n-> X25519 ...")
    (sh.folder / "unnamed").write_bytes(bundle_of(sender, "r"))
    for words, advice in (("r.age", "age -d"), ("unnamed --redact strict", "redact NAME"), (".", "import unnamed")):
        done = sh("import", *words.split())
        assert (done.status, advice in done.err, sh.store.root.exists()) == (2, True, False)
