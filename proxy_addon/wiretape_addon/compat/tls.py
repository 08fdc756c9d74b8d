"""A repair to when mitmproxy sends its TLS session tickets."""

from collections.abc import Iterator
from typing import Any

from mitmproxy.proxy.layers import tls

from wiretape_addon.compat.patching import repair


@repair(tls.ClientTLSLayer, "tls_interact")
def _hold_tickets(original: Any, layer: Any) -> Iterator[Any]:
    """A client that reads on one thread and writes on another, as `websockets.sync` does, can lose its
    request when tickets arrive just as it writes. They go out with the first bytes of the answer instead.
    """
    if layer.conn.tls_version != "TLSv1.3" or getattr(layer, "wiretape_has_spoken", False):
        yield from original(layer)


@repair(tls.ClientTLSLayer, "send_data")
def _release_tickets(original: Any, layer: Any, data: bytes) -> Iterator[Any]:
    layer.wiretape_has_spoken = True
    yield from original(layer, data)
