"""The ways in which providers spell a model call. Adding one is adding a module to `DIALECTS`."""

from wiretape_protocols.providers.dialects import (
    anthropic,
    bedrock_converse,
    gemini,
    ollama,
    openai_chat,
    openai_responses,
)

DIALECTS = (
    openai_chat.DIALECT,
    openai_responses.DIALECT,
    anthropic.DIALECT,
    gemini.DIALECT,
    bedrock_converse.DIALECT,
    ollama.DIALECT,
)
