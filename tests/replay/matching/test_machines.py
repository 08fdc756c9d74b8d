"""`--tolerate noise` and the two machines' own facts: which pairs of texts they explain, and which they must not."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wiretape_replay.matching.tolerance.alignment import align
from wiretape_replay.matching.tolerance.machines import Machine, Machines
from wiretape_replay.matching.tolerance.pairs import Pairs
from wiretape_replay.matching.tolerance.spellings import paths
from wiretape_store.format.facts import Fact, day_facts, folder_facts
from wiretape_store.format.folders import Folder


def machine(when="2026-12-25T12:00", working=None, home=None, temporary=None, repository=None, minutes=1, **named):
    places = {"working": working, "home": home, "temporary": temporary}
    folders = tuple(Folder(*Fact.of(role, path)) for role, path in places.items() if path)
    facts = folder_facts(working, [home] if home else [], repository) if working else []
    facts += [Fact.of(role.replace("_", " "), value) for role, value in named.items()]
    return Machine(folders, datetime.fromisoformat(when).replace(tzinfo=UTC), timedelta(minutes=minutes), tuple(facts))


def aligned(ours, theirs, recorded, received):
    """The kinds of drift, or None if something is not explained; and the pairs that are echoed."""
    pairs = Pairs()
    found = align(recorded, received, pairs, Machines(ours, theirs), is_result=False)
    return None if found.mismatch else {str(drift.kind) for drift in found.drift}, pairs.own


def kinds(ours, theirs, recorded, received):
    """The same alone as in the middle of a text, and in either direction."""
    found = aligned(ours, theirs, recorded, received)[0]
    assert aligned(ours, theirs, f"Noté: ({recorded}) here\n", f"Noté: ({received}) here\n")[0] == found
    assert aligned(theirs, ours, received, recorded)[0] == found
    return found


def rows(table):
    return [tuple(part.strip() for part in line.split(" | ")) for line in table.strip().splitlines()]


def digest(path):
    return hashlib.sha256(path.encode()).hexdigest()


ADA = machine(
    "2026-12-25T12:00",
    "/home/ada/code/shop/api",
    "/home/ada",
    "/tmp",
    "/home/ada/code/shop",
    user="ada",
    group="staff",
    host="pine.example.test",
    short_host="pine",
    release="6.1.0-18-amd64",
    version="#1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01)",
    platform="glibc2.36",
    zone="Europe/Berlin",
    abbreviation="CET",
    offset="+0100",
)
GRACE = machine(
    "2026-12-26T09:00",
    "/Users/grace/My Störe/Back_End",
    "/Users/grace",
    "/var/folders/x1/T",
    "/Users/grace/My Störe",
    user="grace",
    group="wheel",
    host="oak.local",
    short_host="oak",
    release="6.8.0-1021-azure",
    version="#25-Ubuntu SMP Wed Jan 15 20:45:09 UTC 2025",
    platform="glibc2.39",
    zone="Etc/UTC",
    abbreviation="UTC",
    offset="+0000",
)

DAYS = r"""
    2026-12-25 | 2026-12-26
    2026/12/25 | 2026/12/26
    20261225 | 20261226
    25122026 | 26122026
    report_20261225093000.csv | report_20261226093000.csv
    notes-2026-12-25.md | notes-2026-12-26.md
    2026-12-25T00:00:00 | 2026-12-26T00:00:00
    12/25/2026 | 12/26/2026
    12/25/26 | 12/26/26
    25/12/2026 | 26/12/2026
    25.12.2026 | 26.12.2026
    25-Dec-26 | 26-Dec-26
    25DEC2026 | 26DEC2026
    2026-Dec-25 | 2026-Dec-26
    December 25 | December 26
    Dec. 25, 2026 | Dec. 26, 2026
    December 25th, 2026 | December 26th, 2026
    the 25th of December | the 26th of December
    Friday the 25th | Saturday the 26th
    Friday, December 25, 2026 | Saturday, December 26, 2026
    Fri, 25 Dec 2026 | Sat, 26 Dec 2026
    Fri 12/25 | Sat 12/26
    2026-12-25 (Friday) | 2026-12-26 (Saturday)
    2026-12-25, Fri | 2026-12-26, Sat
    2026-12-25. Do it | 2026-12-26. Do it
    It is Friday. | It is Saturday.
    FRIDAY | SATURDAY
    Fri Dec 25 10:00:00 UTC 2026 | Sat Dec 26 10:00:00 UTC 2026
    4096 Dec 25 10:00 a.py | 4096 Dec 26 10:00 a.py
    12 Dec 25 10:00 a.py | 12 Dec 26 10:00 a.py
    Freitag, 25. Dezember 2026 | Samstag, 26. Dezember 2026
    Fr., 25. Dez. 2026 | Sa., 26. Dez. 2026
    vendredi 25 décembre 2026 | samedi 26 décembre 2026
    viernes, 25 de diciembre de 2026 | sábado, 26 de diciembre de 2026
    sexta-feira, 25 de dezembro de 2026 | sábado, 26 de dezembro de 2026
    пятница, 25 декабря 2026 | суббота, 26 декабря 2026
    今日は2026年12月25日金曜日です | 今日は2026年12月26日土曜日です
    2026년 12월 25일 금요일 | 2026년 12월 26일 토요일
    ?day=12%2F25%2F2026&x=1 | ?day=12%2F26%2F2026&x=1
    ?q=news+December+25%2C+2026 | ?q=news+December+26%2C+2026
    "today:\n2026-12-25" | "today:\n2026-12-26"
    /v1/rates/2026-12-25/eur | /v1/rates/2026-12-26/eur
