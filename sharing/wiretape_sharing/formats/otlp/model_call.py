"""A model call's attributes, by the GenAI semantic conventions."""

from fnmatch import fnmatchcase
from typing import Any

from wiretape_calls.reading import Answer, events_of, prompt_of
from wiretape_protocols.providers.call import Prompt, Usage
from wiretape_protocols.wire.loose import fields, text
from wiretape_sharing.formats.otlp import content
from wiretape_store.step import Step

_PROVIDER_BY_HOST = {
    "api.openai.com": "openai",
    "api.anthropic.com": "anthropic",
    "*.openai.azure.com": "azure.ai.openai",
    "*.cognitiveservices.azure.com": "azure.ai.openai",
    "*.ai.azure.com": "azure.ai.inference",
    "bedrock*.amazonaws.com": "aws.bedrock",
    "bedrock*.api.aws": "aws.bedrock",
    "generativelanguage.googleapis.com": "gcp.gemini",
    "*aiplatform.googleapis.com": "gcp.vertex_ai",
    "api.cohere.*": "cohere",
    "api.deepseek.com": "deepseek",
    "api.groq.com": "groq",
    "api.mistral.ai": "mistral_ai",
    "api.perplexity.ai": "perplexity",
    "api.x.ai": "x_ai",
}
# Any other host is named for the API that it speaks.
_PROVIDER_BY_DIALECT = {
    "openai-chat": "openai",
    "openai-responses": "openai",
    "bedrock-converse": "aws.bedrock",
    "gemini": "gcp.gen_ai",
}
# Gemini, Bedrock and Ollama keep their parameters one level down.
_PARAMETER_GROUPS = ("generationConfig", "generation_config", "inferenceConfig", "options")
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
_RESPONSE_IDS = (("response", "id"), ("message", "id"), ("responseId",), ("id",))


def attributes(step: Step, host: str, answer: Answer, *, prompts: bool) -> dict[str, Any]:
    prompt, said = prompt_of(step), answer.completion
    known = (name for pattern, name in _PROVIDER_BY_HOST.items() if fnmatchcase(host, pattern))
    ids = (text(event, *path) for _, event in events_of(step)[0] for path in _RESPONSE_IDS)
    found: dict[str, Any] = {
        "gen_ai.operation.name": "generate_content" if answer.dialect == "gemini" else "chat",
        "gen_ai.provider.name": next(known, _PROVIDER_BY_DIALECT.get(answer.dialect, answer.dialect)),
        # For a call that failed, the view repeats the model that was asked for.
        "gen_ai.response.model": said.model if said.parts or not said.error else None,
        "gen_ai.response.id": next(filter(None, ids), None),
        "gen_ai.response.finish_reasons": [said.finish_reason] if said.finish_reason else None,
    }
    if answer.first_token is not None and step.response and (chunks := step.response.body.chunks):
        found["gen_ai.response.time_to_first_chunk"] = (chunks[0].at - step.started) / 1e6
        found["wiretape.time_to_first_token"] = answer.first_token / 1e6
    if said.usage:
        found |= _usage(said.usage)
    if prompt:
        found |= _request(prompt)
    if prompts:
        found |= (content.asked(prompt) if prompt else {}) | content.answered(said)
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
