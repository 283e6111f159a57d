"""A log's dates, as its app wrote them or a spreadsheet rewrote them."""

import itertools
import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone

_DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%d %b %Y", "%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = ("%H:%M:%S", "%I:%M:%S %p", "%H:%M:%S%z", "%H:%M:%S %z", "%H:%M:%S UTC")
# Spreadsheets count days from here. Five digits span 1927 to 2173.
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=timezone.utc)
_SERIAL = re.compile(r"\d{5}[.,]\d{5,}")


def utc_seconds(text: str) -> set[float]:
    """Each Unix time that the text can mean, in whole seconds. 4/8/2026 has two, and a time that
    lacks its seconds has none."""
    if _SERIAL.fullmatch(text):
        days = timedelta(days=float(text.replace(",", ".")))
        return {round((_SERIAL_ZERO + days).timestamp())}
    text = re.sub(r"(?<=:\d\d)[.,]\d+", "", re.sub(r"(?<=\d)T(?=\d)", " ", text))
    meanings = set()
    for day, time in itertools.product(_DAYS, _TIMES):
        with suppress(ValueError):
            moment = datetime.strptime(text, f"{day} {time}")
            meanings.add(moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp())
    return meanings
