"""Names that are made anew in each run: temporary names, commit hashes and fresh ids.

Two names are fresh if they have one shape, look drawn at random, and differ in most places, which the next number of a
sequence does not. A checksum looks just so, and is told apart by what it is called. A model may hand any of these to a
later tool, so each pair is one to one, and is echoed.
"""

import re
from collections.abc import Iterator
from operator import ne

from wiretape_protocols.patterns import regex
from wiretape_replay.matching.tolerance.drift import DriftKind, Stretch
from wiretape_replay.matching.tolerance.noise.parting import LINE, Parting, is_quantity, vocabulary

_HEX = regex(r"[0-9a-f]+|[0-9A-F]+")
_PIECES = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_VOWEL = regex(r"[aeiouy]")
_UNSPEAKABLE = regex(r"[^aeiouy]{5}|q[^ul]|[jvx][^aeiouypts]|ii|uu|yy|[^aeiouytnz]z")
_LETTERS_AND_DIGITS = regex(r"[A-Za-z0-9]{0,130}")
_NAME = regex(r"[A-Za-z0-9_-]{0,130}")


def _is_unrelated(old: str, new: str) -> bool:
    """Two random names agree in a few places by chance, and more often if their alphabet is small."""
    least = len(old) // 2 if _HEX.fullmatch(old + new) else len(old) - 2
    return len(old) == len(new) and sum(map(ne, old, new)) >= min(5, least)


def _is_worded(name: str) -> bool:
    """Whether it reads as words and a number or two, as `base64Encode` and `report2024` do."""
    pieces = _PIECES.findall(name)
    letters = [piece for piece in pieces if not piece.isdigit()]
    spoken = sum(len(piece) for piece in letters if len(piece) < 20 and _is_spoken(piece))
    if len(name) >= 12 and len(pieces) - len(letters) >= 2:
        return all(map(_is_spoken, letters))
    return len(pieces) <= 2 + len(name) // 4 and spoken * 10 >= sum(map(len, letters)) * 7


def _is_word(name: str) -> bool:
    """Stricter, for where a random name is expected: `report` and `backup_2` are, but few random names."""
    pieces = _PIECES.findall(name.rstrip("0123456789"))
    return all(not piece.isdigit() and _is_spoken(piece) for piece in pieces)


def _is_spoken(piece: str) -> bool:
    letters = piece.lower()
    return len(letters) >= 3 and bool(_VOWEL.search(letters)) and not _UNSPEAKABLE.search(letters)


def _fresh(parting: Parting, kind: DriftKind, start: int, old: str, new: str) -> Stretch | None:
    if parting.pairs.today(old) == new or parting.pairs.are_fresh(old, new):
        return parting.stretch(kind, start, old, new, echoes=True)
    return None


_FILE_NAME = regex(r"[A-Za-z0-9_.-]{0,130}")
_BY_A_LIBRARY = regex(r"(?:tmp\.[A-Za-z0-9]{10}|\.tmp[A-Za-z0-9]{6}|tmp[a-z0-9_]{8}|go-build\d{6,10})")
_IN_TEMPORARY_FOLDER = regex(r"(?i:(?:\b|\.)te?mp|/T|\$TMPDIR)(?:/|\\+)$")
_CALLED_TEMPORARY = regex(r"(?i)(?:^|[._-])te?mp(?:$|[._-])")
_NUMBERED = regex(r"[/\\]pytest-\d+")
_DATED = regex(r"20\d\d[01]\d")
_LONG_NUMBER = regex(r"\d{6,20}")


