"""What a call cost at list prices, from the data that ships with genai-prices."""

from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from wiretape_protocols.providers.call import Usage


def cost(url: str, model: str, usage: Usage | None, when: datetime) -> float | None:
    """In US dollars. At a host with no price list of its own, the model's maker's applies."""
    if not usage or not model or usage.cache_read + usage.cache_write > usage.input:
        return None
    if (tiers := _tiers(url, model, when)) is None:
        return None
    least = max(start for start in tiers if start <= usage.input)
    base, *rates = tiers[least]
    counts = (usage.input - least, usage.output, usage.cache_read, usage.cache_write)
    return float(base + sum(rate * count for rate, count in zip(rates, counts, strict=True)))


@lru_cache(maxsize=256)
def _tiers(url: str, model: str, when: datetime) -> dict[int, list[Decimal]] | None:
    """By the prompt size at which each tier starts: the price there, and that of one more token of each kind.

    The library takes a quarter of a millisecond for each call. Within a tier a price is linear, so a few calls do.
    """
    import genai_prices
    from genai_prices.types import TieredPrices

    for host in (url, None):
        with suppress(LookupError, ValueError):
            found = genai_prices.calc_price(
                genai_prices.Usage(input_tokens=1), model, provider_api_url=host, genai_request_timestamp=when
            )
            tiered = (price for price in vars(found.model_price).values() if isinstance(price, TieredPrices))
            starts = {0, *(tier.start + 1 for price in tiered for tier in price.tiers)}
            return {start: _rates(found.model_price, start) for start in starts}
    return None


def _rates(prices: Any, start: int) -> list[Decimal]:
    import genai_prices

    def price(asked: int, said: int = 0, read: int = 0, written: int = 0) -> Decimal:
        used = genai_prices.Usage(
            input_tokens=start + asked, output_tokens=said, cache_read_tokens=read, cache_write_tokens=written
        )
        return Decimal(prices.calc_price(used)["total_price"])

    base, one = price(0), price(1)
    return [base, one - base, price(1, said=1) - one, price(1, read=1) - one, price(1, written=1) - one]
