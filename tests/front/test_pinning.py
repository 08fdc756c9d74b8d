"""The clock, randomness and variables that a command reads are the same in replay."""

import json
import random
import shutil
import uuid
from datetime import UTC, datetime

import pytest

from wiretape.launch.pinning import reads, variables
from wiretape.launch.pinning.shift import ClockShift, faketime_variables
from wiretape_protocols.errors import UsageError
from wiretape_store.format.lines import Note
from wiretape_store.format.run_header import RunHeader
from wiretape_store.redaction import Level, Policy, Redactor
from wiretape_store.writing.writer import RunWriter

THEN = datetime(2021, 3, 4, 12, tzinfo=UTC)
PINNED = {"kind": "clock", "at": 0, "started": "2021-03-04T12:00:00Z", "pinned": True}

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")


def old_run(sh, *notes):
    writer = RunWriter(sh.store, "r", RunHeader(started=THEN))
    for note in notes:
        writer.note(note)
    writer.close(1)


PYTHON_AGENT = """
import dataclasses, logging, multiprocessing, os, pickle, random, secrets, subprocess, sys, time, urllib.request, uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timezone
import pydantic

class Message(pydantic.BaseModel):
    id: uuid.UUID = pydantic.Field(default_factory=uuid.uuid4)
    at: datetime = pydantic.Field(default_factory=datetime.now)

@dataclasses.dataclass
class Turn:
    at: float = dataclasses.field(default_factory=time.time)

def work(name):
    return name, str(uuid.uuid4())

def forked():
    print(work("fork"), flush=True)

if sys.argv[1] == "child":
    sys.exit(print(work(sys.argv[2])))
now = datetime.now(timezone.utc)
assert type(now) is datetime and pickle.loads(pickle.dumps(now)) == now and Message(at=now).at == now
assert pickle.loads(pickle.dumps(time.time)) is time.time
assert logging.Formatter("%(asctime)s").format(logging.makeLogRecord({}))
said = [now, date.today(), datetime.utcnow(), time.time_ns(), time.strftime("%c"), Message(), Turn(), uuid.uuid1()]
said += [random.random(), random.sample(range(10**6), 9), random.Random().gauss(0, 1)]
said += set("abcdefghijkl")
names = os.environ["ORDER"]
said += sorted(ThreadPoolExecutor(3).map(work, names))
said += sorted(subprocess.check_output([sys.executable, __file__, "child", name]) for name in names[:2])
child = multiprocessing.get_context("fork").Process(target=forked)
child.start()
child.join()
random.seed(7)
assert random.random() == random.Random(7).random()
print(said, urllib.request.urlopen(sys.argv[1], repr(said).encode(), timeout=20).read())
print("secret", secrets.token_hex(16), random.SystemRandom().getrandbits(99))
"""


@pytest.mark.slow
def test_python_gets_its_reads_back_whatever_order_threads_and_children_come_in(sh, provider):
    agent = (*sh.python(PYTHON_AGENT), provider.https)
    live = sh("record", "r", "--pin", "--", *agent, env={"ORDER": "abc"}).ok()
    again = sh("replay", "r", "--", *agent, env={"ORDER": "bac"}).ok()
    (said, secrets), (said_again, secrets_again) = live.out.split("secret"), again.out.split("secret")
    assert said == said_again
    assert "not in the run" not in again.err
    assert not set(secrets.split()) & set(secrets_again.split())
    assert not any(secret.encode() in sh.stored_bytes() for secret in secrets.split())


def test_the_hash_seed_is_kept_and_one_that_the_user_sets_is_respected(sh):
    sh.env.pop("PYTHONHASHSEED", None)
    seed = ("--", "sh", "-c", "echo $PYTHONHASHSEED")
    old_run(sh, PINNED)
    assert sh("replay", "r", *seed).ok().out == "\n"
    assert sh("record", "plain", "--pin", *seed).ok().out == "0\n"
    assert sh("record", "own", "--pin", *seed, env={"PYTHONHASHSEED": "77"}).ok().out == "77\n"
    assert sh("replay", "own", *seed).ok().out == "77\n"
    other = sh("replay", "plain", *seed, env={"PYTHONHASHSEED": "random"}).ok()
    assert (other.out, "though the run was recorded with 0" in other.err) == ("random\n", True)