"""
OTHER_DAYS = """
    2026-12-25 | 2026-12-27
    2026-12-24 | 2026-12-26
    2026-11-25 | 2026-11-26
    2025-12-25 | 2025-12-26
    2026-12-25 | 2026/12/26
    2026-12-25 | December 26
    12/25/2026 | 26/12/2026
    December 25 | Dec 26
    December 25, 1999 | December 26, 1999
    25 December 2025 | 26 December 2025
    1999 Dec 25 | 1999 Dec 26
    25-Dec-19 | 26-Dec-19
    Fri Dec 25 10:00:00 UTC 2020 | Sat Dec 26 10:00:00 UTC 2020
    Monday, December 25 | Monday, December 26
    Friday, March 5 | Saturday, March 5
    2026-03-06 (Friday) | 2026-03-06 (Saturday)
    Friday | Sunday
    Friday | Samstag
    next Friday | next Saturday
    Fridays | Saturdays
    25 passed | 26 passed
    12/25 passed | 12/26 passed
    $12.25 | $12.26
    120261225 | 120261226
    202612250 | 202612260
    a20261225f | a20261226f
    10.26.12.25 | 10.26.12.26
    2026-12-25 10:00 | 2026-12-26 11:00
    Fri Dec 25 10:00:00 UTC 2026 | Sat Dec 26 10:00:01 UTC 2026
"""


@pytest.mark.parametrize(("recorded", "received"), rows(DAYS))
def test_the_day_of_recording_stands_for_today(recorded, received):
    assert kinds(ADA, GRACE, recorded, received) == {"day"}
    assert aligned(ADA, GRACE, recorded, received)[1] == {}


@pytest.mark.parametrize(("recorded", "received"), rows(OTHER_DAYS))
def test_any_other_date_counts(recorded, received):
    assert kinds(ADA, GRACE, recorded, received) is None


NEW_YEAR = """
    2026-12-31 | 2027-01-02 | day
    12/31/2026 | 1/2/2027 | day
    December 31st | January 2nd | day
    December 2026 | January 2027 | day
    2026-12 | 2027-01 | day
    12/2026 | 01/2027 | day
    The year is 2026. | The year is 2027. | day
    Thu Dec 31 10:00:00 UTC 2026 | Sat Jan  2 10:00:00 UTC 2027 | day
    Thu Dec 31 10:00:00 2026 +0000 | Sat Jan 2 10:00:00 2027 +0000 | day
    2026-03-01 | 2027-03-01 | no
    March 2026 | March 2027 | no
    1 March 2026 | 1 March 2027 | no
    December 5, 2026 | January 5, 2027 | no
    Mar 1 10:00:00 UTC 2026 | Mar 1 10:00:00 UTC 2027 | no
    $2026 | $2027 | no
    0.2026 | 0.2027 | no
    2026.50 | 2027.50 | no
    2026 | 2028 | no
