"""What holds of the aligner for any text."""

from datetime import UTC, datetime
from random import Random

from hypothesis import example, given
from hypothesis import strategies as st

from support.noise import WRAPPINGS, machines, matching_wrappings
from wiretape_replay.matching.tolerance.alignment import align
from wiretape_replay.matching.tolerance.pairs import Pairs

MACHINES = machines(datetime(2026, 12, 25, 12, tzinfo=UTC), datetime(2026, 12, 26, 15, 30, tzinfo=UTC))

FRAGMENTS = (
    "0|7|12|0.31|1,5|1e-05|s|ms|m|:|.|,|-|/|\\|\\n|\"|'|(|)|[|]|=|²|٣|\x1b[32m|\x1f|\r|\t|\n"
    "| | took | in |pid |commit |id: |0x7f3a9c2b1d40|/tmp/|tmpab3k_9xq|a94a8fe|src/a.py|✓ | ago|total 8\n"
    "|2026-12-25T12:00:07Z|0000-00-00 29:59:60|31/31/99 1:02|Feb 30 |12:00|1798200007|datetime(2026, 13, "
    "|-rw-r--r-- 1 ada staff 120 Dec 25 12:01 |  PID TTY\n|/home/ada/shop|/home/grace"
)
texts = st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.text(max_size=3), max_size=6).map("".join)

NOISY_LINES = [
    lambda random: f"{{count}} {{word}} in {random.uniform(0, 9):.2f}s",
    lambda random: f"[main {random.getrandbits(24):06x}a] {{word}} {{count}} carts",
    lambda random: f"2026-12-25 12:00:{random.randrange(1, 59):02},120 INFO {{word}} {{count}} rows",
    lambda random: f"-rw-r--r-- 1 ada staff {{count}} Dec 25 12:0{random.randrange(10)} {{word}}",
    lambda random: f"<{{word}} object at 0x7f3a{random.getrandbits(32):08x}> {{count}}",
    lambda random: f"id=re_{random.getrandbits(48):012x} amount={{count}} status={{word}}",
    lambda random: f"pid {random.randrange(3000, 99999)} {{word}} with code {{count}}",
    lambda random: f"/tmp/tmp.{random.getrandbits(40):010x}/{{word}}: {{count}} bytes",
]
words = st.text("abcdefghijklmnopqrstuvwxyz", min_size=1, max_size=10)
counts = st.integers(0, 10**9)
lines = st.tuples(st.sampled_from(NOISY_LINES), st.fixed_dictionaries({"word": words, "count": counts}))


def aligned(recorded, today, pairs, **options):
    return align(recorded, today, pairs, MACHINES, is_result=True, **options)


def printed(output, seed):
    random = Random(seed)
    return "".join(line(random).format(**facts) + "\n" for line, facts in output)


@example("/tmp/", "", "/tmp/", "", False)
@given(texts, texts, texts, texts, st.booleans())
def test_any_two_texts_align_or_part_at_a_place_in_each(head, ours, theirs, tail, to_the_end):
    recorded, today = head + ours + tail, head + theirs + tail
    i, j = aligned(recorded, today, Pairs(), to_the_end=to_the_end).mismatch or (0, 0)
    assert 0 <= i <= len(recorded) and 0 <= j <= len(today)


@given(texts)
def test_equal_texts_align_with_no_drift(text):
    assert aligned(text, text, Pairs()) == ([], None)


@given(st.lists(lines, min_size=1, max_size=6), st.data())
def test_a_changed_word_or_count_among_noise_never_aligns(output, data):
    recorded = printed(output, seed=1)
    assert matching_wrappings(recorded, printed(output, seed=2), MACHINES) == list(WRAPPINGS)
    at = data.draw(st.integers(0, len(output) - 1))
    line, facts = output[at]
    name, values = data.draw(st.sampled_from([("word", words), ("count", counts)]))
    output[at] = line, facts | {name: data.draw(values.filter(lambda value: value != facts[name]))}
    assert matching_wrappings(recorded, printed(output, seed=2), MACHINES) == []


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=5), st.sampled_from(["id: re_", "commit "]))
def test_ids_align_only_while_they_pair_one_to_one(uses, label):
    ours, theirs = ("3f9a1c07be52", "c41d88e2f0a7", "7be06d5a9134"), ("a2c7f4190d6b", "59e3b7a6c2f8", "e8145fc3d79a")
    pairs, named = Pairs(), set()
    for old, new in uses:
        found = aligned(label + ours[old], label + theirs[new], pairs)
        is_free = all((old == left) == (new == right) for left, right in named)
        assert (found.mismatch is None) == is_free
        if is_free:
            named.add((old, new))
    assert len(set(pairs.own.values())) == len(pairs.own)
