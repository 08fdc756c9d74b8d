"""The `steps` route: the steps that a report speaks of, for a client that cannot read a store."""

from base64 import b64encode

from wiretape.session.suites.orders import Order
from wiretape.settings.loading import with_overrides
from wiretape.settings.table import Settings
from wiretape.stores import in_bundle, locate_all, open_store
from wiretape_protocols.errors import UsageError
from wiretape_protocols.wire.loose import Json
from wiretape_store.step import Body, Step


def read_steps(settings: Settings, body: object) -> Json:
    order = Order(body, "options", "runs", "recorded", "played")
    settings = with_overrides(settings, order.table("options"))
    store, played = open_store(settings), order.items("played")
    if recorded := order.text("recorded"):
        return {"steps": [_step(step) for step in store.open(recorded).steps]}
    if not all(isinstance(pair, list) and list(map(type, pair)) == [str, int] for pair in played):
        raise UsageError("played is a list of pairs, each a run's name and a step's number")
    bundles = [name for name in order.texts("runs") if in_bundle(settings, name)]
    elsewhere = {name: bundle for bundle, name in locate_all(settings, bundles)}
    runs = {name: elsewhere.get(name, store).open(name) for name in {name for name, _ in played}}
    return {"steps": [_step(runs[name].step(number)) for name, number in played]}


def _step(step: Step) -> Json:
    asked, answer = step.request, step.response
    return {
        "number": step.number,
        "ending": str(step.ending),
        "origin": str(step.origin),
        "request": {"method": asked.method, "url": asked.url, "headers": asked.headers, "body": _base64(asked.body)},
        "response": answer and {"status": answer.status, "headers": answer.headers, "body": _base64(answer.body)},
    }


def _base64(body: Body) -> str:
    return b64encode(body.read()).decode()
