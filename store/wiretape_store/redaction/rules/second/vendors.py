"""Tokens that vendors mark with a prefix or a form of their own, so that they are known wherever they stand."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from wiretape_protocols.patterns import compile_bytes, regex
from wiretape_store.redaction.policy import Level
from wiretape_store.redaction.rules.rulebook import Shape, Verdict
from wiretape_store.redaction.rules.second import values

_WORDS_START = r"(?:^|[^\w+/]|\\[nrt])"

# What follows a prefix, and the prefixes that it follows. No length is held to exactly, since vendors change them.
_PREFIXES = {
    r"[\w-]{20,}": (
        # Models, search and tools for agents. `sk-` is OpenAI's, and that of many who copy it.
        "sk- AIza GOCSPX- AQ\\.Ab 1//0 nvapi- tgp_v1_ jina_ pcsk_ pckey_ lsv2_(?:pt|sk)_ ls__ sk_car_ wandb_v1_ "
        "tvly- csk- dashscope- bce-v3/ALTAK- bb_(?:live|test)_ ragflow- dtn_ zpka_ tr_(?:dev|prod|stg|pat)_ "
        # Code, builds and packages.
        "github_pat_ gl(?:pat|dt|rt|rtr|ptt|cbt|ffct|ft|imt|agent|oas|soat|wt)- GR1348941 dckr_(?:pat|oat)_ pypi-Ag "
        "CCI(?:PAT|PRJ)_ sgp_ sgd_ BBDC- "
        # Clouds, hosts and databases.
        "sb_secret_ sbp_ do[opr]_v1_ HRKU- fo1_ tskey- tk-us- hv[sbr]\\. sha256~ AVNS_ "
        "cf(?:ut|at|k)_ dnkey- glsa_ xau_ nf[pcoub]_ "
        # Business and messages.
        "xox[abeoprs]- xoxe\\.xox[bp]- xapp- xwfp- xkeysib- xsmtpsib- lin_(?:api|oauth)_ fig[dur]_ fio-u- tfp_ CFPAT- "
        "sq0(?:atp|csp)- duffel_(?:test|live)_ pat-(?:na|eu|ap)\\d- PMAK- NR(?:AK|AA|II|IQ|RA)- "
        "access-(?:sandbox|development|production)- pdl_(?:live|sdbx)_apikey_ s-s4t2(?:ud|af)- amzn\\.mws\\. y0_[A_] "
        "secret-(?:test|live)- APP_USR- signkey-(?:prod|test|branch)-"
    ),
    r"[A-Za-z0-9]{20,}[\w-]*": (
        "hf_ hf_oauth_ api_org_ gsk_ r8_ fw_ xai- pplx- llx- e2b_ apify_(?:api|ui|proxy)_ rpa_ vc[kpiar]_ esecret_ "
        "gh[pousr]_ npm_ bk(?:ua|a[ajrt]|ct)_ sq[upa]_ rubygems_ CLOJARS_ pul- pnu_ pnb_ ico- rdme_ sntry[ua]_ "
        "napi_ rnd_ nfp_ ddp_ phx_ phs_ pylf_v\\d_[a-z]{2}_ ntn_ shp(?:at|ss|ca|pa)_ shippo_(?:live|test)_ p8e- "
        "dp\\.(?:pt|ct|sa|scim|audit|st(?:\\.[\\w-]+)?)\\. AGE-SECRET-KEY-1 "
        "mlsn\\. polar_(?:oat|pat|at)_ ory_(?:pat|[ars]t)_"
    ),
    r"\w{10,}(?:-X)?": "[sr]k_(?:live|test|prod)_ sm_[aps]at_ FLWSECK(?:_TEST)?-",
    r"[0-9a-f]{32,}(?:-\d\b)?": "[se]k_ dapi dose",
    r"[\w.~+/=|-]{30,}[\w=]": (
        "ya29\\. whsec_ bedrock-api-key- ops_eyJ sntrys_ glc_ fm[12][ar]?_ ATATT3 ATCTT3 SG\\. dt0[cs]\\d\\d\\. "
        "pscale_(?:tkn|pw|oauth)_ sl\\.(?:u\\.|[AB]) xoxd- t1\\.9eu [st]k\\.eyJ Atz[ar]\\| eyJrIjoi"
    ),
}
# These hold nothing that base64 lacks, so their lengths must tell them from it.
_IN_BASE64S_LETTERS = (
    r"(?:AKIA|ASIA|ABIA|ACCA|A3T[A-Z0-9])[A-Z0-9]{16}",
    r"ABSK[A-Za-z0-9+/]{60,}={0,2}",
    r"AKCp[A-Za-z0-9]{60,80}",
    r"cmVmd[A-Za-z0-9]{59}",
    r"LTAI[A-Za-z0-9]{12,20}",
    r"AKID[A-Za-z0-9]{32}",
    r"EZ[AT]K[A-Za-z0-9]{54}",
    r"AQVN[\w-]{35,38}",
    r"ATBB[A-Za-z0-9]{28,40}",
    r"EAAA[\w-]{60}",
    r"EAA[B-Za-z][A-Za-z0-9]{90,}",
    r"ZXlKaGJHY2lPaU[A-Za-z0-9+/]{40,}={0,2}",  # A JWT, encoded once more.
    r"YC[MNOP][\w-]{37}",
)
# Forms with no prefix, or with too slight a one. Each comes with its trigger, which must not begin with a counted
# repeat: that multiplies the states that RE2 goes through in base64.
_FORMS = {
    r"A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}": r"A3-\w{6}-",  # 1Password
    r"[\w~.]{3}\dQ~[\w~.-]{30,}": r"\dQ~",  # Entra
    r"v1\.0-[0-9a-f]{24}-[0-9a-f]{100,}": r"v1\.0-[0-9a-f]{8}",  # Cloudflare
    r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}": r"\.[GHXYZ][\w-]{5}\.[\w-]*" + values.MIXED,  # Discord
    r"\d{8,12}:AA[\w-]{30,}": r"\d:AA",  # Telegram
    r"[0-9a-f]{32}-us\d\d?\b": r"[0-9a-f]-us\d",  # Mailchimp
    r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}": r"\.atlasv1\.",  # Terraform
    r"pat[A-Za-z0-9]{14}\.[0-9a-f]{64}": r"pat[A-Za-z0-9]+\.[0-9a-f]{4}",  # Airtable
    r"[ps]at\.[\w-]{22}\.\w{24}\.\w{20}": r"[ps]at\.[\w-]*" + values.MIXED,  # Harness
    r"[A-Za-z0-9]{6}_[A-Za-z0-9]{29}_mmk": "_mmk",  # MaxMind
    r"[0-9a-z]{36}NRAL": r"NRAL(?:[^\w+/]|$)",  # New Relic
    r"(?:sc|ext|scauth|authress)_\w{5,30}\.\w{4,6}\.acc[_-][\w-]{10,}\.[\w+/=-]{30,}": r"\.acc[_-]",  # Authress
    r"[A-Za-z0-9]{52}JQQJ9[9D][A-Za-z0-9]{26,30}": "JQQJ9",  # Azure's AI services and DevOps
    r"[\w+/-]{33,76}(?:\+ASt|\+ACD|ACDb|\+ASb|\+AEh|\+ACR|AzCa|AzFu|AzSe)[\w+/-]{5,6}={1,2}": (
        r"(?:ASt|ACDb?|ASb|AEh|ACR|AzCa|AzFu|AzSe)[\w+/-]{5,6}="  # Azure's other services
    ),
    r"t1\.[\w-]+=*\.[\w-]{86}=*": r"t1\.[\w-]*" + values.MIXED,  # Yandex
    r"sl\.[\w-]{130,}": r"\bsl\.[\w-]{4}",  # Dropbox
    r"AstraCS:\w{20,}:[0-9a-f]{64}": "AstraCS:",
    r"access_token\$(?:production|sandbox)\$\w{16}\$[0-9a-f]{32}": r"token\$[ps]",  # Braintree
    r"AAAA[\w-]{7}:APA91b[\w-]{100,}": ":APA91b",  # Firebase
    r"AAAAAAAAAAAAAAAAAAAAA[A-Za-z0-9+/]{20,50}=[A-Za-z0-9]{50}": r"=[A-Za-z0-9]{20}",  # X
}
# An id could have one of these forms, so they count in matching.
_LIKELY = {
    r"(?:fc|key)-[0-9a-f]{32}": r"(?:fc|key)-[0-9a-f]{8}",  # Firecrawl, Mailgun
    r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]{24}": r"re_[A-Za-z0-9]{8}_[A-Za-z0-9]*" + values.MIXED,  # Resend
    r"(?:pa|al)-[\w-]{43}": r"(?:pa|al)-[\w-]*" + values.MIXED,  # Voyage
    r"API-[A-Z0-9]{26,32}": r"API-[A-Z0-9]{9}",  # Octopus
    r"s\.[A-Za-z0-9]{24}": _WORDS_START + r"s\.[A-Za-z0-9]*" + values.MIXED,  # Vault
    r"SK[0-9a-f]{32}": r"SK[0-9a-f]{6}",  # Twilio
    r"4b1d[A-Za-z0-9]{38}": r"4b1d[0-9a-f]*[g-zA-Z]",  # ClickHouse
    r"da2-[a-z0-9]{26}": r"da2-[a-z0-9]{9}",  # AppSync
    r"BSA[\w-]{28}": _WORDS_START + "BSA",  # Brave
    r"\d{15,16}\|[\w-]{27,40}": r"\d\|[\w-]{9}",  # Facebook
    r"[0-9a-f]{32}\.[A-Za-z0-9]{16}": r"[0-9a-f]\.[A-Za-z0-9]*(?:\d[A-Z]|[a-z][A-Z][A-Z])",  # Zhipu
    r"(?:ak|as|wk|ws|m0)-[A-Za-z0-9]{22,}": r"(?:ak|as|wk|ws|m0)-[A-Za-z0-9]*" + values.MIXED,  # Modal, Mem0
    # Any vendor that follows the custom of saying in a token what it is.
    r"(?:[A-Za-z0-9]{2,12}[_-]){0,2}(?:sk|key|api|apikey|pat|secret|token|tkn|live)[_-][A-Za-z0-9]{24,}[\w-]*": (
        r"(?:sk|key|api|pat|secret|token|tkn|live)[_-][A-Za-z0-9]*" + values.MIXED
    ),
}

_BASE64_RUN = regex(rb"[\w+/\r\n-]{48}")
_CAPITALS = bytes(range(ord("A"), ord("Z") + 1))
_LOWER_WORDS = regex(rb"(?:[a-z]{1,14}\d{0,2}|\d{1,8})(?:[-_./]+(?:[a-z]{1,14}\d{0,2}|\d{1,8}))+|[A-Z]+(?:_[A-Z]+)+")
_LONG_RUN = regex(rb"[A-Za-z0-9]{16,}")
_SAYS_WHOSE = regex(rb"sk-(?:proj|ant|or|svcacct|admin|lf)-|[sr]k_(?:live|test)_")
_IS_AN_ID = regex(rb"(?:pk|cs|pub|public|cache|lookup|idempotency)[_-]|(?:[a-z]+[_-])?(?:key|api|live)[_-][0-9a-f]+\Z")


def begins_a_word(text: bytes, start: int) -> bool:
    """Not the tail of `task-…`, nor a chance run inside a signature or an image."""
    before = text[max(0, start - 48) : start]
    in_base64 = _BASE64_RUN.fullmatch(before) and len(before) - len(before.translate(None, _CAPITALS)) >= 6
    return not (before[-1:].isalnum() or (in_base64 and before[-1:] != b"\n"))


def _is_made_up_of_words(token: bytes) -> bool:
    return not values.looks_random(token[3:]) and not any(len(set(run)) < 4 for run in _LONG_RUN.findall(token))


def _after_a_prefix(text: bytes, start: int, end: int) -> Verdict:
    token = text[start:end]
    if not begins_a_word(text, start):
        return Verdict.ORDINARY
    if _SAYS_WHOSE.match(token) and not token.translate(None, b"_-").isalpha():
        return Verdict.CREDENTIAL
    if _LOWER_WORDS.fullmatch(token) and not values.UUID.search(token):
        return Verdict.ORDINARY
    if not _is_made_up_of_words(token):
        return Verdict.CREDENTIAL
    return (
        Verdict.PRIVATE if token.startswith(b"sk-") or not token.translate(None, b"_-.").isalpha() else Verdict.ORDINARY
    )


def _stands_apart(text: bytes, start: int, end: int) -> bool:
    after = text[end : end + 1]
    return begins_a_word(text, start) and not (after.isalnum() or after == b"+" or text[start - 1 : start] == b"+")


def _unlike_base64(text: bytes, start: int, end: int) -> Verdict:
    """Silence in audio, and zeros in any data, give runs of `A`. So does a wrapped line after another."""
    is_wrapped = _BASE64_RUN.fullmatch(text, max(0, start - 48), start) and end - start > 40
    goes_on = text[end : end + 1] in (b"=", b"/") and end - start > 24
    is_one = _stands_apart(text, start, end) and not (is_wrapped or goes_on or b"AAA" in text[start + 4 : end])
    return Verdict.CREDENTIAL if is_one else Verdict.ORDINARY


def _by_its_form(text: bytes, start: int, end: int) -> Verdict:
    is_one = _stands_apart(text, start, end) and values.looks_random(text[max(start, end - 64) : end])
    return Verdict.CREDENTIAL if is_one else Verdict.ORDINARY


def _by_a_likely_form(text: bytes, start: int, end: int) -> Verdict:
    is_in_a_name = text[start - 1 : start] in (b"-", b"_") or text[end : end + 1] in (b"-", b"_")
    is_an_id = _IS_AN_ID.match(text[start:end]) and not text.startswith(b"key-", start)
    is_one = not (is_in_a_name or is_an_id) and _by_its_form(text, start, end)
    return Verdict.PRIVATE if is_one else Verdict.ORDINARY


def _any_of(prefixes: str) -> str:
    """In order, since RE2 shares the beginnings only of neighbours."""
    return f"(?:{'|'.join(sorted(prefixes.split()))})"


def _shapes() -> Iterator[Shape]:
    prefixed = "|".join(_any_of(prefixes) + rest for rest, prefixes in _PREFIXES.items())
    trigger = _any_of(" ".join(_PREFIXES.values())) + rf"(?:[\w.+/-]*(?:{values.MIXED}|\d\d\d)|[A-Za-z]{{20}})"
    yield Shape("api_key", Level.SECRETS, prefixed, _after_a_prefix, trigger)
    starts = "|".join(form.rpartition("[")[0] for form in _IN_BASE64S_LETTERS)  # What comes before the last class.
    yield Shape("api_key", Level.SECRETS, "|".join(_IN_BASE64S_LETTERS), _unlike_base64, f"{_WORDS_START}(?:{starts})")
    for forms, judge in ((_FORMS, _by_its_form), (_LIKELY, _by_a_likely_form)):
        yield from (Shape("api_key", Level.SECRETS, form, judge, trigger) for form, trigger in forms.items())


SHAPES = tuple(_shapes())


def is_vendors_key(value: bytes) -> bool:
    return bool(
        len(value) >= 20 and _prefixed().match(value) and _after_a_prefix(value, 0, len(value)) is Verdict.CREDENTIAL
    )


@cache
def _prefixed() -> Any:
    return compile_bytes(SHAPES[0].pattern)
