"""What the pane says about an answer, besides its words."""

from dataclasses import asdict

from wiretape.viewer.shortfalls import shortfall_of
from wiretape_calls.measured import has_chunk_times
from wiretape_calls.reading import events_of, read_answer
from wiretape_protocols.providers.citations import read_citations
from wiretape_protocols.providers.inner_errors import inner_errors
from wiretape_protocols.wire.loose import Json
from wiretape_store.step import Step


def about_the_answer(step: Step) -> Json:
    """For a model call: what it cites, why it is not whole, and what its error says within."""
    if not (answer := read_answer(step)):
        return {}
    events, error = [event for _, event in events_of(step)[0]], answer.completion.error
    shortfall = shortfall_of(step, answer)
    return {
        "first_token_us": answer.first_token if has_chunk_times(step) else None,
        "citations": list(map(asdict, read_citations(events))),
        "shortfall": shortfall and shortfall._asdict(),
        "inner_errors": inner_errors(events, error) if error else [],
    }