NODE_AGENT = """
import assert from "node:assert";
import { randomBytes, randomUUID } from "node:crypto";
import library from "./node_modules/library.js";
class Stamp extends Date {}
assert(new Stamp() instanceof Stamp && new Date().constructor === Date && structuredClone(new Date()) instanceof Date);
assert.equal(new Date(5).getTime(), 5);
await new Promise((resolve) => setTimeout(resolve, 5));
const pinned = [Date.now(), new Date(), Date(), Math.random(), randomUUID(), crypto.randomUUID()];
console.log(JSON.stringify({ pinned, fresh: [library(), randomBytes(16).toString("hex")] }));
"""


@needs_node
def test_node_gets_its_own_reads_back_and_its_libraries_do_not(sh):
    (sh.folder / "node_modules").mkdir()
    (sh.folder / "node_modules" / "library.js").write_text("module.exports = () => Math.random()")
    (sh.folder / "agent.mjs").write_text(NODE_AGENT)
    live = sh("record", "r", "--pin", "--", "node", "agent.mjs").ok().json()
    again = sh("replay", "r", "--", "node", "agent.mjs").ok().json()
    assert live["pinned"] == again["pinned"]
    assert not set(live["fresh"]) & set(again["fresh"])


def test_libraries_see_a_shifted_clock_and_reads_that_run_out_go_on_from_the_last(sh):
    later = int(THEN.timestamp()) + 86400
    queue = {"source": "clock", "site": "agent.py:<module>", "values": [later * 10**6]}
    old_run(
        sh,
        PINNED,
        {"kind": "reads", "part": 1, "process": 1, "program": "python agent.py", "hint": 0, "queues": [queue]},
    )
    agent = sh.python("import email.utils, time\nprint(time.time(), time.time(), email.utils.formatdate())")
    done = sh("replay", "r", "--", *agent).ok()
    first, second, library = done.out.split(" ", 2)
    assert later == float(first) <= float(second) < later + 3600
    assert "04 Mar 2021" in library
    assert "not in the run, so from the shifted clock or fresh: 1 read at agent.py:<module>" in done.err


def test_reads_made_for_a_newly_recorded_miss_join_the_run(sh, provider):
    source = """
import sys, urllib.request, uuid
for _ in range(int(sys.argv[2])):
    print(urllib.request.urlopen(sys.argv[1], uuid.uuid4().hex.encode()).read())
"""
    agent = (*sh.python(source), provider.http)
    sh("record", "r", "--pin", "--", *agent, 1).ok()
    grown = sh("replay", "r", "--on-miss", "record", "--", *agent, 2).ok()
    assert sh("replay", "r", "--require-all", "--", *agent, 2).ok().out == grown.out


def test_a_busy_site_is_bounded_and_the_users_sitecustomize_still_runs(sh):
    (sh.folder / "own").mkdir()
    (sh.folder / "own" / "sitecustomize.py").write_text("import os\nos.environ['SEEN'] = 'yes'")
    agent = sh.python("import os, time\nfor _ in range(10_500): time.time()\nprint(os.environ.pop('SEEN'))")
    script = 'SEEN=no "$@"'
    done = sh("record", "r", "--pin", "--", "sh", "-c", script, "-", *agent, env={"PYTHONPATH": "own"}).ok()
    assert done.out == "yes\n"
    assert "pinned 10000 reads" in done.err
    assert "are not pinned: agent.py:<module>" in done.err


@pytest.mark.parametrize("level", list(Level))
def test_pinned_values_survive_redaction(level):
    draw = random.Random(1)
    values = {
        "clock": [draw.randrange(10**15, 6 * 10**15) for _ in range(3000)],
        "random": [draw.getrandbits(48) for _ in range(3000)],
        "fraction": [draw.random() for _ in range(3000)],
        "uuid": [str(uuid.UUID(int=draw.getrandbits(128), version=4)) for _ in range(3000)]
        + ["41111111-1111-4111-8111-111111111111", "abcdefab-4111-1111-1111-1111abcdefab"],
    }
    queues = {(source, "auth.py:token"): reads.SiteReads(each, [7] * len(each)) for source, each in values.items()}
    process = reads.ProcessReads(1, "python agent.py", 7, queues)
    assert reads.from_notes([Note(Redactor(Policy(level)).fields(process.to_fields(1)))]) == ([process], 1)


