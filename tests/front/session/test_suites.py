"""The routes through which a test runner's client leaves modes, names, verdicts and the summary to the server."""

import httpx
import pytest

from support.runs import write_run
from wiretape.session.suites.naming import NAMING_FIELDS, run_name
from wiretape.session.suites.orders import Order


class Runner:
    """The least client that there can be."""

    def __init__(self, control, root, mode, **more):
        self.control, self.notes = control, []
        order = {"mode": mode, "root": str(root), "command": "MODE={mode} run", **more}
        self.suite = f"suites/{self.call('POST', 'suites', order)['id']}"
        self.tap = self.call("POST", f"{self.suite}/taps")

    def call(self, method, route, order=None):
        return self.control.request(method, route, json=order).json()

    def test(self, title, url, *bodies, passed=True, **more):
        route = f"taps/{self.tap['id']}/test"
        self.begun = self.call("PUT", route, {"file": "a.test.ts", "titles": [title], **more})
        for body in bodies:
            self.control.post(f"{self.tap['url']}/{url.replace('://', '/')}", json=body)
        outcome = self.call("DELETE", route, {"passed": passed})
        self.notes.append(outcome["note"])
        return outcome

    def summary(self):
        sections = self.call("POST", f"{self.suite}/summary", {"notes": self.notes})["sections"]
        return "\n".join(line for section in sections for line in section["lines"])


def chat(name, manner="brief"):
    system = f"You work in a shop.\nYou serve {name}, and are {manner}.\nNever guess."
    return {"model": "m", "messages": [{"role": "system", "content": system}, {"role": "user", "content": name}]}


@pytest.fixture
def control(sh):
    with (
        sh.tap("serve") as server,
        httpx.Client(base_url=f"{server.url}/_wiretape/", trust_env=False, timeout=60) as client,
    ):
        yield client


def test_the_modes_of_a_suite(sh, provider, control):
    url, names = provider.http + "/ask", ["Ann", "Bo", "Cy"]
    assert 1 in control.get("version").json()["protocols"]
    runner = Runner(control, sh.folder, "replay")
    assert runner.test("quiet", url)["failure"] == ""
    assert runner.begun["only_replays"]
    assert "Record it: MODE=once run" in runner.test("Ann", url, chat("Ann"))["failure"]
    assert ("there is no run for 1 test" in runner.summary(), provider.connections) == (True, 0)

    runner = Runner(control, sh.folder, "once")
    assert [runner.test(name, url, chat(name))["failure"] for name in names] == ["", "", ""]
    assert not runner.begun["only_replays"]
    runner.test("quiet", url)
    runner.test("fails", url, chat("Di"), passed=False)
    assert sh.store.names() == [f"a.test/{name}" for name in names]

    runner = Runner(control, sh.folder, "replay")
    for name in names:
        assert "MODE=all one" in runner.test(name, url, chat(name, "kind"), command="MODE={mode} one")["failure"]
    assert runner.summary().splitlines()[:3] == [
        "this line of the system prompt changed in 3 tests",
        "    recorded  You serve Ann, and are brief.",
        "    received  You serve Ann, and are kind.",
    ]
    assert ("MODE=accept run" in runner.summary(), "MODE=changed run" in runner.summary()) == (True, True)
    assert "wiretape rm a.test/Ann" in runner.test("Ann", url)["failure"]
    assert runner.test("Ann", url, may_ask_nothing=True)["failure"] == ""

    runner = Runner(control, sh.folder, "new")
    runner.test("Ann", url, chat("Ann", "kind"))
    assert "MODE=all run  # 1 obsolete step" in runner.summary()
    assert not Runner(control, sh.folder, "changed").test("Bo", url, chat("Bo", "kind"))["failure"]
    runner = Runner(control, sh.folder, "changed", reruns=True)
    assert runner.test("Cy", url, chat("Cy", "kind"))["again"]
    outcome = runner.test("Cy", url, chat("Cy", "kind"), afresh=True)
    assert [len(sh.store.open(name).steps) for name in sh.store.names()] == [2, 1, 1]
    [step] = runner.call("POST", "steps", {"recorded": outcome["report"]["recorded"]["run"]})["steps"]
    assert (step["request"]["url"], len(provider.calls)) == (url, 7)


def test_the_summary_points_out_what_redaction_did_and_did_not_do(sh, control):
    url, skipped = "http://api.example.test/ask", {"skipped_filters": ["before_record_request"]}
    write_run(sh.store, "a.test/Ann", [(chat("Ann"), {"to": "ann@shop.io"}, {"url": url})])
    runner = Runner(control, sh.folder, "accept")
    assert (runner.test("Ann", url, chat("Ann"), **skipped)["failure"], runner.summary()) == ("", "")
    runner.test("Ann", url, chat("Ann", "kind"), **skipped)
    assert "1 run got new traffic, which was redacted but did not go through before_record_request" in runner.summary()
    runner.test("Ann", url, chat("Ann", "kind"), passed=False)
    assert "a.test/Ann: step 1, email at response $.to. To keep that value" in runner.summary()


def test_pruning_and_wrong_orders(sh, control):
    names = ["a.test/used", "a.test/used/part", "a.test/old", "gone.test/x", "skipped.test/x", "demo", "test_py/x"]
    for name in names:
        write_run(sh.store, name, [(b"", b"")])
    (sh.folder / "skipped.test.ts").touch()
    runner = Runner(control, sh.folder, "replay")
    survey = {"tests": [{"file": "a.test.ts", "titles": ["used"]}], "within": [""]}
    unused = runner.call("POST", f"{runner.suite}/survey", survey)["unused"]
    assert unused == sorted(names[2:])
    order = {"unused": unused, "files": ["a.test.ts"], "patterns": ["**/*.test.ts"]}
    assert "only a part" in runner.call("POST", f"{runner.suite}/prune", order | {"partial": "-t"})["message"]
    assert runner.call("POST", f"{runner.suite}/prune", order)["lines"][0] == "deleted 2 runs that no test uses"
    assert set(names) - set(sh.store.names()) == {"a.test/old", "gone.test/x"}

    for method, route, order in [
        ("POST", "suites", {"mode": "some"}),
        ("POST", "suites", {"options": {"on_miss": "accept"}}),
        ("POST", f"{runner.suite}/summary", {"notes": [{"miss": 1}]}),
        ("POST", f"{runner.suite}/survey", {"tests": [{"titles": "a"}]}),
        ("PUT", f"taps/{runner.tap['id']}/test", {"file": "a"}),
        ("POST", "steps", {"played": [1]}),
    ]:
        assert control.request(method, route, json=order).status_code == 400, route


@pytest.mark.parametrize(
    ("test", "name"),
    [
        ({"file": "tests/test_a.py", "titles": ["TestB", "test_c[x]"]}, "tests/test_a/TestB/test_c[x]"),
        ({"file": "./a.test.mjs", "titles": ["a b"]}, "a.test/a_b~c8687a08aa5d"),
        ({"folder": "shop/eu", "titles": ["t"]}, "shop/eu/t"),
        ({"name": "refund", "case": "[1]"}, "refund[1]"),
    ],
)
def test_names(test, name):
    assert run_name(Order(test, *NAMING_FIELDS)) == name
