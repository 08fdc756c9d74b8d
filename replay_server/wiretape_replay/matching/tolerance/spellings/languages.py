"""The names of months and weekdays in common languages."""

from functools import cache
from typing import NamedTuple

_MONTHS = {
    "en": "january february march april may june july august september october november december",
    "de": "januar februar märz april mai juni juli august september oktober november dezember",
    "fr": "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "es": "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "it": "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "pt": "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "nl": "januari februari maart april mei juni juli augustus september oktober november december",
    "sv": "januari februari mars april maj juni juli augusti september oktober november december",
    "pl": "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
    "ru": "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
}
_WEEKDAYS = {
    "en": "monday tuesday wednesday thursday friday saturday sunday",
    "de": "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "fr": "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "es": "lunes martes miércoles jueves viernes sábado domingo",
    "it": "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "pt": "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
    "nl": "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
    "sv": "måndag tisdag onsdag torsdag fredag lördag söndag",
    "pl": "poniedziałek wtorek środa czwartek piątek sobota niedziela",
    "ru": "понедельник вторник среда четверг пятница суббота воскресенье",
    "zh": "星期一 星期二 星期三 星期四 星期五 星期六 星期日",
    "zh-short": "周一 周二 周三 周四 周五 周六 周日",
    "ja": "月曜日 火曜日 水曜日 木曜日 金曜日 土曜日 日曜日",
    "ko": "월요일 화요일 수요일 목요일 금요일 토요일 일요일",
}
_WEEKDAY_LETTERS = {"en": 3, "de": 2, "fr": 3, "es": 3, "it": 3, "pt": 3, "nl": 2, "sv": 3}
"""How many of its first letters stand for a weekday. For a month it is three or four."""
_OTHER_MONTHS = (("de", "mrz", 3), ("nl", "mrt", 3), ("ru", "май", 5))
_OTHER_WEEKDAYS = (("en", "tues", 1), ("en", "thur", 3), ("en", "thurs", 3))


class Name(NamedTuple):
    """One meaning of a word."""

    number: int
    """As `date.month` and `date.weekday` count."""
    language: str
    is_short: bool


@cache
def months() -> dict[str, set[Name]]:
    return _table(_MONTHS, 1, dict.fromkeys(_MONTHS, (3, 4)), _OTHER_MONTHS)


@cache
def weekdays() -> dict[str, set[Name]]:
    return _table(_WEEKDAYS, 0, {language: (size,) for language, size in _WEEKDAY_LETTERS.items()}, _OTHER_WEEKDAYS)


def _table(
    names: dict[str, str], first: int, sizes: dict[str, tuple[int, ...]], others: tuple[tuple[str, str, int], ...]
) -> dict[str, set[Name]]:
    table: dict[str, set[Name]] = {}
    for language, words in names.items():
        for number, word in enumerate(words.split(), first):
            table.setdefault(word, set()).add(Name(number, language, False))
            for size in sizes.get(language, ()):
                table.setdefault(word[:size], set()).add(Name(number, language, True))
    for language, word, number in others:
        table.setdefault(word, set()).add(Name(number, language, True))
    return table
