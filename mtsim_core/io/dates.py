"""Dates as people write them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mtsim_core._utils.arrays import Floats
from mtsim_core._utils.wording import listing
from mtsim_core.errors import AmbiguousInputError, Choice, MtsimError
from mtsim_core.io.column_names import split_words

TIME = r"(?:[T ,]+\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[AP]M)? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?"
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
HOUR, DAY, YEAR = 3600, 86_400, 31_557_600
FIRST, LAST = np.datetime64("0001-01-01", "us"), np.datetime64("9999-12-31T23:59:59.999999", "us")

SAS_DAYS = (
    r"DATE|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|(YY)?WEEK[UVW]|JULIAN|JULDAY"
    r"|PDJUL[GI]|DAY|DOWNAME|WEEKDAY|MONTH|MONNAME|QTRR?|YEAR|NENGO|MINGUO|H(EB)?DATE|NLDATE[A-Z]*|(B|E|IS)8601DA"
    r"|[A-Z]{3}DF(DD|DE|DN|DWN|MN|MY|WDX|WKX)"
)
SAS_SECONDS = (
    r"DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC|WEEKV)|NLDATM[A-Z]*|(B|E|IS)8601(D[NTXZ]|LX)"
    r"|[A-Z]{3}DFDT"
)
SAS_DURATIONS = r"TIME|HHMM|HOUR|MMSS|(B|E|IS)8601(T[MXZ]|LZ)"
SAS_TIMES_OF_DAY = r"TOD|TIMEAMPM|NLTIME|NLTIMAP"
"""These show a time, or the time of a datetime."""
SAS_PARTS = {
    "YEAR": (1900, 2100),
    "MONTH": (1, 12),
    "MONNAME": (1, 12),
    "QTR": (1, 4),
    "DAY": (1, 31),
    "WEEKDAY": (1, 7),
}
"""People also put these formats on the part itself, such as the year 2011."""
SPSS_DATES, SPSS_DURATIONS = r"[AEJS]?DATE|QYR|MOYR|WKYR|DATETIME|YMDHMS", r"[DM]?TIME"
STATA_PERIODS = {"w": 52, "m": 12, "q": 4, "h": 2, "y": 1}
"""To a year. Stata's 52nd week takes the days that are left."""

SERIAL_NUMBERS = (32_874, 54_789)
"""1990 to 2050"""
NO_DATE_WORDS = {"age", "s", "sec", "secs", "second", "seconds", "ms", "min", "mins", "minute", "minutes", "hours"}


YEAR_FIRST = rf"(?:19|20)\d\d-(?:0[1-9]|1[0-2])|(?:[12]\d{{3}}|0001|9999)[-/.]\d\d?[-/.]\d\d?{TIME}"
MONTH_NAMED = rf"(?:[a-z]+,? )?(?:\d\d?[- /]?{MONTH}[- /,]*|{MONTH} \d\d?,? )(?:\d\d){{1,2}}{TIME}"
YEAR_LAST = rf"\d\d?[-/.]\d\d?[-/.](?:(?:[12]\d)?\d\d|0001|9999){TIME}"
YEAR_PATTERN, MONTH_NUMBER = r"(?:19|20)\d\d", r"(?:0?[1-9]|1[0-2])"
NO_DAY = rf"{MONTH_NUMBER}[-/]{YEAR_PATTERN}|{YEAR_PATTERN}[/m]{MONTH_NUMBER}|{MONTH}[- /]?{YEAR_PATTERN}"
SAS_DATETIME = rf"\d\d{MONTH}(?:\d\d){{1,2}}:\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
ANY_DATE = f"(?i:{YEAR_FIRST}|{MONTH_NAMED}|{YEAR_LAST}|{NO_DAY}|{SAS_DATETIME})"
RESPELLINGS = {
    rf"^({MONTH_NUMBER})[-/]({YEAR_PATTERN})$": r"\2-\1-01",
    rf"(?i)^({YEAR_PATTERN})[/m]({MONTH_NUMBER})$": r"\1-\2-01",
    rf"(?i)^({MONTH})[- /]?({YEAR_PATTERN})$": r"1 \1 \2",
    rf"(?i)^(\d\d{MONTH}\d+):": r"\1 ",
}
"""From the spellings that pandas does not read. A month stands for its first day."""
SAMPLE = 200
MOST_NAMED = 30
MOST_WITH_ZERO = 0.2