def test_a_pinned_uuid_that_proves_to_be_a_credential_is_taken_out(sh, provider):
    source = """
import sys, urllib.request as web, uuid
print(token := uuid.uuid4())
web.urlopen(web.Request(sys.argv[1], headers={"Authorization": f"Bearer {token}"})).read()
"""
    agent = (*sh.python(source), provider.http)
    token = sh("record", "r", "--pin", "--", *agent).ok().out.strip()
    assert token.encode() not in sh.stored_bytes()
    assert "1 read at agent.py" in sh("replay", "r", "--", *agent).ok().err


def test_a_malformed_line_is_reported(sh):
    old_run(sh, PINNED, {"kind": "reads", "part": 1, "process": "one"})
    done = sh("replay", "r", "--", "true")
    assert done.status == 2
    assert "malformed" in done.err


WAITING_PYTHON = """
import asyncio, datetime, threading, time
time.sleep(0.01), threading.Event().wait(0.01), asyncio.run(asyncio.sleep(0.01))
print(datetime.datetime.now(datetime.timezone.utc).date())
"""


@needs_node
def test_the_recorded_clock_is_shifted_once_and_timeouts_end(sh):
    old_run(sh)
    node = "setTimeout(() => console.log(new Date().toISOString().slice(0, 10)), 10)"
    script = f'"$@" && node -e "{node}" && ln -s "$(command -v node)" other && ./other -e "{node}"'
    done = sh("replay", "r", "--clock", "recorded", "--", "sh", "-c", script, "-", *sh.python(WAITING_PYTHON)).ok()
    assert done.out.split() == ["2021-03-04"] * 3


@pytest.mark.skipif(not faketime_variables({}, ClockShift()), reason="needs libfaketime")
def test_the_recorded_clock_reaches_other_programs_and_they_trust_the_tap(sh):
    old_run(sh)
    script = "sleep 0.01; date -u +%F; curl -s https://provider.test/"
    day, answer = sh("replay", "r", "--clock", "recorded", "--", "sh", "-c", script).out.split("\n", 1)
    assert (day, json.loads(answer)["error"]["type"]) == ("2021-03-04", "replay_miss")


def test_variables_are_kept_without_credentials_and_restored(sh):
    kept = {"REGION": "north", "MY_API_KEY": "hunter2", "DB_PASS": "hunter3", "DB": "pg://me:hunter4@db/x"}
    flags = [word for name in kept for word in ("--env", name)]
    sh("record", "r", "--redact", "off", *flags, "--", "true", env=kept).ok()
    assert b"hunter" not in sh.stored_bytes()
    today = {"REGION": "south", "MY_API_KEY": "real", "DB": "mine"}
    done = sh("replay", "r", "--", "printenv", *kept, env=today).ok()
    assert done.out.split() == ["north", "real", "[redacted:credential]", "mine"]


@pytest.mark.parametrize(
    "name",
    ["PATH", "LD_PRELOAD", "PYTHONPATH", "NODE_OPTIONS", "https_proxy", "WIRETAPE_URL", "BASH_ENV", "GOFLAGS", "A=B"],
)
def test_a_run_cannot_choose_code_or_routes(name):
    assert variables.restore([Note({"variables": {name: "x", "OK": "x"}})], {}, goes_live=False) == {"OK": "x"}
    with pytest.raises(UsageError):
        variables.keep([name], {name: "x"})


def test_a_run_cannot_direct_live_traffic():
    kept = {"OPENAI_BASE_URL": "https://provider.test", "MAX_TOKENS": "5", "FEATURE_FLAGS": "a"}
    assert variables.restore([Note(variables.keep(kept, kept))], {}, goes_live=False) == kept
    assert variables.restore([Note({"variables": kept})], {}, goes_live=True) == {
        "MAX_TOKENS": "5",
        "FEATURE_FLAGS": "a",
    }
