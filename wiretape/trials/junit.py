"""The results of `check` as JUnit XML, which CI systems show as tests."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from wiretape.trials.checking import Checked, Status
from wiretape_protocols.printable import printable

_ELEMENTS = {Status.FAILED: "failure", Status.ERROR: "error", Status.SKIPPED: "skipped"}
_COUNTS = {Status.FAILED: "failures", Status.ERROR: "errors", Status.SKIPPED: "skipped"}


def junit_xml(results: Sequence[Checked]) -> bytes:
    totals = {word: str(sum(result.status is status for result in results)) for status, word in _COUNTS.items()}
    totals |= {"tests": str(len(results)), "time": f"{sum(result.seconds for result in results):.3f}"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals, name="wiretape check")
    for result in results:
        case = SubElement(
            suite, "testcase", classname="wiretape", name=_text(result.name), time=f"{result.seconds:.3f}"
        )
        if tag := _ELEMENTS.get(result.status):
            SubElement(case, tag, message=_text(result.reason.partition("\n")[0])).text = _text(result.reason)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _text(text: str) -> str:
    """XML has no way to hold most control characters, or these two."""
    return printable(text, keep="\n\t").replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