"""


@pytest.mark.parametrize(("recorded", "received", "kind"), rows(NEW_YEAR))
def test_the_month_and_the_year_are_facts_where_they_belong_to_no_other_date(recorded, received, kind):
    found = kinds(machine("2026-12-31T12:00"), machine("2027-01-02T12:00"), recorded, received)
    assert found == (None if kind == "no" else {kind})


@pytest.mark.parametrize(
    ("then", "now", "recorded", "received"),
    [
        ("2026-12-02", "2026-12-26", "December 2", "December 26"),
        ("2026-12-09", "2026-12-10", "Dec  9 10:00", "Dec 10 10:00"),
        ("2026-12-01", "2026-12-02", "1er décembre", "2 décembre"),
        ("2026-05-31", "2026-06-01", "May 31", "Jun 1"),
        ("2026-05-31", "2026-06-01", "May 31", "June 1"),
        ("2026-03-03", "2026-03-04", "mar, 3 mar 2026", "mié, 4 mar 2026"),
        ("2026-09-30", "2026-10-01", "30 Sept 2026", "1 Oct 2026"),
    ],
)
def test_two_days_need_not_be_of_one_length(then, now, recorded, received):
    assert kinds(machine(then), machine(now), recorded, received) == {"day"}


def test_a_run_has_the_days_that_it_spans_by_utc_and_by_its_own_clock():
    late, next_week = machine("2026-12-25T23:50", minutes=20), machine("2027-01-02T12:00")
    assert [kinds(late, next_week, f"2026-12-{day}", "2027-01-02") for day in (24, 25, 26, 27)] == [
        None,
        {"day"},
        {"day"},
        None,
    ]
    tokyo = machine("2026-12-25T20:00", offset="+0900")
    assert kinds(tokyo, next_week, "2026-12-26", "2027-01-02") == {"day"}
    assert kinds(tokyo, next_week, "2026-12-25", "2027-01-02") == {"day"}
    # On the same day, one clock's date does not stand for the other's.
    assert kinds(tokyo, tokyo, "2026-12-25", "2026-12-26") is None


def test_a_run_that_was_made_from_another_has_that_ones_days_too():
    derived = replace(machine("2027-06-01"), facts=day_facts(ADA.started, ADA.ended, ADA.facts))
    assert kinds(derived, machine("2027-06-02"), "Friday, December 25", "Wednesday, June 2") == {"day"}
    assert kinds(derived, machine("2027-06-02"), "2026-12-26", "2027-06-02") is None


def test_a_tap_that_has_stood_for_days_knows_today():
    now = datetime.now(UTC)
    standing, recorded = Machine(started=now - timedelta(days=9)), machine("2020-02-02")
    assert kinds(recorded, standing, "2020-02-02", f"{now:%F}") == {"day"}
    assert kinds(recorded, standing, "2020-02-02", f"{standing.started:%F}") is None


FACTS = rf"""
    /home/ada/code/shop/api/a.py | /Users/grace/My Störe/Back_End/a.py | folder
    /home/ada/code/shop/README | /Users/grace/My Störe/README | folder
    /home/ada/.config | /Users/grace/.config | folder
    /tmp/out | /var/folders/x1/T/out | folder
    ~/code/shop/api | ~/My Störe/Back_End | folder
    PATH=/bin:/home/ada/bin | PATH=/bin:/Users/grace/bin | folder
    cc -I/home/ada/include | cc -I/Users/grace/include | folder
    file:///home/ada/code/shop/api/a | file:///Users/grace/My%20St%C3%B6re/Back_End/a | folder
    sqlite:////home/ada/db | sqlite:////Users/grace/db | folder
    ?d=%2Fhome%2Fada%2Fcode%2Fshop%2Fapi | ?d=%2FUsers%2Fgrace%2FMy+St%C3%B6re%2FBack_End | folder
    "\/home\/ada\/code\/shop\/api" | "\/Users\/grace\/My St\u00f6re\/Back_End" | folder
    "in\n/home/ada/code/shop/api\n" | "in\n/Users/grace/My Störe/Back_End\n" | folder
    cd /home/ada/code/shop | cd /Users/grace/My\ Störe | folder
    projects/-home-ada-code-shop-api/memory | projects/-Users-grace-My-St-re-Back-End/memory | folder
    projects/-home-ada-code-shop/memory | projects/-Users-grace-My-St-re/memory | folder
    cache/home_ada_code_shop_api | cache/Users_grace_My_St_re_Back_End | folder
    .gemini/tmp/api/chats | .gemini/tmp/back-end/chats | folder
    tmp/{digest("/home/ada/code/shop/api")} | tmp/{digest("/Users/grace/My Störe/Back_End")} | folder
    Project api | Project Back_End | folder
    Project shop | Project My Störe | folder
    ada | grace | user
    pytest-of-ada/pytest-1 | pytest-of-grace/pytest-1 | user
    1 ada staff 20 | 1 grace wheel 20 | user
    ada@pine | grace@oak | user, host
    http://pine.example.test:80 | http://oak.local:80 | host
    OS Version: Linux 6.1.0-18-amd64 | OS Version: Linux 6.8.0-1021-azure | system release
    Linux-6.1.0-18-amd64-x86_64-with-glibc2.36 | Linux-6.8.0-1021-azure-x86_64-with-glibc2.39 | system release
    #1 SMP PREEMPT_DYNAMIC Debian 6.1.76-1 (2024-02-01) | #25-Ubuntu SMP Wed Jan 15 20:45:09 UTC 2025 | system release
    <timezone>Europe/Berlin</timezone> | <timezone>Etc/UTC</timezone> | time zone
    ?tz=Europe%2FBerlin | ?tz=Etc%2FUTC | time zone
    10:00 CET | 10:00 UTC | time zone
    10:00 +0100 | 10:00 +0000 | time zone
    10:00:00+01:00 | 10:00:00+00:00 | time zone
    10:00:00.120+01:00 | 10:00:00.120Z | time zone
    10:00:00+01 | 10:00:00+00 | time zone
    GMT+1 | GMT | time zone
    UTC+01:00 | UTC+00:00 | time zone
    GMT+0100 (Central European Standard Time) | GMT+0000 (Coordinated Universal Time) | time zone
    Fri Dec 25 10:00:00 CET 2026 | Sat Dec 26 10:00:00 UTC 2026 | day, time zone
