"""Personal data. Version 1 knows the forms; this keeps code from being taken for an address, and makes cards count."""

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules import first
from wiretape_store.redaction.rules.rulebook import Shape, Verdict
from wiretape_store.redaction.rules.second.cards import verdict_on_card

_EMAIL, _CARD, _PHONE, _IP_ADDRESS = (
    next(shape for shape in first.SHAPES if shape.rule == rule)
    for rule in ("email", "credit_card", "phone", "ip_address")
)

# Any two letters may be a country. Of the longer endings, these are in common use and are seldom an attribute's name.
_ENDINGS = frozenset(
    b"com org net edu gov mil int info biz name pro mobi aero coop museum jobs travel asia cat eus gal scot wales "
    b"cymru example test invalid local localhost localdomain internal corp lan home intranet app dev xyz online "
    b"site tech store shop blog cloud email mail club live life world today space website agency company "
    b"digital solutions "
    b"services systems network studio design media news global group team works zone art law legal health finance "
    b"capital ventures partners consulting academy school university college education institute foundation church "
    b"software engineering technology tools inc llc ltd gmbh bank insurance energy eco bio farm cafe coffee restaurant "
    b"photography photo games social chat one top vip fun pub wiki rocks ninja guru expert family land city nyc london "
    b"berlin paris tokyo amsterdam africa swiss google amazon microsoft apple security support care clinic dental "
    b"marketing events house realty careers money fund center community international business industries bot".split()
)
_IS_AN_OBJECT = regex(rb"(?:self|this|cls|np|jnp|torch|tf)\.")
_SPEAKS_OF_MAIL = regex(rb"(?i)(?:mail|contact|author|\b(?:to|from|cc|bcc|at)\b)[^\n@]{0,12}\Z|<\Z")


def _on_email(text: bytes, start: int, end: int) -> Verdict:
    """`weights@inputs.data` is a product of matrices."""
    name, _, domain = text[start:end].partition(b"@")
    ending = domain.rpartition(b".")[2]
    if ending.lower() not in (b"com", b"org", b"net") and (_IS_AN_OBJECT.match(domain) or _IS_AN_OBJECT.match(name)):
        return Verdict.ORDINARY
    is_known = ending.lower() in _ENDINGS or (len(ending) == 2 and (ending.islower() or domain.isupper()))
    is_likely = b"_" not in domain and (b"-" in domain or _SPEAKS_OF_MAIL.search(text[max(0, start - 24) : start]))
    goes_on = text[end : end + 1] == b"_" and text[end + 1 : end + 2].isalpha()
    return _EMAIL.judge(text, start, end) if (is_known or is_likely) and not goes_on else Verdict.ORDINARY


def _on_card(text: bytes, start: int, end: int) -> Verdict:
    return _CARD.judge(text, start, end) and verdict_on_card(text[start:end])


SHAPES: tuple[Shape, ...] = (
    _CARD._replace(judge=_on_card),
    # An escaped line break before a decorator is not the end of a name.
    _EMAIL._replace(judge=_on_email, trigger=r"(?:[^\sn]|(?:^|[^\\])n)@[\w\\\xc3-\xd1]"),
    _PHONE,
    _IP_ADDRESS,
)
