"""A folder that is kept and restored is the same folder, before every step."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.secrets import KEY
from support.workspaces import repository, shell, state_of, write
from wiretape_store.errors import Damage
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Policy
from wiretape_store.store import Store
from wiretape_store.workspace import scanning, snapshots, times
from wiretape_store.workspace.contents import FileRedactor
from wiretape_store.workspace.entries import LARGEST_FILE
from wiretape_store.workspace.git_folder import borrow
from wiretape_store.workspace.kept import KeptWorkspace
from wiretape_store.workspace.notes import Start
from wiretape_store.workspace.patches import patch_of, with_renames
from wiretape_store.workspace.places import place_in_repository
from wiretape_store.workspace.putting_back import put_back
from wiretape_store.workspace.restoring import Restoration
from wiretape_store.workspace.scanning import Scanner, TooLarge
from wiretape_store.workspace.skipping import Skips
from wiretape_store.workspace.snapshots import Snapshots
from wiretape_store.writing.writer import RunWriter


class Keeping:
    """Records a folder with no traffic: `look` takes the snapshot before the next step."""

    def __init__(self, folder, root, skip=()):
        self.folder, self.root, self.steps = folder, root, 0
        (root / "scratch").mkdir()
        within = place_in_repository(folder)
        self.snapshots = Snapshots(Scanner(folder, root / "scratch", Skips(skip), in_repository=within is not None))
        self.store = Store(root / "store")
        self.writer = RunWriter(self.store, "r", RunHeader())
        self.writer.note(self.snapshots.start(Start(".", within or "", skip=tuple(skip))).to_line())

    def look(self):
        self.steps += 1
        self.writer.note(self.snapshots.changes(self.steps, self.steps).to_line())

    def close(self):
        self.writer.note(self.snapshots.changes(self.steps, None).to_line())
        self.writer.close(self.steps)
        self.kept = KeptWorkspace.of(self.store.open("r"))
        return self

    def restored(self, step=0):
        return restore(self.kept, step, Path(tempfile.mkdtemp(dir=self.root)), self.folder)


def restore(kept, step, top, today):
    restoration = Restoration(kept, kept.before(step), top, today, kept.left_out)
    restoration.write()
    for git_folder in restoration.git_folders:
        borrow(git_folder.folder, git_folder.objects)
    restoration.finish()
    return restoration.folder


NAMES = st.sampled_from(["a", "b", "A b", "é\n", os.fsdecode(b"\xff"), ":c*"])
PATHS = st.lists(NAMES, min_size=1, max_size=3).map("/".join)
CONTENTS = st.sampled_from([b"", b"one\n", b"two\r\n", b"one\ntwo", b"\0\xff"])
ACTIONS = st.lists(
    st.tuples(st.sampled_from(["write", "write", "folder", "link", "remove", "mode", "move"]), PATHS, CONTENTS),
    max_size=4,
)


def act(folder, actions):
    for what, path, content in actions:
        place = folder / path
        if place.parent.resolve() != place.parent or (place.is_symlink() and what in ("write", "mode")):
            continue
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            match what:
                case "write":
                    place.write_bytes(content)
                case "folder":
                    place.mkdir()
                case "link":
                    place.symlink_to("b" if content else "..")
                case "remove":
                    shutil.rmtree(place) if place.is_dir() and not place.is_symlink() else place.unlink()
                case "mode":
                    place.chmod(0o750 if content else 0o700)
                case "move":
                    place.rename(folder / "b")


@settings(max_examples=25)
@given(committed=ACTIONS, unsaved=ACTIONS, steps=st.lists(ACTIONS, max_size=3), in_git=st.booleans())
def test_any_changes_are_restored_before_each_step(committed, unsaved, steps, in_git):
    with tempfile.TemporaryDirectory() as root:
        write(folder := Path(root).resolve() / "shop", {"a/a": "first\n", "a/b/a": "second\n"})
        act(folder, committed)
        if in_git:
            repository(folder, {"kept": "committed\n"})
        act(folder, unsaved)
        keeping, states = Keeping(folder, Path(root)), [state_of(folder, without=[".git"])]
        for actions in steps:
            act(folder, actions)
            keeping.look()
            states.append(state_of(folder, without=[".git"]))
        keeping.close()
        for step, state in enumerate(states):
            assert state_of(keeping.restored(step), without=[".git"]) == state


STATUS = "git status --short --branch; git diff; git diff --cached; git log --oneline --decorate --all; git ls-files -s"


@pytest.mark.parametrize(
    "before",
    [
        "echo staged >> cart.py; git add cart.py; echo unstaged >> cart.py; git rm -q --cached docs/notes.md",
        "echo new > new; git add -N new; echo forced > .env; git add -f .env; git tag v1",
        "git checkout -q --detach; git mv cart.py basket.py; git remote add origin ../elsewhere",
        "git checkout -qb other; echo 1 > cart.py; git commit -qam 1; git checkout -q main; echo 2 > cart.py; "
        "git commit -qam 2; git merge -q other || true",
        "echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > dos.txt; git add -A; git commit -qm dos",
        "rm -rf .git; git init -q -b trunk; git add cart.py",
    ],
    ids=["staged", "intended", "detached", "conflict", "line ends", "no commit"],
)
def test_git_says_the_same_of_the_copy_whatever_the_agent_then_commits(tmp_path, before):
    shell(folder := repository(tmp_path / "shop"), before)
    said, files = shell(folder, STATUS), state_of(folder, without=[".git"])
    keeping = Keeping(folder, tmp_path)
    shell(folder, "git add -A; git commit -qm mine --allow-empty; git checkout -qb fix; echo later > cart.py")
    copy = keeping.close().restored()
    assert (shell(copy, STATUS), state_of(copy, without=[".git"])) == (said, files)


def test_a_file_that_git_is_told_not_to_watch_is_kept_all_the_same(tmp_path):
    shell(folder := repository(tmp_path / "shop"), "git update-index --assume-unchanged cart.py; echo mine > cart.py")
    assert (Keeping(folder, tmp_path).close().restored() / "cart.py").read_text() == "mine\n"


def test_a_repository_inside_is_kept_by_its_own_commit(tmp_path):
    folder = repository(tmp_path / "shop")
    repository(inner := folder / "vendor" / "lib", {"lib.py": "committed inside\n", ".gitignore": "out\n"})
    write(inner, {"out": "ignored inside", "draft.py": "draft\n"})
    keeping = Keeping(folder, tmp_path).close()
    assert (
        shell(keeping.restored() / "vendor/lib", "git status --short; cat lib.py") == "?? draft.py\ncommitted inside\n"
    )
    assert b"inside" not in b"".join(map(keeping.store.objects.get, keeping.store.objects))


@pytest.mark.parametrize("in_git", [True, False])
def test_what_is_ignored_skipped_installed_or_large_is_named_and_not_kept(tmp_path, in_git):
    write(folder := tmp_path / "shop", {".gitignore": "*.log\n!keep.log\n", "data/table.csv": "secret"})
    if in_git:
        repository(folder, {})
    write(folder, dict.fromkeys(["a/run.log", "env/pyvenv.cfg", "node_modules/x/x.js", "a/b/scratch.tmp"], "secret"))
    write(folder, {"keep.log": "kept", "big.bin": b"secret" * (LARGEST_FILE // 5)})
    keeping = Keeping(folder, tmp_path, skip=["data/", "*.tmp"]).close()
    assert sorted(keeping.kept.unkept) == ["a/b/scratch.tmp", "a/run.log", "big.bin", "data", "env", "node_modules"]
    assert set(state_of(keeping.restored(), without=[".git"])) == {".gitignore", "keep.log", "a", "a/b"}
    assert b"secret" not in b"".join(map(keeping.store.objects.get, keeping.store.objects))


def test_a_file_that_git_stores_through_a_filter_is_not_kept(tmp_path):
    write(folder := tmp_path / "shop", {".gitattributes": "*.key filter=crypt\n", "a.key": "plain text\n"})
    shell(folder, "git init -q; git config filter.crypt.clean 'wc -c'; git add -A; git commit -qm first")
    assert Keeping(folder, tmp_path).close().kept.unkept == ["a.key"]


@pytest.mark.parametrize(
    ("module", "limit", "words"), [(scanning, "MOST_FILES", "files"), (snapshots, "MOST_BYTES", "B")]
)
def test_a_folder_past_a_limit_is_refused_with_the_place_that_is_to_blame(tmp_path, monkeypatch, module, limit, words):
    monkeypatch.setattr(module, limit, 20)
    write(folder := repository(tmp_path / "shop"), {f"downloads/{number}": "x" for number in range(30)})
    with pytest.raises(TooLarge, match=f"{words}.*downloads.*--workspace-skip"):
        Keeping(folder, tmp_path)


def test_the_patch_of_a_run_applies_to_its_start(tmp_path):
    keeping = Keeping(folder := repository(tmp_path / "shop"), tmp_path)
    write(folder, {"cart.py": "total = price * count", 'new "é"\tfile': "a\r\nb\rc\n", "empty": ""})
    shell(folder, "chmod +x cart.py; rm docs/notes.md; ln -s ../cart.py docs/notes.md; rm .gitignore")
    keeping.close()
    (tmp_path / "all.patch").write_bytes(b"".join(patch_of(each).text for each in keeping.kept.net_changes()))
    shell(copy := keeping.restored(), f"git apply {tmp_path}/all.patch")
    ours, theirs = ({path: each[::2] for path, each in state_of(at, without=[".git"]).items()} for at in (copy, folder))
    assert ours == theirs


def test_a_patch_with_renames_applies_to_its_start(tmp_path):
    files = {
        "a/one": "same\n",
        "a/two": "same\n",
        "logo": b"\0\1",
        "tool": "x\n",
        "d/in": "y\n",
        "f": "z\n",
        "empty": "",
    }
    keeping = Keeping(folder := repository(tmp_path / "shop", files), tmp_path)
    shell(folder, "mkdir b; mv a/two b/two; mv a/one b/zed; cp b/two b/more; mv logo 'é \"logo\"'; mv empty other")
    shell(folder, "mv tool run; chmod +x run; mv d/in in; rmdir a d; mv in d; mv f g; mkdir f; mv g f/g")
    keeping.close()
    changes = with_renames(keeping.kept.net_changes())
    renamed = {each.old.path: each.path for each in changes if each.what == "renamed"}
    assert renamed == {"a/two": "b/two", "a/one": "b/more", "logo": 'é "logo"', "tool": "run", "d/in": "d", "f": "f/g"}
    (tmp_path / "all.patch").write_bytes(b"".join(patch_of(each).text for each in changes))
    shell(copy := keeping.restored(), f"git apply {tmp_path}/all.patch")
    ours, theirs = ({path: each[::2] for path, each in state_of(at, without=[".git"]).items()} for at in (copy, folder))
    assert ours == theirs


def strangers(store, *entries, **fields):
    writer = RunWriter(store, "r", RunHeader())
    writer.note({"kind": "workspace", "folder": ".", "entries": list(entries), **fields})
    writer.close(0)
    return store.open("r")


@pytest.mark.parametrize(
    "path", ["../x", "/tmp/x", "a/../../x", ".git/hooks/pre-commit", "a/.GIT/config", ".git./x", ".g\u200cit/x", "a//b"]
)
def test_a_path_that_leads_out_or_into_git_is_damage(store, path):
    with pytest.raises(Damage, match="would lead out"):
        KeptWorkspace.of(strangers(store, {"path": path, "type": "file", "content": b"x"}))


@pytest.mark.parametrize(
    "fields",
    [
        {"repositories": [{"path": "", "commit": "--upload-pack=x"}]},
        {"repositories": [{"path": "", "commit": "", "branch": "refs/heads/../../config"}]},
        {"repositories": [{"path": "", "commit": "", "refs": [["config", "0" * 40]]}]},
        {"repositories": [7]},
        {"unkept": {"content": b'["../.ssh"]'}},
        {"within": ".."},
    ],
)
def test_so_is_any_other_field_that_could(store, fields):
    with pytest.raises(Damage, match="is damaged"):
        KeptWorkspace.of(strangers(store, **fields))


def test_nothing_is_written_removed_or_touched_through_a_link(store, tmp_path):
    write(outside := tmp_path / "outside", {"file": "mine", "gone": "mine"})
    before = state_of(tmp_path / "outside"), outside.stat().st_mode
    link = {"type": "link", "target": str(outside), "time": 1}
    run = strangers(
        store,
        *({"path": path} | link for path in ("a", "b", "c")),
        {"path": "a/file", "type": "file", "content": b"theirs", "mode": "4777"},
        {"path": "b/gone", "type": "gone"},
    )
    (tmp_path / "copy").mkdir()
    copy = restore(KeptWorkspace.of(run), 0, tmp_path / "copy", tmp_path / "today")
    assert (state_of(outside), outside.stat().st_mode) == before
    assert state_of(copy)["a/file"][::2] == ("-rwxrwxrwx", b"theirs")


@given(st.lists(st.tuples(st.sampled_from([0o644, 0o755]), st.integers(0, 2**61)), max_size=30), st.integers(1, 60))
def test_times_are_packed_small_and_lie_within_their_unit(rows, copies):
    stamps = [times.Stamp(mode, time + 7919 * copy**7) for copy in range(copies) for mode, time in rows]
    for stamp, unpacked in zip(stamps, times.unpack(times.pack(stamps), len(stamps)), strict=True):
        assert unpacked.mode == stamp.mode
        assert 0 <= stamp.time - unpacked.time < unpacked.unit


def test_the_times_of_a_large_repository_are_kept_to_the_second():
    folders = ([times.Stamp(0o755, 10**18)] + [times.Stamp(0o644, 10**18 + n * 40_000)] * 9 for n in range(2500))
    packed = times.pack([stamp for folder in folders for stamp in folder])
    assert times.unpack(packed, 1)[0].unit <= 10**9


OTHER_KEY = KEY[:-4] + "Zz19"


@pytest.mark.parametrize(
    ("kept", "today", "restored"),
    [
        ("KEY=§\nA=1\n", "A=2\nKEY=§\n", "KEY=§\nA=1\n"),
        ("[dev]\nkey = §\n[prod]\nkey = ¶\n", "[prod]\nkey = ¶\n[dev]\nkey = §\n", "[dev]\nkey = §\n[prod]\nkey = ¶\n"),
        (
            "[dev]\nkey = §\n[prod]\nkey = ¶\n",
            "[prod]\nkey = ¶\n",
            "[dev]\nkey = [redacted:api_key]\n[prod]\nkey = ¶\n",
        ),
        ("OPENAI=§\n", "OTHER=¶\n", "OPENAI=[redacted:api_key]\n"),
        ("by ada@acme.io\n", "# ada@acme.io, and bob@acme.io\n", "by ada@acme.io\n"),
        ('{"a": 1, "password": "c0rrect\\"h0rse"}', '{"password": "c0rrect\\"h0rse"}', None),
    ],
)
def test_a_value_is_put_back_only_where_todays_file_has_it(kept, today, restored):
    def filled(text):
        return text.replace("§", KEY).replace("¶", OTHER_KEY).encode()

    policy = Policy().salted("salt")
    stored = FileRedactor(policy).content(filled(kept))
    assert b"[redacted:" in stored
    assert put_back(stored, filled(today), FileRedactor(policy)) == filled(restored or kept)