def temporary_name(parting: Parting) -> Stretch | None:
    """A name as `mktemp` and its like make them, or a random part of a name in the temporary folder."""
    start, old, new = parting.token(_FILE_NAME)
    before = parting.before(start, 64)
    if "pytest-of-" in before and (numbered := parting.both(_NUMBERED, start - 1)):
        # With its slash, or an answer's `pytest-8.3` would be rewritten.
        pair = numbered[0][0], numbered[1][0]
        return parting.stretch(DriftKind.TEMPORARY_NAME, start - 1, *pair, echoes=parting.pairs.allows(*pair))
    made = parting.both(_BY_A_LIBRARY, start)
    if made and (len(made[0][0]) != len(made[1][0]) or _is_unrelated(made[0][0][-8:], made[1][0][-8:])):
        is_path = before.endswith(("/", "\\")) and not old[len(made[0][0]) :][:1].isalnum()
        if is_path or not all(_is_worded(match[0][3:]) for match in made):
            return _fresh(parting, DriftKind.TEMPORARY_NAME, start, made[0][0], made[1][0])
    if not (_IN_TEMPORARY_FOLDER.search(before[-10:]) or _CALLED_TEMPORARY.search(old)):
        return None
    for characters in (_NAME, _LETTERS_AND_DIGITS):
        begins, ours, theirs = parting.token(characters)
        size = begins - start
        if _is_random_part(old[:size] + ours, new[:size] + theirs, parting.i - start):
            return _fresh(parting, DriftKind.TEMPORARY_NAME, start, old[:size] + ours, new[:size] + theirs)
    return None


def _is_random_part(old: str, new: str, shared: int) -> bool:
    """Whether two names that begin with `shared` equal characters go on at random."""
    stem = len(old[:shared].rstrip("0123456789"))
    if _LONG_NUMBER.fullmatch(old, stem) and _LONG_NUMBER.fullmatch(new, stem):
        are_dates = all(_DATED.match(name, stem) for name in (old, new))
        return not are_dates and (len(old) != len(new) or _is_unrelated(old[stem:], new[stem:]))
    if len(old) != len(new):
        return False
    end = len(old)
    while end > shared and old[end - 1] == new[end - 1]:
        end -= 1
    begin = max(0, min(shared, end - 6))
    old, new = old[begin:end], new[begin:end]
    # Libraries put the random part after a prefix. A short name without one is more likely `mysqld` or `x86_64`.
    if end - shared < 4 or (begin == 0 and end < 8) or not _is_unrelated(old, new):
        return False
    if (old + new).isalpha() and (old + new).islower():
        return len(old) >= 7 and not (_is_word(old) or _is_word(new))
    return not (_is_word(old) and _is_word(new))


_CHECKSUMS = vocabulary(
    "sha md checksum sum shasum digest hash etag integrity crc fingerprint signature blob tree index hmac blake xxh "
    "cksum"
)
_OF_A_CHECKSUM = regex(r"^(?:index |MD5|SHA)|(?i:\b(?:sha-?\d+|md5|checksum|digest|hash) (?:of|for) |\betag\W+w?\W*$)")
_CONSTANTS = vocabulary("color colour background fill sku isbn model version serial part product vin seed password")
_COMMITS = vocabulary("commit commits committed revision rev head merge parent cherry revert reverts oid")
_COMMIT = regex(r"[0-9a-f]{7,40}")
_BEFORE_COMMIT = regex(
    r"(?:\[[^\s\]]+(?: \([\w -]+\)| HEAD)? |\b(?:HEAD is now at|HEAD detached at|Updating|WIP on \S+|\(was) "
    r"|^Merge:(?: \w+)* |\b[0-9a-f]{7}\.\.\.?|-\d+-g)\x1f*$"
)
_BEFORE_LOG_ENTRY = regex(r"(?:^|\": \"|>)[\s*|/\\^]*$|^[* ] \S+ +$")
_AFTER_COMMIT = regex(r"\x1f* \x1f*\(?\x1f*(?:HEAD|tag: )|\.\.[0-9a-f]{7}")
_HASH_IN_A_LOG = regex(r"(?m)(?:^|\")[ *|]*(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,12}\b")
_SUM_AND_FILE = regex(r"(?:  | \*)\S|\x1f?\t\S+$")
_DESCRIBED = regex(r"(?<=\d-g)[0-9a-f]{7,40}\b")
_ABBREVIATIONS = (7, 8, 9, 10, 12)


