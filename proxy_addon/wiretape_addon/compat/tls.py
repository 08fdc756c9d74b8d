"""Patches to when mitmproxy sends its TLS session tickets, and to how much it encrypts at once."""

from weakref import WeakSet

from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.tls import ClientTLSLayer, TLSLayer

from wiretape_addon.compat.patching import OriginalMethod, patch

_SLICE = 64 * 1024

_has_answered: WeakSet[ClientTLSLayer] = WeakSet()


@patch(TLSLayer, "send_data")
def _send_in_slices(original: OriginalMethod, layer: TLSLayer, data: bytes) -> CommandGenerator[None]:
    """OpenSSL's buffer stays as large as the longest write, until the garbage collector finds the closed connection."""
    for start in range(0, len(data) or 1, _SLICE):
        yield from original(layer, data[start : start + _SLICE])


@patch(ClientTLSLayer, "tls_interact")
def _hold_tickets(original: OriginalMethod, layer: ClientTLSLayer) -> CommandGenerator[None]:
    """A client that reads on one thread and writes on another, as `websockets.sync` does, can lose its
    request when tickets arrive just as it writes. They go out with the first bytes of the answer instead.
    """
    if layer.conn.tls_version != "TLSv1.3" or layer in _has_answered:
        yield from original(layer)


@patch(ClientTLSLayer, "send_data")
def _release_tickets(original: OriginalMethod, layer: ClientTLSLayer, data: bytes) -> CommandGenerator[None]:
    _has_answered.add(layer)
    return original(layer, data)