"""
NO_FACTS = rf"""
    /home/ada/code/shop/api/a.py | /Users/grace/My Störe/Back_End/b.py
    /home/ada/code/shop/api | /Users/grace
    /home/ada/code/shop/api | /Users/grace/My Störe/Back_End2
    /home/ada | /var/folders/x1/T
    /home/adam | /Users/gracem
    /home/ada-old | /Users/grace-old
    /mnt/home/ada | /mnt/Users/grace
    /home/ada | /home/eve
    projects/-home-ada-code-shop-api | projects/-Users-grace-My-St-re
    tmp/{digest("/home/ada/code/shop/api")} | tmp/{digest("/Users/grace")}
    rapid | rBack_Endd
    canada | cangrace
    ada | oak
    ada | eve
    grace | ada
    Linux 6.1.0-18-amd64 | Darwin 6.8.0-1021-azure
    Linux 6.1.0-18-amd64 | Linux 6.8.0-1022-azure
    glibc2.36.1 | glibc2.39.1
    Europe/Berlin | Europe/Paris
    Europe/Berlin | +0000
    10:00 +0100 | 10:00 +0200
    10:00 +0100 | 10:00 +00:00
    10:00 +0100 | 11:00 +0000
    555+0100 | 555+0000
    x = +01 | x = +00
    GMT+1 | GMT+2
    GMT+10 | GMT+00