def commit(parting: Parting) -> Stretch | None:
    start, old, new = parting.start, parting.old_word, parting.new_word
    if old.startswith("g") and parting.both(_DESCRIBED, start + 1):
        start, old, new = start + 1, old[1:], new[1:]
    is_hash = len(old) == len(new) and _COMMIT.fullmatch(old) and _COMMIT.fullmatch(new) and not 12 < len(old) < 40
    if is_hash and parting.pairs.allows(old[:7], new[:7]) and _is_commit(parting, start, old, new):
        return _fresh(parting, DriftKind.COMMIT, start, old, new)
    return None


def _is_commit(parting: Parting, start: int, old: str, new: str) -> bool:
    before, after, label = parting.before(start), parting.after(start + len(old)), parting.label(start)
    if before.startswith("index "):  # A diff's hashes are those of the files' contents.
        return False
    if parting.pairs.today(old[:7]) == new[:7] or label[-1:] == ["commit"] or _AFTER_COMMIT.match(after):
        return True
    is_number, is_unrelated = (old + new).isdigit(), _is_unrelated(old, new)
    if _BEFORE_COMMIT.search(before):
        return is_unrelated or not is_number
    if not is_unrelated:
        return False
    is_log_entry = bool(_BEFORE_LOG_ENTRY.search(before))
    if is_number or (old + new).isalpha():
        # One hash in 27 has no letter. Those of the lines round it tell it from an amount.
        return is_log_entry and bool(_HASH_IN_A_LOG.search(parting.old, max(0, start - LINE), start + LINE))
    if _COMMITS.intersection(label[-2:]):
        return True
    if len(old) == 40 and label[-1:] == ["sha"] and not re.search(r"(?i)sha-?1", before[-12:]):
        return True  # As GitHub's API calls a commit.
    is_part_of_a_name = before.endswith(("_", "-", "#")) or after.startswith(("-", "_"))
    if is_part_of_a_name or _is_checksum(parting, start, old, label):
        return False
    return len(old) in (7, 40) or (is_log_entry and len(old) < 12)


def abbreviations(old: str, new: str) -> Iterator[tuple[str, str]]:
    return ((old[:size], new[:size]) for size in _ABBREVIATIONS if size < len(old))


def _is_checksum(parting: Parting, start: int, value: str, label: list[str]) -> bool:
    before = parting.before(start)
    if not _IDS.intersection(label[-1:]) and (_CHECKSUMS.intersection(label[-2:]) or _OF_A_CHECKSUM.search(before)):
        return True
    return len(value) in (8, 32, 40, 64) and not label and bool(_SUM_AND_FILE.match(parting.after(start + len(value))))


_IDS = vocabulary("id ids uuid guid ulid token nonce ref reference confirmation session handle cursor container")
_PASSING = vocabulary("chunk request trace span session correlation job task run shell agent background confirmation")
_UUID = regex(r"(?i)[0-9a-f]{8}-[0-9a-f]{4}-([0-9a-f])[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}(?![0-9a-f])")
_PREFIX = regex(r"(?<![A-Za-z0-9])(?:[A-Za-z]{1,12}[_-]){1,2}$")
_GLUED = regex(r"([A-Z]{1,3}[G-Z])([0-9A-F]{8,32})\b")
_SERIAL = regex(r"([A-F]{1,3})\d+")
_FLOAT = regex(r"\d+[eEfFdDbB]\d{0,2}")
_OF_AN_ERROR = regex(r"\b(?:(?:error|err|exit|return|status|exception) code|err|errno|hresult|ntstatus)$")
_ENCODED = regex(r"[A-Za-z0-9+/]{8}[+/]$|base64,$")


