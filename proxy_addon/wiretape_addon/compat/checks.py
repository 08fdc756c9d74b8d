"""Refusing a mitmproxy that the patches were not written for."""

from collections.abc import Iterator
from contextlib import contextmanager

from mitmproxy import version

from wiretape_protocols.errors import WiretapeError

TESTED = "12.3"
"""The one minor version that is allowed. pyproject.toml says the same."""


class UnsupportedMitmproxy(WiretapeError):
    """The installed mitmproxy is not the one that wiretape was tested with."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"mitmproxy {version.VERSION} {problem}. Install the tested one: pip install 'mitmproxy=={TESTED}.*'"
        )


def check_version() -> None:
    if version.VERSION.split(".")[:2] != TESTED.split("."):
        raise UnsupportedMitmproxy(f"is installed, and wiretape works only with {TESTED}")


@contextmanager
def importing_internals() -> Iterator[None]:
    """Check the version, and then name any module or class of mitmproxy's that is not there."""
    check_version()
    try:
        yield
    except (ImportError, AttributeError) as error:
        raise UnsupportedMitmproxy(f"lacks something that wiretape needs ({error})") from error