"""


@pytest.mark.parametrize(("recorded", "received", "expected"), rows(FACTS))
def test_a_fact_stands_for_the_other_machines(recorded, received, expected):
    assert kinds(ADA, GRACE, recorded, received) == set(expected.split(", "))


@pytest.mark.parametrize(("recorded", "received"), rows(NO_FACTS))
def test_what_only_resembles_a_fact_counts(recorded, received):
    assert kinds(ADA, GRACE, recorded, received) is None


@pytest.mark.parametrize(
    ("ours", "theirs", "recorded", "received", "echoed"),
    [
        ("/work/a", "/work/ab", "/work/a/x", "/work/ab/x", {"/work/a": "/work/ab"}),
        ("/work/ab", "/work/a", "in /work/ab", "in /work/a", {"/work/ab": "/work/a"}),
        ("/w/1/shop", "/w/2/shop", "/w/1/shop/x", "/w/2/shop/x", {"/w/1/shop": "/w/2/shop"}),
        ("/w/1/shop", "/w/2/shop", "/w/1/lib", "/w/2/lib", {"/w/1": "/w/2"}),
        ("/usr/shop", "/w/2/shop", "/usr/lib", "/w/2/lib", {}),
        ("/work/a", "/work/b", "file:///work/a", "file:///work/b", {"/work/a": "/work/b"}),
        ("/work/a", "/work/b c", "file:///work/a", "file:///work/b%20c", {}),
        ("/work/a", "/work/b", "%2Fwork%2Fa", "%2Fwork%2Fb", {"%2Fwork%2Fa": "%2Fwork%2Fb"}),
        ("/work/a", "/work/b", "p/-work-a/m", "p/-work-b/m", {"-work-a": "-work-b"}),
        ("/work/a", "/work/b", "tmp/a/chats", "tmp/b/chats", {}),
        ("/app", "/srv/shop", "p/-app/m", "p/-srv-shop/m", {}),
        ("/w/shop", "/w/app", "the shop project", "the app project", {}),
        (r"C:\w\shop", r"D:\x\app", r"C:\w\shop\a", r"D:\x\app\a", {r"C:\w\shop": r"D:\x\app"}),
        (r"C:\w\shop", r"C:\x\app", r"C:\\w\\shop\\a", r"C:\\x\\app\\a", {r"C:\\w\\shop": r"C:\\x\\app"}),
        (r"C:\w\shop", r"C:\x\app", "file:///c:/w/shop", "file:///c:/x/app", {"c:/w/shop": "c:/x/app"}),
        (r"C:\w\shop", r"C:\x\app", "p/C--w-shop", "p/C--x-app", {"C--w-shop": "C--x-app"}),
        (r"C:\w\shop", "/x/app", r"in C:\w\shop.", "in /x/app.", {r"C:\w\shop": "/x/app"}),
    ],
)
def test_the_longest_folder_is_echoed_if_it_is_distinctive(ours, theirs, recorded, received, echoed):
    assert aligned(machine(working=ours), machine(working=theirs), recorded, received) == ({"folder"}, echoed)


@pytest.mark.parametrize(
    ("ours", "theirs", "recorded", "received"),
    [
        ("/w/1", "/w/2", "1 passed", "2 passed"),
        ("/w/1", "/w/2", "3/1 passed", "3/2 passed"),
        ("/w/a", "/w/b", "plan a", "plan b"),
        ("/w/v1", "/w/v2", "use v1", "use v2"),
        ("/w/shop", "/w/my-app", "in my-shop", "in my-app"),
        ("/w/Shop", "/w/Shop", "the Shop", "the shop"),
    ],
)
def test_a_folders_name_does_not_explain_a_count_or_a_letter(ours, theirs, recorded, received):
    assert kinds(machine(working=ours), machine(working=theirs), recorded, received) is None


def test_a_folder_is_found_whole_after_the_one_that_holds_it_was_paired():
    recorded = "/home/ada, /home/ada/code/shop/api, -home-ada-code-shop/, -home-ada-code-shop-api/"
    received = "/Users/grace, /Users/grace/My Störe/Back_End, -Users-grace-My-St-re/, -Users-grace-My-St-re-Back-End/"
    echoed = dict(
        zip(recorded.replace("/,", ",")[:-1].split(", "), received.replace("/,", ",")[:-1].split(", "), strict=True)
    )
    assert aligned(ADA, GRACE, recorded, received) == ({"folder"}, echoed)


@pytest.mark.parametrize("is_result", [False, True])
@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("in {0}/src/a.py and {0}/copy.py", "/"),
        ("{0}/copy/two/a.py", "/"),
        (r"in {0}\/copy.py", r"\/"),
        ("?d={0}%2Fcopy.py", "%2F"),
        ("projects/{0}/copy", "-"),
    ],
)
def test_one_machines_folder_may_be_inside_the_others(text, separator, is_result):
    folders = "/srv/shop", "/srv/shop/copy/two"
    machines = [machine("2026-12-25T12:00", folder, "/home/ada", "/tmp") for folder in folders]
    texts = [text.format(folder.replace("/", separator)) for folder in folders]
    for order in (1, -1):
        assert align(*texts[::order], Pairs(), Machines(*machines[::order]), is_result=is_result).mismatch is None
    assert align(texts[0], texts[1].replace("two", "ten"), Pairs(), Machines(*machines), is_result=is_result).mismatch


@pytest.mark.parametrize("slash", ["\\", "/", " /", "%2F"])
def test_an_old_runs_folder_is_found_after_a_million_slashes_without_trying_each(monkeypatch, slash):
    tried, is_clear_before = [], paths._is_clear_before
    monkeypatch.setattr(paths, "_is_clear_before", lambda *place: tried.append(1) or is_clear_before(*place))
    lead = slash * 1_000_000
    texts = f"{lead} /home/ada/code/shop/api: api", f"{lead} /Users/grace/My Störe/Back_End: Back_End"
    assert aligned(replace(ADA, facts=()), GRACE, *texts)[0] == {"folder"}
    assert len(tried) < 50_000


def test_an_old_run_knows_its_day_its_folders_and_what_follows_from_them():
    old = replace(ADA, facts=())
    for recorded, received in [
        ("2026-12-25", "2026-12-26"),
        ("/home/ada/.config", "/Users/grace/.config"),
        ("p/-home-ada-code-shop-api/m", "p/-Users-grace-My-St-re-Back-End/m"),
        (digest("/home/ada/code/shop/api"), digest("/Users/grace/My Störe/Back_End")),
        ("api, in /home/ada/code/shop/api", "Back_End, in /Users/grace/My Störe/Back_End"),
        ("/home/ada/code/shop/api, /home/ada/code/shop/x", "/Users/grace/My Störe/Back_End, /Users/grace/My Störe/x"),
        ("/home/ada/code/shop/api is ~/code/shop/api", "/Users/grace/My Störe/Back_End is ~/My Störe/Back_End"),
    ]:
        assert kinds(old, GRACE, recorded, received), recorded
    for recorded, received in [("ada", "grace"), ("CET", "UTC"), ("p/-home-ada-code-shop-apx", "p/-Users-grace")]:
        assert kinds(old, GRACE, recorded, received) is None


PIECES = [part for row in rows(DAYS + OTHER_DAYS.lstrip("\n") + FACTS.lstrip("\n")) for part in row[:2]]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text("0125 /\\%-.:\n\ud800İ²٣"), max_size=3).map("".join)


@given(TEXTS, TEXTS, TEXTS)
def test_a_stretch_holds_the_parting_and_moves_on(shared, recorded, received):
    recorded, received = shared + recorded, shared + received
    at = next((n for n, (a, b) in enumerate(zip(recorded, received, strict=False)) if a != b), None)
    at = min(len(recorded), len(received)) if at is None else at
    for found in Machines(replace(ADA, facts=ADA.facts[:: len(shared) % 2 + 1]), GRACE).explain(
        recorded, at, received, at
    ):
        (start, end), (there, until) = found.recorded, found.received
        assert (
            0
            <= min(start, there)
            <= max(start, there)
            <= at
            <= min(end, until)
            <= max(end, until)
            <= max(len(recorded), len(received))
        )
        assert max(end, until) > at
        assert recorded[start:end] != received[there:until]
