"""Ids and labels as users give them: compared as text, with a hint for a wrong one."""

import math
from collections.abc import Iterable
from difflib import get_close_matches

import numpy as np
import pandas as pd


def as_text(value: object) -> str:
    """A label as it is compared: 3, 3.0 and "3" are one label, and a missing value is blank."""
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        return str(int(value)) if float(value).is_integer() else str(value)
    return str(value).strip()


def hint(wrong: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest of the known names, or the first few."""
    names = [name for name in dict.fromkeys(known) if name]
    if close := get_close_matches(str(wrong)[:100], names, n=1):
        return f" Did you mean {close[0]!r}?"
    shown = ", ".join(repr(name[:40]) for name in names[:12])
    return f" Choose from {shown}{', …' if len(names) > 12 else ''}." if names else ""
