"""What a call cost. The dollars that are expected are worked out here from the providers' published prices."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.runs import JSON, write_run
from wiretape_calls.prices import Cost, cost_of
from wiretape_calls.reading import read_completion
from wiretape_calls.timeline import timeline, totals, totals_of
from wiretape_protocols.providers.call import Bill, Completion, Usage
from wiretape_store.step import Body, Ending, Request, Response, Step

WHEN = datetime(2026, 6, 1, tzinfo=UTC)
MILLION = 1e6

CLAUDE = "https://api.anthropic.com/v1/messages"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/m:generateContent"
INTERACTIONS = "https://generativelanguage.googleapis.com/v1beta/interactions"
RESPONSES = "https://api.openai.com/v1/responses"
CHAT = "https://api.openai.com/v1/chat/completions"
GATEWAY = "https://gateway.test/v1/chat/completions"
ASKED = {"model": "gpt-5", "messages": [{"role": "user", "content": "hi"}]}


def priced(url, answer, headers=()):
    asked = {"model": "m", "input": "hi"} if url == INTERACTIONS else ASKED
    request = Request("POST", url, JSON, Body.of(json.dumps(asked).encode()), 0)
    response = Response(200, "", (*JSON, *headers), Body.of(json.dumps(answer).encode()), 0)
    return cost_of(url, read_completion(Step(1, request, response, 0, 1, Ending.COMPLETE)), WHEN)


def claude(model="claude-opus-4-6", **used):
    usage = {"input_tokens": 100, "output_tokens": 10} | used
    return {"type": "message", "model": model, "content": [], "stop_reason": "end_turn", "usage": usage}


def claude_running(*tools):
    return claude() | {"content": [{"type": "server_tool_use", "name": name} for name in tools]}


def grounded(chunk):
    return gemini("gemini-2.5-pro") | {"candidates": [{"groundingMetadata": {"groundingChunks": [chunk]}}]}


def attempt(kind, asked, said, **more):
    return {"type": kind, "input_tokens": asked, "output_tokens": said, **more}


def gemini(model, searches=(), **used):
    candidate = {"groundingMetadata": {"webSearchQueries": list(searches)}}
    return {"modelVersion": model, "candidates": [candidate], "usageMetadata": {"promptTokenCount": 100} | used}


def responses(*kinds, **more):
    output = [kind if isinstance(kind, dict) else {"type": kind} for kind in kinds]
    usage = {"input_tokens": 1000, "output_tokens": 100}
    return {"object": "response", "model": "gpt-5", "output": output, "usage": usage, **more}


def chat(model="gpt-5", **used):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100} | used
    return {"model": model, "choices": [{"message": {"content": "hi"}}], "usage": usage}


OPUS = 100 * 5 + 10 * 25
GPT_5 = 1000 * 1.25 + 100 * 10
OPENED = {"type": "web_search_call", "action": {"type": "open_page"}}

IN_MILLIONTHS = {
    "one-hour cache": (
        CLAUDE,
        claude(cache_creation_input_tokens=9000, cache_creation={"ephemeral_1h_input_tokens": 8000}),
        OPUS + 8000 * 10 + 1000 * 6.25,
    ),
    "Claude's searches": (CLAUDE, claude(server_tool_use={"web_search_requests": 3}), OPUS + 30_000),
    "compaction": (
        CLAUDE,
        claude(iterations=[attempt("compaction", 50_000, 300), attempt("message", 100, 10)]),
        OPUS + 50_000 * 5 + 300 * 25,
    ),
    "an advisor": (
        CLAUDE,
        claude("claude-haiku-4-5", iterations=[attempt("advisor_message", 100, 10, model="claude-opus-4-6")]),
        100 + 10 * 5 + OPUS,
    ),
    "a fallback": (
        CLAUDE,
        claude(
            iterations=[
                attempt("message", 100, 10, model="claude-opus-4-6"),
                attempt("fallback_message", 100, 10, model="claude-haiku-4-5"),
            ]
        ),
        OPUS + 100 + 10 * 5,
    ),
    "inference in the US only": (
        CLAUDE,
        claude(inference_geo="us", server_tool_use={"web_search_requests": 1}),
        OPUS * 1.1 + 10_000,
    ),
    "an image from Gemini": (
        GEMINI,
        gemini(
            "gemini-2.5-flash-image",
            candidatesTokenCount=1300,
            candidatesTokensDetails=[{"modality": "IMAGE", "tokenCount": 1290}],
        ),
        100 * 0.3 + 1290 * 30 + 10 * 2.5,
    ),
    "audio beside a cache": (
        GEMINI,
        gemini(
            "gemini-2.5-flash",
            cachedContentTokenCount=30,
            promptTokensDetails=[{"modality": "AUDIO", "tokenCount": 60}],
        ),
        60 * 1 + 30 * 0.03 + 10 * 0.3,
    ),
    "grounding by the prompt": (GEMINI, gemini("gemini-2.5-flash", "ab"), 100 * 0.3 + 35_000),
    "grounding by the query": (GEMINI, gemini("gemini-3-flash-preview", "ab"), 100 * 0.5 + 2 * 14_000),
    "an interaction": (
        INTERACTIONS,
        {
            "object": "interaction",
            "model": "gemini-3-flash-preview",
            "usage": {
                "total_input_tokens": 100,
                "total_output_tokens": 10,
                "total_thought_tokens": 40,
                "input_tokens_by_modality": [{"modality": "audio", "tokens": 60}],
                "grounding_tool_count": [{"type": "google_search", "count": 2}],
            },
        },
        60 * 1 + 40 * 0.5 + 50 * 3 + 2 * 14_000,
    ),
    "OpenAI's searches": (RESPONSES, responses("web_search_call", OPENED, "file_search_call"), GPT_5 + 10_000 + 2500),
    "searches as OpenAI counts them": (
        RESPONSES,
        responses("web_search_call", tool_usage={"web_search": {"num_requests": 3}}),
        GPT_5 + 30_000,
    ),
    "the flex tier": (RESPONSES, responses(service_tier="flex"), GPT_5 / 2),
    "the priority tier": (CHAT, chat() | {"service_tier": "priority"}, GPT_5 * 2),
    "a tier that has only a factor": (
        GEMINI,
        gemini("gemini-3-flash-preview", "a", trafficType="ON_DEMAND_FLEX"),
        100 * 0.25 + 14_000,
    ),
    "Mistral's word for cached tokens": (GATEWAY, chat(num_cached_tokens=800), GPT_5 - 800 * (1.25 - 0.125)),
    "reasoning that only the total has": (GATEWAY, chat(total_tokens=1500), GPT_5 + 400 * 10),
    "a fine-tuned model behind a gateway": (GATEWAY, chat("ft:gpt-4o-2024-08-06:acme::abc"), 1000 * 3.75 + 100 * 15),
    "Perplexity's fee for a request, behind a gateway": (GATEWAY, chat("sonar-pro"), 1000 * 3 + 100 * 15 + 14_000),
    "embeddings behind a gateway": (GATEWAY, chat("text-embedding-3-large", completion_tokens=0), 1000 * 0.13),
    "Amazon's model behind a gateway": (GATEWAY, chat("bedrock/amazon.nova-pro-v1:0"), 1000 * 0.8 + 100 * 3.2),
    "tools that are free, or the agent's": (
        RESPONSES,
        responses("mcp_call", "function_call", {"type": "shell_call", "environment": {"type": "local"}}),
        GPT_5,
    ),
    "Anthropic's free tools": (CLAUDE, claude_running("web_fetch", "tool_search_tool_regex"), 100 * 5 + 10 * 25),
    "a model under its maker's name": (GATEWAY, chat("openai/gpt-5"), GPT_5),
}


@pytest.mark.parametrize(("url", "answer", "millionths"), IN_MILLIONTHS.values(), ids=IN_MILLIONTHS)
def test_every_part_of_the_usage_is_priced(url, answer, millionths):
    assert priced(url, answer) == (pytest.approx(millionths / MILLION), False, ())


@pytest.mark.parametrize(
    "used",
    [
        {"cost": 0.25},
        {"cost": {"request_cost": 0.005, "total_cost": 0.25}},
        {"cost_in_usd_ticks": 2_500_000_000},
        {"estimated_cost": 0.25},
        {"cost": 0.25, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.25}},
        {"cost": 0.05, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}},
        {"cost": 0, "is_byok": True, "market_cost": 0.25},
    ],
)
def test_a_cost_that_the_provider_states_is_used_even_for_an_unknown_model(used):
    assert priced(GATEWAY, chat("no-such-model", **used)) == (pytest.approx(0.25), True, ())


def test_a_cost_may_be_stated_in_a_header_or_be_nothing():
    assert priced(GATEWAY, chat(), [("X-LiteLLM-Response-Cost", "0.25")]) == Cost(0.25, True)
    assert priced(GATEWAY, chat(cost=0)) == Cost(0, True)
    assert not priced(GATEWAY, chat(), [("x-litellm-response-cost", "0.0")]).is_stated


def test_bedrock_names_a_tier_in_a_header_and_bills_a_guardrail_apart():
    url = "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/invoke"
    answer = {"stopReason": "end_turn", "usage": {"inputTokens": 1000, "outputTokens": 100}}
    standard = (1000 * 0.8 + 100 * 3.2) / MILLION
    tier = [("X-Amzn-Bedrock-Service-Tier", "priority")]
    assert priced(url, answer, tier) == (pytest.approx(standard * 1.75), False, ())
    guarded = answer | {"amazon-bedrock-guardrailAction": "NONE"}
    assert priced(url, guarded) == (pytest.approx(standard), False, ("a guardrail",))


def test_a_tool_that_ran_on_the_providers_side_of_a_chat_is_named_as_left_out():
    ran = {"role": "assistant", "content": "42", "executed_tools": [{"index": 0, "type": "python", "arguments": "{}"}]}
    answer = chat() | {"choices": [{"index": 0, "message": ran, "finish_reason": "stop"}]}
    assert priced(CHAT, answer) == (pytest.approx(GPT_5 / MILLION), False, ("the provider's tool python",))


def test_a_tiers_rate_is_not_taken_back_past_a_change_of_the_standard_price():
    said = Completion(usage=Usage(1000), model="o3", bill=Bill(terms={"service_tier": "priority"}))
    before_the_cut = cost_of(CHAT, said, datetime(2025, 5, 1, tzinfo=UTC))
    assert before_the_cut == (pytest.approx(0.01), False, ("the rate for service tier priority",))
    assert cost_of(CHAT, said, WHEN) == (pytest.approx(0.0035), False, ())


@pytest.mark.parametrize("cost", [-1, "NaN", "inf", True, "free", [1], 1e300])
def test_a_stated_cost_that_is_no_amount_is_passed_over(cost):
    assert priced(GATEWAY, chat(cost=cost)) == (pytest.approx(GPT_5 / MILLION), False, ())


@pytest.mark.parametrize(
    ("url", "answer", "without"),
    [
        (RESPONSES, responses("code_interpreter_call"), "code execution"),
        (RESPONSES, responses({"type": "shell_call", "environment": {"type": "container_auto"}}), "code execution"),
        (RESPONSES, responses("shell_call", "shell_call_output"), "code execution"),
        (RESPONSES, responses("x_search_call"), "the provider's tool x_search"),
        (CLAUDE, claude_running("bash_code_execution", "text_editor_code_execution"), "code execution"),
        (GEMINI, grounded({"maps": {"placeId": "p"}}), "grounding with Google Maps"),
        (GEMINI, grounded({"retrievedContext": {"uri": "gs://a"}}), "the provider's tool retrieval"),
        (
            INTERACTIONS,
            {
                "model": "gemini-2.5-pro",
                "steps": [{"type": "code_execution_call"}, {"type": "google_maps_call"}],
                "usage": {"total_input_tokens": 100},
            },
            "grounding with Google Maps",
        ),
        (
            "https://bedrock-runtime.us-east-1.amazonaws.com/model/amazon.nova-pro-v1:0/converse",
            {
                "output": {
                    "message": {"content": [{"toolUse": {"type": "server_tool_use", "name": "nova_grounding"}}]}
                },
                "usage": {"inputTokens": 100},
            },
            "the provider's tool nova_grounding",
        ),
        (RESPONSES, responses("image_generation_call"), "image generation"),
        (RESPONSES, responses(service_tier="scale"), "the rate for service tier scale"),
        (RESPONSES, responses("web_search_call", model="gpt-3.5-turbo"), "web searches"),
        (CLAUDE, claude(iterations=[attempt("advisor_message", 1, 1, model="oracle")]), "the work of oracle"),
        (
            CLAUDE,
            claude(
                iterations=[
                    attempt("message", 9, 0, model="a"),
                    attempt("fallback_message", 9, 1, model="claude-opus-4-6"),
                ]
            ),
            "a declined attempt",
        ),
        (
            CLAUDE,
            claude(cache_creation_input_tokens=1, cache_creation={"ephemeral_1h_input_tokens": 2}),
            "the surcharges for kinds of tokens",
        ),
    ],
)
def test_a_cost_names_what_it_leaves_out(url, answer, without):
    cost = priced(url, answer)
    assert cost.dollars > 0
    assert cost.without == (without,)


@pytest.mark.parametrize("model", ["gpt-4o", "claude-sonnet-4-5", "gemini-2.5-pro", "deepseek-chat"])
@pytest.mark.parametrize("asked", [900, 200_000, 200_001, 500_000])
def test_a_cost_is_the_library_s_in_every_tier(model, asked):
    import genai_prices

    used = genai_prices.Usage(input_tokens=asked, output_tokens=70, cache_read_tokens=500, cache_write_tokens=30)
    expected = float(genai_prices.calc_price(used, model, genai_request_timestamp=WHEN).total_price)
    said = Completion(usage=Usage(asked, 70, 500, 30), model=model)
    assert cost_of("https://a.test", said, WHEN).dollars == pytest.approx(expected)
    assert cost_of("https://a.test", Completion(usage=said.usage, model="no-such-model"), WHEN) == Cost()


KEYS = ["modality", "tokenCount", "type", "model", "count", "web_search_requests", "ephemeral_1h_input_tokens"]
ODD = st.recursive(
    st.sampled_from([None, True, -1, 7, 0.5, 2**70, 1e300, "", "AUDIO", "compaction"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(ODD)
def test_odd_counts_never_raise_or_give_a_cost_below_nothing(value):
    for url, answer, _ in IN_MILLIONTHS.values():
        root = "usageMetadata" if "usageMetadata" in answer else "usage"
        for key in answer[root]:
            assert (priced(url, answer | {root: answer[root] | {key: value}}).dollars or 0) >= 0


def test_a_total_says_all_that_it_leaves_out(sh):
    vectors = {"data": [{"embedding": [0.5]}], "model": "text-embedding-3-small", "usage": {"prompt_tokens": 52_500}}
    exchanges = [
        ({"model": "gpt-5", "input": "hi"}, responses("code_interpreter_call"), {"url": RESPONSES}),
        (ASKED, chat("no-such-model")),
        (ASKED, chat() | {"usage": None}),
        (ASKED, {"error": {"message": "slow down"}}, {"status": 429}),
        ({"input": "hi"}, vectors, {"url": "https://api.openai.com/v1/embeddings"}),
        ({"prompt": "a cat"}, {"data": []}, {"url": "https://api.openai.com/v1/images/generations"}),
        (ASKED, {"usage": {"completion_tokens": 9}}, {"url": "https://unread.test/ask"}),
        (ASKED, {"input_tokens": 9}, {"url": f"{CLAUDE}/count_tokens"}),
    ]
    run = write_run(sh.store, "r", exchanges, url=CHAT)
    assert totals(run) == totals_of(timeline(run))
    assert sh("show", "r").ok().out.splitlines()[-1] == (
        "total: 4 model calls, 1 request for embeddings, 54,500 tokens in, 200 out, $0.0033 without 1 call of unknown "
        "price, 1 call that gave no usage, code execution in 1 call and 2 requests for images, speech or other work, "
        "8.0 s"
    )
    assert " without code execution" in sh("show", "r", "1").ok().out
    assert len(sh("show", "r", "--json").ok().json()["totals"]["cost_without"]) == 4


def test_a_run_with_no_known_price_says_so(sh):
    write_run(sh.store, "r", [(ASKED, chat("no-such-model"))], url=CHAT)
    assert "100 out, no cost for 1 call of unknown price" in sh("show", "r").ok().out
