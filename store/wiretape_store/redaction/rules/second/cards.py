"""Card numbers. Which card was used changes what a shop answers, so a card counts in matching."""

from wiretape_protocols.patterns import regex
from wiretape_store.redaction.rules.rulebook import Verdict

# Most numbers that payment services publish for tests repeat a digit or a pair for longer than a real one does.
_PATTERNED = regex(rb"(\d)\1{6}|(\d\d)\2{3}")
# The rest, from the lists of Stripe, Braintree and Adyen. Stripe has over a hundred that begin with 400000.
_PUBLISHED = regex(
    rb"400000|4444333322221111|4012000033330026|4005519200000004|4988438843884305|4166676667666746|4293189100000008"
    rb"|5105105105105100|2223003122003222|2223000048400011|5577000055770004|5585558555855583|378282246310005"
    rb"|371449635398431|378734493671000|6011000990139424|6011000991300009|6555900000604105|3530111333300000"
    rb"|3566002020360505|3056930009020004|30569309025904|38520000023237|36227206271667|4111111145551142"
)


def verdict_on_card(number: bytes) -> Verdict:
    """There are few enough real numbers to try them all against a whole tag."""
    digits = number.translate(None, b" -")
    return Verdict.PRIVATE if _PATTERNED.search(digits) or _PUBLISHED.match(digits) else Verdict.GUESSABLE
