"""The client's side of HTTP CONNECT, by which a proxy is asked for a tunnel. The caller owns the socket."""

from wiretape_protocols.wire.urls import join_authority

END_OF_ANSWER = b"\r\n\r\n"
"""The proxy's answer is read up to here. What follows comes through the tunnel."""


def write_request(host: str, port: int, authorization: str = "") -> bytes:
    """`authorization` is the value of Proxy-Authorization, if the proxy needs one."""
    authority = join_authority(host, port)
    lines = [f"CONNECT {authority} HTTP/1.1", f"Host: {authority}"]
    if authorization:
        lines.append(f"Proxy-Authorization: {authorization}")
    return "\r\n".join(lines).encode() + END_OF_ANSWER


def check_answer(head: bytes) -> None:
    """Raises ConnectionRefusedError unless the proxy has opened the tunnel."""
    status = head[9:12].decode("latin-1")
    if not status.startswith("2"):
        raise ConnectionRefusedError(f"the proxy answered {status}")
