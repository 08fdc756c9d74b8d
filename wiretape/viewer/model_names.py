"""One name for a model, however a provider, a cloud or a gateway spells it."""

import re

# Each is a pattern and its replacement. They apply in this order.
_REWRITES = (
    (r"^.*/", ""),  # anthropic/claude-sonnet-4, models/gemini-2.5-pro
    (r"^(?:anthropic|azure|bedrock|google(?:[-_]\w+)?|groq|openai|xai):", ""),  # as frameworks write it
    (r"^(?:us|us-gov|eu|apac|au|ca|jp|global)\.", ""),  # Bedrock's regions,
    (r"^(?:ai21|amazon|anthropic|cohere|google|meta|mistral|openai|qwen|writer)\.", ""),  # its makers
    (r"^deepseek\.", "deepseek-"),
    (r"(-.+?)(?:-v\d+|-\d):\d+(?::\d+k)?$", r"\1"),  # and its versions
    (r"^(claude-.*\d)(?:-v\d|\[1m\])$", r"\1"),  # Bedrock's without a colon, and Claude Code's long context
    (r":(?:latest|free|beta|nitro|floor|online|thinking)$", ""),
    (r"(?:-v\d)?@\w+$", ""),  # Vertex's versions
    (r"-(?:latest|20\d{6}|20\d\d-\d\d-\d\d|\d\d-20\d\d|00\d)$", ""),
    (r"^(gpt-.+)-[01]\d[0-3]\d$", r"\1"),
    (r"^(claude-.*\d)\.(\d)", r"\1-\2"),
    (r"^claude-([4-9](?:-\d)?)-([a-z]+)$", r"claude-\2-\1"),
    (r"^(claude-[a-z]+-\d)-0$", r"\1"),
)


def plain_name(model: str) -> str:
    """Without its host, region and date: `us.anthropic.claude-haiku-4-5-20251001-v1:0` is `claude-haiku-4-5`."""
    name = model[:200].lower()
    for pattern, replacement in _REWRITES:
        name = re.sub(pattern, replacement, name)
    return name or model
