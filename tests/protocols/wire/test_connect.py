import h11
import pytest

from wiretape_protocols.wire import connect


@pytest.mark.parametrize(("host", "target"), [("a.test", b"a.test:443"), ("::1", b"[::1]:443")])
@pytest.mark.parametrize("authorization", ["", "Basic dTpw"])
def test_the_request_is_one_that_a_server_reads(host, target, authorization):
    server = h11.Connection(h11.SERVER)
    server.receive_data(connect.write_request(host, 443, authorization))
    request = server.next_event()
    assert (request.method, request.target, dict(request.headers)[b"host"]) == (b"CONNECT", target, target)
    assert dict(request.headers).get(b"proxy-authorization", b"") == authorization.encode()


def test_only_success_opens_the_tunnel():
    connect.check_answer(b"HTTP/1.0 200 Connection established\r\n\r\n")
    for head in (b"HTTP/1.1 407 Who are you\r\n\r\n", b"\r\n\r\n"):
        with pytest.raises(ConnectionRefusedError, match="the proxy answered"):
            connect.check_answer(head)
