"""A finished request is freed at once, with no help from the garbage collector."""

import asyncio
import gc
import ssl
import weakref

import httpx
import pytest

from support.in_process import serving
from support.runs import write_run
from wiretape_addon.flow_handler import FlowHandler

TURNS = 8


@pytest.fixture
def flows(monkeypatch):
    """Weak references to each flow and to its request, which holds the body."""
    seen, head_arrived = [], FlowHandler.head_arrived

    def noting(handler, flow):
        seen.extend([weakref.ref(flow), weakref.ref(flow.request)])
        head_arrived(handler, flow)

    monkeypatch.setattr(FlowHandler, "head_arrived", noting)
    gc.disable()
    yield seen
    gc.enable()


def alive(flows):
    """The turns whose flow or body is still there. A closed HTTP/1 connection keeps its last request's head."""
    pairs = zip(flows[::2], flows[1::2], strict=True)
    return [turn for turn, (flow, request) in enumerate(pairs) if flow() or (request() and request().raw_content)]


@pytest.mark.parametrize("connection", ["kept alive", "new for each", "http2"])
@pytest.mark.parametrize("ending", ["whole", "reset", "client leaves", "hit"])
@pytest.mark.asyncio
async def test_no_finished_request_is_kept(store, tmp_path, monkeypatch, provider, flows, connection, ending):
    def answer(call):
        call.stream([b"data: a\n\n"], end=ending == "whole")
        if ending != "whole":
            call.reset() if ending == "reset" else call.wait_for_hang_up()

    provider.answer = answer
    write_run(store, "old", [({"n": 1}, b"ok")] * TURNS, url=provider.https + "/")
    order = {"run": "old", "options": {"on-miss": "record"}} if ending == "hit" else {"mode": "record", "run": "r"}
    async with serving(store, tmp_path, monkeypatch) as taps, httpx.AsyncClient() as control:
        tap = (await control.post(taps, json=order)).json()
        trusting = ssl.create_default_context(cafile=tap["ca"])
        limits = httpx.Limits(max_keepalive_connections=0 if connection == "new for each" else 1)
        options = {"proxy": tap["proxy"], "verify": trusting, "http2": connection == "http2", "limits": limits}
        async with httpx.AsyncClient(**options, timeout=60) as client:
            for _ in range(TURNS):
                async with client.stream("POST", provider.https + "/", json={"n": 1}) as response:
                    assert response.status_code == 200
                    if ending == "reset":
                        with pytest.raises(httpx.TransportError):
                            await response.aread()
                    elif ending != "client leaves":
                        await response.aread()
            if ending == "client leaves":
                await client.aclose()
            assert len(flows) == 2 * TURNS
            for _ in range(500):
                if not alive(flows[:-2]):
                    break
                await asyncio.sleep(0.005)
            assert alive(flows[:-2]) == []
