"""A model call's attributes, by the GenAI semantic conventions."""

from fnmatch import fnmatchcase
from typing import Any

from wiretape_calls.reading import events_of
from wiretape_calls.threads import ThreadedCall
from wiretape_protocols.providers import BY_DIALECT, PROVIDERS
from wiretape_protocols.providers.call import Prompt, Usage
from wiretape_protocols.wire.loose import fields
from wiretape_sharing.formats.otlp import content

_PROVIDER_BY_HOST = dict(pair for provider in PROVIDERS for pair in provider.telemetry_hosts)
_PARAMETER_GROUPS = [group for provider in PROVIDERS for group in provider.parameter_groups]
# Each with its type, and its spellings in lower case without underscores.
_PARAMETERS: dict[str, tuple[type, tuple[str, ...]]] = {
    "temperature": (float, ("temperature",)),
    "top_p": (float, ("topp",)),
    "top_k": (int, ("topk",)),
    "max_tokens": (int, ("maxtokens", "maxcompletiontokens", "maxoutputtokens", "numpredict")),
    "frequency_penalty": (float, ("frequencypenalty",)),
    "presence_penalty": (float, ("presencepenalty",)),
    "seed": (int, ("seed", "randomseed")),
    "choice.count": (int, ("n", "candidatecount")),
    "stop_sequences": (list, ("stop", "stopsequences")),
}


def attributes(call: ThreadedCall, host: str, *, prompts: bool) -> dict[str, Any]:
    """Only `prompts` needs the whole conversation of each call."""
    step, answer, said = call.step, call.answer, call.answer.completion
    known = (name for pattern, name in _PROVIDER_BY_HOST.items() if fnmatchcase(host, pattern))
    provider = BY_DIALECT[answer.dialect]
    found: dict[str, Any] = {
        "gen_ai.operation.name": provider.telemetry_operation,
        "gen_ai.provider.name": next(known, provider.telemetry_name),
        # For a call that failed, the view repeats the model that was asked for.
        "gen_ai.response.model": said.model if said.parts or not said.error else None,
        "gen_ai.response.id": provider.answer_id(event for _, event in events_of(step)[0]) or None,
        "gen_ai.response.finish_reasons": [said.finish_reason] if said.finish_reason else None,
    }
    if answer.first_token is not None and step.response and (chunks := step.response.body.chunks):
        found["gen_ai.response.time_to_first_chunk"] = (chunks[0].at - step.started) / 1e6
        found["wiretape.time_to_first_token"] = answer.first_token / 1e6
    if said.usage:
        found |= _usage(said.usage)
    if call.prompt.is_read:
        found |= _request(call.prompt.setup)
    if prompts:
        found |= (content.asked(call.prompt.whole()) if call.prompt.is_read else {}) | content.answered(said)
    return found


def _usage(used: Usage) -> dict[str, int | None]:
    return {
        "gen_ai.usage.input_tokens": used.input,
        "gen_ai.usage.output_tokens": used.output,
        "gen_ai.usage.cache_read.input_tokens": used.cache_read or None,
        "gen_ai.usage.cache_write.input_tokens": used.cache_write or None,
        "gen_ai.usage.reasoning.output_tokens": used.reasoning or None,
    }


def _request(prompt: Prompt) -> dict[str, Any]:
    top = dict(prompt.parameters)
    groups = (top, *(fields(top, group) for group in _PARAMETER_GROUPS))
    given = {name.lower().replace("_", ""): value for group in groups for name, value in group.items()}
    found: dict[str, Any] = {"model": prompt.model, "stream": prompt.streamed or None}
    for name, (kind, spellings) in _PARAMETERS.items():
        values = (_as(kind, given.get(spelling)) for spelling in spellings)
        found[name] = next((value for value in values if value is not None), None)
    return {f"gen_ai.request.{name}": value for name, value in found.items()}


def _as(kind: type, value: Any) -> Any:
    if kind is list:
        return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)] or None
    return kind(value) if type(value) in (int, float) and abs(value) < 2**63 else None