def parse_dates(column: pd.Series, order: str | None, place: Callable[[int], str]) -> pd.Series | None:
    """Text, or Python's own date objects, as dates; None unless every cell is one. Times with a zone become UTC."""
    if not _all_dates(column.iloc[:SAMPLE].dropna().astype("str")):
        return None
    codes, distinct = pd.factorize(column)
    texts = pd.Series(distinct).astype("str")
    if texts.empty or not _all_dates(texts):
        return None

    def quoted(index: int) -> str:
        return f"'{texts[index]}' in {place(int(np.argmax(codes == index)))}"

    fields = texts.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)(.*)").dropna()
    if len(fields):
        one, other = fields[0].astype(int), fields[1].astype(int)
        if (np.minimum(one, other) == 0).mean() > MOST_WITH_ZERO:  # codes, such as 1.0.12
            return None
        day, month = (0, 1) if (order or _order_shown(one, other, str(column.name), quoted)) == "dmy" else (1, 0)
        # Two digits stand for 1969 to 2068, as in POSIX.
        year = fields[2].where(fields[2].str.len() == 4, np.where(fields[2] < "69", "20", "19") + fields[2])
        spelt = texts.mask(texts.index.isin(fields.index), year + "-" + fields[month] + "-" + fields[day] + fields[3])
    else:
        spelt = texts
    dates = pd.to_datetime(spelt, format="ISO8601", errors="coerce", utc=True)
    if dates.hasnans:
        for pattern, plain in RESPELLINGS.items():
            spelt = spelt.str.replace(pattern, plain, regex=True)
        # dateutil would swap an impossible month with the day.
        rest = spelt[dates.isna() & ~spelt.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")]
        dates = dates.dt.as_unit("us").fillna(pd.to_datetime(rest, format="mixed", errors="coerce", utc=True))
    if dates.hasnans:
        remedy = f"Correct it, or the date order ({order})." if order else "Correct it or leave it blank."
        wrong = np.flatnonzero(dates.isna()).tolist()
        each = listing([*map(quoted, wrong[:MOST_NAMED]), *wrong[MOST_NAMED:]], MOST_NAMED, quote=False)
        raise MtsimError(f"Column '{column.name}' has {each}, which {'are' if wrong[1:] else 'is'} no date. {remedy}")
    moments = dates.dt.tz_localize(None).dt.as_unit("us").array.take(codes, allow_fill=True)
    return pd.Series(moments, column.index, name=column.name)


def _all_dates(texts: pd.Series) -> bool:
    # Every date has a digit, and looking for one spares most columns of words the compiling of a long pattern.
    return bool(texts.str.contains(r"\d").all() and texts.str.fullmatch(ANY_DATE).all())


def _order_shown(one: pd.Series, other: pd.Series, name: str, quoted: Callable[[int], str]) -> str:
    day_first, month_first = one.index[one > 12], one.index[other > 12]
    if len(day_first) and len(month_first):
        raise MtsimError(
            f"Column '{name}' has {quoted(day_first[0])} and {quoted(month_first[0])}, so neither the day nor the "
            "month always comes first. Write its dates in one way, such as 2024-01-31."
        )
    if not len(day_first) and not len(month_first) and (one != other).any():
        raise AmbiguousInputError(
            f"Column '{name}' has {quoted((one != other).idxmax())}, and no date shows whether the day or the month "
            "comes first. Say which does.",
            Choice("The day comes first", {"date_order": "dmy"}),
            Choice("The month comes first", {"date_order": "mdy"}),
        )
    return "mdy" if len(month_first) else "dmy"


@dataclass(frozen=True)
class Count:
    """What a stored number counts: steps of so many `seconds`, or so many `to_a_year`. A duration has no `origin`."""

    origin: str | None
    seconds: float = 0
    to_a_year: int = 0

    def hours(self, numbers: pd.Series) -> pd.Series:
        return numbers / (HOUR / self.seconds)

    def dates(self, numbers: pd.Series) -> pd.Series:
        """Blank outside the years 1 to 9999. A period stands for its first day."""
        origin, values = np.datetime64(self.origin, "us"), numbers.to_numpy(float, na_value=np.nan)
        known = np.abs(values) * (self.seconds or YEAR / self.to_a_year) < 10_000 * YEAR
        moments = self._moments(origin, np.where(known, values, 0))
        moments[~known | (moments < FIRST) | (moments > LAST)] = np.datetime64("NaT")
        return pd.Series(moments, numbers.index, name=numbers.name)

    def _moments(self, origin: np.datetime64, values: Floats) -> np.ndarray:
        if self.seconds:
            return origin + np.round(values * self.seconds * 1000).astype("timedelta64[ms]")
        years, periods = np.divmod(np.floor(values).astype(np.int64), self.to_a_year)
        start = origin.astype("datetime64[Y]") + years
        within = periods * (
            np.timedelta64(7, "D") if self.to_a_year == 52 else np.timedelta64(12 // self.to_a_year, "M")
        )
        return (start + within).astype("datetime64[us]")


def count_of(package: str, display_format: str, numbers: pd.Series) -> Count | None:
    """None for a plain number. The format's details only choose what is shown, and never what is stored."""
    if package == "Stata":
        if not (found := re.match(r"%-?(?:t([cCdwmqhy])|d)", display_format)):
            return None
        if (kind := found[1] or "d") in STATA_PERIODS:
            return Count("0000" if kind == "y" else "1960", to_a_year=STATA_PERIODS[kind])
        return Count("1960", DAY) if kind == "d" else _moment_or_duration(numbers, 0.001)
    name = re.sub(r"\d*\.?\d*$", "", display_format.strip().upper())
    if package == "SPSS":
        if re.fullmatch(SPSS_DATES, name):
            return Count("1582-10-14", 1)
        return Count(None, 1) if re.fullmatch(SPSS_DURATIONS, name) else None
    if name in SAS_PARTS and numbers.dropna().between(*SAS_PARTS[name]).all():
        return None
    if re.fullmatch(SAS_TIMES_OF_DAY, name):
        return _moment_or_duration(numbers, 1)
    counts = {SAS_DAYS: Count("1960", DAY), SAS_SECONDS: Count("1960", 1), SAS_DURATIONS: Count(None, 1)}
    return next((count for pattern, count in counts.items() if re.fullmatch(pattern, name)), None)


def _moment_or_duration(numbers: pd.Series, seconds: float) -> Count:
    return Count(None if numbers.abs().median() * seconds < YEAR else "1960", seconds)


def dates_in_numbers(column: pd.Series) -> pd.Series | None:
    """A time column of serial numbers (45029) or of digits (20230413) as dates; None for any other numbers."""
    words, middle = set(split_words(column.name)), column.median()
    if pd.isna(middle) or words & NO_DATE_WORDS:
        return None
    low = column.quantile(0.25)
    if 1900_00_00 < low <= middle < 2100_00_00:
        digits = column.astype(float).round().map("{:.0f}".format, na_action="ignore")
        dates = pd.to_datetime(digits, format="%Y%m%d", errors="coerce")
        return dates if dates.count() > 0.8 * column.count() else None
    # A count of time since the start would come near zero.
    if SERIAL_NUMBERS[0] <= middle < SERIAL_NUMBERS[1] and low > 0.85 * middle:
        return Count("1899-12-30", DAY).dates(column)
    if any("date" in word for word in words) and 10_000 < low <= middle < SERIAL_NUMBERS[0]:
        return Count("1960", DAY).dates(column)  # SAS's or Stata's, saved without their format
    return None
