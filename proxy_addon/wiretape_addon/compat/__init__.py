"""Changes to mitmproxy's own classes, for what no hook or option reaches.

Each wraps one method. They lean on internals, which is why mitmproxy is held to one major version and
why each that changes behaviour has a test that fails without it.
"""

from wiretape_addon.compat import connections, http1, http2, tls
from wiretape_addon.compat.connections import FAULT, handlers, was_reset
from wiretape_addon.compat.patching import apply

__all__ = ["FAULT", "apply", "connections", "handlers", "http1", "http2", "tls", "was_reset"]