def fresh_id(parting: Parting) -> Stretch | None:
    begins, old_name, new_name = parting.token(_NAME)
    if old_name.count("-") >= 4 and (uuid := _uuid(parting, begins, old_name)):
        old, new = uuid
        # Versions 3 and 5 are hashes of a name.
        is_hash = old[1] == new[1] and old[1] in "35" and old[0][19] in "89abAB" and new[0][19] in "89abAB"
        if is_hash or not _is_unrelated(old[0], new[0]):
            return None
        return _fresh(parting, DriftKind.FRESH_ID, old.start(), old[0], new[0])
    if _are_url_safe_ids(old_name, new_name) and _is_id(parting, begins, old_name, new_name, has_prefix=False):
        return _fresh(parting, DriftKind.FRESH_ID, begins, old_name, new_name)
    start, old_word, new_word = parting.start, parting.old_word, parting.new_word
    if (glued := parting.both(_GLUED, start)) and glued[0][1] == glued[1][1]:
        lead, start, old_word, new_word = glued[0][1], glued[0].start(2), glued[0][2], glued[1][2]
    else:
        prefix = _PREFIX.search(old_name[: start - begins])
        lead = prefix[0] if prefix else ""
    if _is_id(parting, start, old_word, new_word, has_prefix=bool(lead)):
        return _fresh(parting, DriftKind.FRESH_ID, start - len(lead), lead + old_word, lead + new_word)
    return None


def _are_url_safe_ids(old: str, new: str) -> bool:
    """Whether `-` and `_` are letters of the ids' alphabet, and do not set off a word or a number that counts."""
    if len(old) < 16 or old in (old.lower(), old.upper()) or sum(map(ne, old, new)) * 2 <= len(old):
        return False
    ours, theirs = re.split("[_-]", old), re.split("[_-]", new)
    if list(map(len, ours)) != list(map(len, theirs)):
        return True
    changed = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    return len(changed) > 1 and not any("".join(pair).islower() or all(map(_is_word, pair)) for pair in changed)


def _only_looks_hex(old: str, new: str, *, is_marked: bool) -> bool:
    """Words such as `decade`, numbers such as `123456e10`, and serial numbers such as `AB1234`."""
    serials = _SERIAL.fullmatch(old), _SERIAL.fullmatch(new)
    if serials[0] and serials[1]:
        return not is_marked or serials[0][1] == serials[1][1]
    return (old + new).isalpha() or bool(not is_marked and _FLOAT.fullmatch(old) and _FLOAT.fullmatch(new))


def _uuid(parting: Parting, begins: int, name: str) -> tuple[re.Match[str], re.Match[str]] | None:
    found = (parting.both(_UUID, begins + match.start()) for match in _UUID.finditer(name))
    return next(filter(None, found), None)


def _is_id(parting: Parting, start: int, old: str, new: str, *, has_prefix: bool) -> bool:
    if not 6 <= len(old) <= 128 or not _is_unrelated(old, new):
        return False
    before, label = parting.before(start, 16), parting.label(start)
    if before.endswith(("#", "\\", "%")) or old.startswith("0x") or _CONSTANTS.intersection(label[-2:]):
        return False
    if _is_checksum(parting, start, old, label) or _OF_AN_ERROR.search(" ".join(label)):
        return False
    is_named = bool(_IDS.intersection(label[-2:]))
    is_passing = is_named and bool(_PASSING.intersection(label[-3:]))
    if (old + new).isdigit():
        return is_passing and not is_quantity(label) and not re.match(r"[.,]\d", parting.after(start + len(old), 2))
    if _HEX.fullmatch(old + new):
        is_marked = is_named or has_prefix
        if len(old) >= 40:
            return is_marked
        return is_passing or (not _only_looks_hex(old, new, is_marked=is_marked) and (len(old) >= 8 or is_marked))
    if len(old) >= 10 and bool(_HEX.fullmatch(old)) != bool(_HEX.fullmatch(new)):
        return False
    is_encoded = _ENCODED.search(before) or parting.after(start + len(old), 1) in ("+", "=") or len(old) > 64
    if is_encoded and not is_named:
        return False
    if is_passing:
        return not (_is_word(old) and _is_word(new))
    worded = [_is_worded(word) or len(_PIECES.findall(word)) <= 2 for word in (old, new)]
    if len(old) >= 20:
        return not any(worded) or (not all(worded) and (is_named or has_prefix))
    return not all(worded) and (is_named or has_prefix or (len(old) >= 12 and not any(worded)))
