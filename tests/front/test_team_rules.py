"""`redact-rules`, and what `verify --secrets` says."""

import json

import pytest

from support.runs import JSON, as_bytes, write_run
from wiretape.settings.gitleaks import kept_rules
from wiretape_protocols.errors import UsageError
from wiretape_store.redaction import Policy, Redactor, placeholders

SECRET = "q7w2e9r4t1y6u3i8"
RULES = r"""
[extend]
useDefault = true

[[rules]]
id = "acme-ticket"
regex = '''(ACME)/([a-z0-9]{16})'''
secretGroup = 2
entropy = 3
keywords = ["Acme"]
[[rules.allowlists]]
stopwords = ["DEMO"]
[[rules.allowlists]]
regexTarget = "line"
regexes = ["# public"]
[[rules.allowlists]]
condition = "AND"
paths = ["docs/"]
regexes = ["."]

[[rules]]
id = "door"
regex = '''door_code"?\s*[:=]\s*"?(\d+)'''

[[rules]]
id = "needs-its-keyword"
regex = "zebra"
keywords = ["savanna"]

[[rules]]
id = "keystore"
path = '\.p12$'

[[allowlists]]
targetRules = ["door"]
regexes = ["^0+$"]
"""


def policy_of(folder, text):
    (file := folder / "gitleaks.toml").write_text(text)
    return Policy(salt="s", gitleaks=(kept_rules(file),))


@pytest.mark.parametrize(
    ("value", "clean"),
    [
        (f"see ACME/{SECRET}.", "see ACME/<acme_ticket>."),
        ({"door_code": "4711"}, {"door_code": "<door>"}),
        ("door_code = 4711; zebra on the Savanna", "door_code = <door>; <needs_its_keyword> on the Savanna"),
        *((text, text) for text in ("ACME/" + "ab" * 8, f"ACME/demo{SECRET[4:]}", f"ACME/{SECRET} # public")),
        *((text, text) for text in ("door_code = 0000", "zebra")),
    ],
)
def test_a_rule_applies_as_in_gitleaks(tmp_path, value, clean):
    stored = Redactor(policy_of(tmp_path, RULES)).body(as_bytes([value]), JSON)
    assert json.loads(placeholders.ANY.sub(rb"<\1>", stored)) == [clean]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[extend]\npath = 'base.toml'", "with a path or a url is not supported"),
        ("[[rules]]\nid = 'a'\nregex = '(?<=a)b'", "in the rule a, .* is not an RE2 pattern"),
        ("[[rules]]\nid = 'a'\nregex = 'a'\nsecretGroup = 1", "has no group 1"),
        ("[[rules]]\nid = 'a'\nregex = 'a'\nkeywords = 'a'", "rules 1: keywords must be a list"),
        ("[[rules]]\nid = 'a'", "has no regex"),
        ("[[rules]]\nregex = 'a'", "has no id"),
        ("rules = [1]", "must be a table"),
        ("redact = 'strict'", "not a gitleaks configuration"),
        ("[[rules]", "not valid TOML"),
    ],
)
def test_a_faulty_file_is_refused_with_the_reason(tmp_path, text, why):
    with pytest.raises(UsageError, match=why):
        policy_of(tmp_path, text)


def test_a_run_keeps_the_rules_wherever_it_goes_and_replays_without_the_file(sh, provider):
    (file := sh.folder / "gitleaks.toml").write_text(RULES)
    (sh.folder / "wiretape.toml").write_text("redact-rules = 'gitleaks.toml'\n")
    url, request = f"{provider.http}/x", as_bytes({"note": f"ACME/{SECRET}"})
    provider.answer = lambda call: call.reply(request)
    with sh.tap("record", "r") as tap:
        tap.ask(url, request)
    assert "left out 1 rule with a path, since traffic has no file names: keystore" in tap.done.ok().err
    assert "default rules are not loaded" in tap.done.err
    assert SECRET not in sh.store.path("r").read_text()
    assert "your 3 gitleaks rules" in sh("verify", "--secrets").ok().out

    file.unlink()
    with sh.tap("replay", "r") as tap:
        assert tap.ask(url, request.replace(b"q7", b"z7")).status == 400
        assert tap.ask(url, request).body == request

    (sh.folder / "wiretape.toml").write_text("")
    (sh.folder / "r.yaml").write_text(sh("edit", "r", "--dump").ok().out)
    sh("edit", "from-text", "--load", "r.yaml").ok()
    for name in ("r.har", "r.wiretape"):
        sh("export", "r", "-o", name).ok()
        sh("import", name, "--as", f"from-{name[2:]}").ok()
    kept = {sh.store.open(name).header.redaction.gitleaks for name in sh.store.names()}
    assert (len(sh.store.names()), len(kept), len(kept.pop())) == (4, 1, 1)


def test_verify_judges_an_old_run_by_todays_rules_and_says_what_it_looked_for(sh):
    write_run(sh.store, "old", [({"text": f"DB_PASS={SECRET}"}, {})], policy=Policy(salt="s", rules=(1,)))
    done = sh("verify", "--secrets")
    assert (done.status, "old: credential at step 1 request $.text" in done.out) == (1, True)
    assert "at the level standard, for: credentials in headers" in done.out
    sh("redact", "old").ok()
    said = json.loads(sh("verify", "--secrets", "--json", "--redact", "secrets").ok().out)["looked_for"]
    assert (len(said), sh.store.open("old").header.redaction.rules) == (2, (1, 2))
