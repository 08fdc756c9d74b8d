"""What a call cost at list prices, from the data that ships with genai-prices."""

from contextlib import suppress
from datetime import datetime

from wiretape_calls.call import Usage


def cost(url: str, model: str, usage: Usage | None, when: datetime) -> float | None:
    """In US dollars. At a host with no price list of its own, the model's maker's applies."""
    if not usage or not model:
        return None
    import genai_prices

    for host in (url, None):
        with suppress(LookupError, ValueError):
            used = genai_prices.Usage(
                input_tokens=usage.input,
                output_tokens=usage.output,
                cache_read_tokens=usage.cache_read,
                cache_write_tokens=usage.cache_write,
            )
            price = genai_prices.calc_price(used, model, provider_api_url=host, genai_request_timestamp=when)
            return float(price.total_price)
    return None
