"""Read `expires`, the date or time from which a patch is no longer wanted."""

from __future__ import annotations

import datetime
import re
from typing import Any

from ..._errors import PatchworkError

_SPELLING = re.compile(
    r"""(?P<date>\d{4}-\d\d?-\d\d?)
    (?: (?:[Tt]|\ +) (?P<time>\d\d?:\d\d) (?::(?P<seconds>\d\d)(?:\.\d*)?)?
        \ * (?P<zone>[Zz]|UTC|(?P<hours>[-+]\d\d?)(?::?(?P<minutes>\d\d))?)? )?""",
    re.VERBOSE | re.ASCII,
)
_DATE, _TIME = "%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ"
_ADVICE = "Write a date such as 2027-03-01, or a time with its zone such as 2027-03-01T18:00:00Z."


def normalised(given: Any) -> str:
    """Return a date as 2027-03-01, and a time in UTC. Such texts sort as their moments do."""
    if not (found := _SPELLING.fullmatch(str(given).strip())):
        raise PatchworkError(f"expires is {str(given)[:40]!r}, which is not a date. {_ADVICE}")
    if found["time"] and not found["zone"]:
        raise PatchworkError(f"expires has a time without a zone, which could be any hour. {_ADVICE}")
    hours = found["hours"] or "+0"
    zone = f"{hours[0]}{hours[1:]:0>2}{found['minutes'] or '00'}"
    text = f"{found['date']} {found['time'] or '00:00'}:{found['seconds'] or '00'} {zone}"
    try:
        moment = datetime.datetime.strptime(text, f"{_DATE} %H:%M:%S %z").astimezone(datetime.timezone.utc)
    except (ValueError, OverflowError):
        raise PatchworkError(f"expires is {given}, and there is no such day or time. {_ADVICE}") from None
    return moment.strftime(_TIME if found["time"] else _DATE)


def has_passed(expires: str | None) -> bool:
    """Say whether a normalised date has begun in UTC, or a time has come."""
    return expires is not None and expires <= datetime.datetime.now(datetime.timezone.utc).strftime(_TIME)
