"""Taking secrets and personal data out of traffic before it is written, matched or shown."""

from wiretape_store.redaction.policy import Level, Policy
from wiretape_store.redaction.redactor import Redactor

__all__ = ["Level", "Policy", "Redactor"]
