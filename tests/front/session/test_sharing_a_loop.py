"""While one tap of `wiretape serve` opens or closes a run, the others answer."""

import asyncio
import threading

import httpx
import pytest

from support.in_process import serving
from support.runs import write_run
from wiretape.session.jobs import replaying
from wiretape_store.store import Store
from wiretape_store.writing.recorder import Recorder


class Hold:
    """Stops whatever calls a function, until it is released."""

    def __init__(self, monkeypatch, owner, name):
        self.reached, self.released, original = threading.Event(), threading.Event(), getattr(owner, name)

        def held(*arguments, **options):
            assert threading.current_thread() is not threading.main_thread(), "this would stop every tap"
            self.reached.set()
            assert self.released.wait(60)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, held)

    async def wait(self, order):
        while not (self.reached.is_set() or order.done()):
            await asyncio.sleep(0.001)
        assert not order.done(), order.result().text


@pytest.mark.parametrize(
    ("first", "then", "owner", "name"),
    [
        ({"mode": "record", "run": "new"}, {"mode": "idle"}, Recorder, "close"),
        ({"mode": "record", "run": "new"}, {"mode": "idle", "keep": False}, Recorder, "discard"),
        ({"run": "r"}, {"mode": "idle"}, replaying, "damaged_objects"),
        ({"mode": "idle"}, {"run": "r"}, Store, "open_lazily"),
    ],
)
@pytest.mark.asyncio
async def test_another_tap_answers_meanwhile(store, tmp_path, monkeypatch, first, then, owner, name):
    write_run(store, "r", [(b"hi", b"ok")], url="http://a.test/")
    async with serving(store, tmp_path, monkeypatch) as taps, httpx.AsyncClient(timeout=60) as client:
        busy, other = [(await client.post(taps, json=order)).json() for order in (first, {"run": "r"})]
        hold = Hold(monkeypatch, owner, name)
        order = asyncio.create_task(client.put(f"{taps}/{busy['id']}", json=then))
        try:
            await hold.wait(order)
            answer = await client.post(
                f"{other['url']}/http/a.test/", content=b"hi", headers={"content-type": "application/json"}
            )
            assert (answer.text, order.done()) == ("ok", False)
        finally:
            hold.released.set()
        assert (await order).status_code == 200


@pytest.mark.asyncio
async def test_a_run_is_closed_even_if_the_client_that_asked_leaves(store, tmp_path, monkeypatch, provider):
    write_run(store, "r", [(b"hi", b"ok")], url="http://a.test/")
    async with serving(store, tmp_path, monkeypatch) as taps, httpx.AsyncClient(timeout=60) as client:
        tap = (await client.post(taps, json={"run": "r", "options": {"on-miss": "record"}})).json()
        await client.get(f"{tap['url']}/http/127.0.0.1:{provider.port}/new")
        hold = Hold(monkeypatch, replaying, "damaged_objects")
        order = asyncio.create_task(client.delete(f"{taps}/{tap['id']}"))
        try:
            await hold.wait(order)
            order.cancel()
            await asyncio.wait([order])
            await client.get(taps)
        finally:
            hold.released.set()
    assert len(store.open("r").steps) == 2
    assert store.open("r").closing
