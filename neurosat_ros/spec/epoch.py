"""Dates and times of day, as mission tools and people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timezone
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

J2000 = datetime(2000, 1, 1, 12, tzinfo=timezone.utc)
J2000_DAY = 2451545.0  # its Julian date
DAY = 86400.0  # s
# None of these can be read in two ways, as 06/07/2026 can.
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y-%j", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I %p")


def _parsed(text: str, forms: tuple[str, ...]) -> datetime:
    for form in forms:
        with suppress(ValueError):
            return datetime.strptime(text, form)
    raise ValueError(text)


def _utc(value: Any) -> datetime:
    """A time with no zone is UTC, as is usual in orbit."""
    text = re.sub(r"\s*(UTCG?|GMT|Z)$", "Z", str(value).strip())
    day, *clock = re.split(r"[T ,]+(?=\d\d?:)", text, maxsplit=1)
    try:
        midnight = value if isinstance(value, date) else _parsed(day.replace(",", "").rstrip("Z"), _DATES)
        padded = re.sub(r"^(\d:)", r"0\1", clock[0]) if clock else "00:00"
        moment = TypeAdapter(datetime).validate_python(f"{midnight:%Y-%m-%d}T{padded}")
    except ValueError:
        raise ValueError("must be a date and time, such as 2026-06-21T09:30:00Z") from None
    if not 1957 <= moment.year < 2100:
        raise ValueError("must be in the years 1957 to 2099")
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)


def _time_of_day(value: Any) -> time:
    try:
        return _parsed(str(value).strip(), _CLOCKS).time()
    except ValueError:
        raise ValueError('must be a time of day, such as "10:30"') from None


def days_since_j2000(moment: datetime) -> float:
    return (moment - J2000).total_seconds() / DAY


Epoch = Annotated[datetime, BeforeValidator(_utc)]
TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]
