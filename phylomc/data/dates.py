"""One date or age as people write it, as the span of time that it stands for."""

import calendar
import re
from datetime import date
from typing import NamedTuple

from phylomc.errors import InputError

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_UNKNOWN_PART = r"xx|\?\?|00"
_YEAR_FIRST = re.compile(
    rf"(\d{{4}})([-/])(\d\d?|{_UNKNOWN_PART})(?:\2(\d\d?|{_UNKNOWN_PART}))?(?:[ t]\d\d?:[\d:.]+z?)?|"
    r"(\d{4})\.(\d\d?)\.(\d\d?)"
)
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})(?: \d\d?:[\d:]+)?")
_MONTH_YEAR = re.compile(r"(\d\d?)/(\d{4})")
_NAMED_MONTH = re.compile(r"(?:(\d\d?)[-/ .]*)?([a-z]{3,9})\.?[-/ ]*(?:(\d\d?),? +)?(\d{4})")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_RANGE_MARK = re.compile(r"\s*(?:\.\.|\bto\b|\u2013|\u2014|:| - )\s*")
_HYPHENED = re.compile(r"([\d.,]+)-([\d.,]+)")
_NO_VALUE = ("", "na", "n/a", "nan", "?", "-", "none", "null", "unknown", "missing", "xxxx-xx-xx")
LARGEST = 1e12


class Span(NamedTuple):
    low: float
    high: float
    is_calendar: bool = False  # it was written with a month or a day, and is in years
    is_year: bool = False  # four digits alone: the whole of that year, if other dates have months


def is_missing(text: str) -> bool:
    return text.strip().lower() in _NO_VALUE


def parse_age(text: str) -> Span:
    """A number, or a range in either order."""
    text = _tidy(text)
    found = _HYPHENED.fullmatch(text)
    ends = sorted(map(_number, found.groups() if found else _ends(text)))
    if ends[0] < 0:
        raise InputError(f"the age '{text}' is negative; ages count back from the present")
    return Span(ends[0], ends[-1])


def parse_date(text: str) -> Span:
    """A number, a day, a month, or a range of those. A day stands for its noon."""
    text = _tidy(text)
    if whole := _calendar_span(text):
        return whole
    found = _HYPHENED.fullmatch(text)
    ends = [_one_date(end) for end in (found.groups() if found else _ends(text))]
    if len(ends) == 1:
        return ends[0]
    if ends[0].low > ends[-1].low and found:
        raise InputError(f"cannot read the date '{text}'; write it as 2020-03-04, 2020-03 or 2020.17")
    low, high = min(end.low for end in ends), max(end.high for end in ends)
    return Span(low, high, any(end.is_calendar for end in ends), all(end.is_year for end in ends))


def _tidy(text: str) -> str:
    return text.lower().replace("\N{MINUS SIGN}", "-").replace("\xa0", " ").strip().strip("[]()").strip()


def _ends(text: str) -> list[str]:
    ends = _RANGE_MARK.split(text)
    if len(ends) > 2:
        raise InputError(f"cannot read '{text}': a range has two ends")
    return ends


def _number(text: str) -> float:
    if not re.fullmatch(_NUMBER, text):
        raise InputError(f"cannot read '{text}' as a number")
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"'{text}' may mean {text.replace(',', '')} or {text.replace(',', '.')}; write one of those")
    if not abs(number := float(text.replace(",", "."))) < LARGEST:
        raise InputError(f"'{text}' is too large; use a longer unit of time")
    return number


def _one_date(text: str) -> Span:
    if span := _calendar_span(text):
        return span
    if re.fullmatch(r"0\d|\d\d?([-/.])\w+\1\d\d|[a-z]+[-/ ]\d\d|\d\d?[-/ ][a-z]+", text):
        raise InputError(f"the date '{text}' does not say its century or year; write the year with four digits")
    if re.fullmatch(r"(19|20)\d\d(0\d|1[012])([012]\d|3[01])", text):
        return _span(int(text[:4]), int(text[4:6]), int(text[6:]))
    if not re.fullmatch(_NUMBER, text):
        raise InputError(f"cannot read the date '{text}'; write it as 2020-03-04, 2020-03 or 2020.17")
    return Span(_number(text), _number(text), is_year=bool(re.fullmatch(r"\d{4}", text)))


def _calendar_span(text: str) -> Span | None:
    if found := _YEAR_FIRST.fullmatch(text):
        year, month, day = found.group(1, 3, 4) if found[1] else found.group(5, 6, 7)
        return _span(*(int(part) if part and part.isdigit() else 0 for part in (year, month, day)))
    if found := _MONTH_YEAR.fullmatch(text):
        return _span(int(found[2]), int(found[1]), 0)
    if found := _YEAR_LAST.fullmatch(text):
        month, day = sorted([int(found[1]), int(found[3])])
        if month < day <= len(_MONTHS):
            either = f"{found[4]}-{month:02}-{day:02} or {found[4]}-{day:02}-{month:02}"
            raise InputError(f"the date '{text}' is ambiguous; write it as {either}")
        return _span(int(found[4]), month, day)
    if (found := _NAMED_MONTH.fullmatch(text)) and not (found[1] and found[3]):
        for month, name in enumerate(_MONTHS, 1):
            if name.startswith(found[2]):
                return _span(int(found[4]), month, int(found[1] or found[3] or 0))
    return None


def _span(year: int, month: int, day: int) -> Span:
    """0 stands for a month or day that is not known."""
    try:
        first = date(year, month or 1, (month and day) or 1)
    except ValueError:
        raise InputError(f"there is no such date as {year}-{month:02}" + f"-{day:02}" * bool(day)) from None
    days, before = 365 + calendar.isleap(year), first.timetuple().tm_yday - 1
    if month and day:
        return Span(year + (before + 0.5) / days, year + (before + 0.5) / days, True)
    return Span(
        year + before / days, year + (before + (calendar.monthrange(year, month)[1] if month else days)) / days, True
    )
