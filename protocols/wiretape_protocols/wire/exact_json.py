"""JSON read by value and without loss, so that equal means equal."""

import json
from typing import Any, Self

import orjson

_MAX_INT_DIGITS = 18


class Number(float):
    """Compares as a float for JSONPath filters, and keeps its exact value for matching."""

    __slots__ = ("exact",)
    exact: str

    def __new__(cls, exact: str) -> Self:
        number = super().__new__(cls, exact)
        number.exact = exact
        return number


def loads(data: bytes) -> Any:
    """Raises ValueError on anything whose value is in doubt, such as NaN or a key given twice."""
    try:
        return _DECODER.decode(data.decode())
    except RecursionError:
        raise ValueError("nested too deeply") from None


def dumps(value: Any) -> bytes:
    """One spelling for each value. Raises ValueError on a lone surrogate or very deep nesting."""
    try:
        return orjson.dumps(value, default=_fragment, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError as error:
        raise ValueError(str(error)) from None


def _fragment(number: Number) -> orjson.Fragment:
    return orjson.Fragment(number.exact)


def _integer(text: str) -> int | Number:
    return int(text) if len(text) <= _MAX_INT_DIGITS else _number(text)


def _number(text: str) -> int | Number:
    mantissa, _, power = text.lower().partition("e")
    sign = "-" if mantissa[0] == "-" else ""
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    padded = (whole + fraction).lstrip("0")
    digits = padded.rstrip("0")
    if not digits:
        return 0
    exponent = int(power or 0) - len(fraction) + len(padded) - len(digits)
    point = len(digits) + exponent
    if exponent >= 0 and point <= _MAX_INT_DIGITS:
        return int(sign + digits) * int(10**exponent)
    if 0 <= exponent <= 20:
        return Number(sign + digits + "0" * exponent)
    if exponent < 0 < point:
        return Number(f"{sign}{digits[:point]}.{digits[point:]}")
    if -20 <= point <= 0:
        return Number(f"{sign}0.{'0' * -point}{digits}")
    return Number(f"{sign}{digits}e{exponent}")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) != len(pairs):
        raise ValueError("a key is given twice")
    return value


def _constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(
    parse_int=_integer, parse_float=_number, parse_constant=_constant, object_pairs_hook=_object
)
