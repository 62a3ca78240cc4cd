"""The optional columns ``position`` and ``seconds``."""

import numpy as np
from numpy.typing import NDArray

from setcat_bayes.data.table import Table
from setcat_bayes.data.wording import Findings, counted


def read_positions(
    table: Table, header: str | None, findings: Findings
) -> NDArray[np.float64] | None:
    """Each row's position from 1, NaN where unknown; None if none is known."""
    if header is None:
        return None
    position = table.numbers(header, findings)
    findings.each(
        np.flatnonzero((position < 0) | (position % 1 > 0)),
        lambda place: (
            f"{table.where(place, header)}: the position is {position[place]:g}. Number the items "
            "of a test 1, 2, 3 and so on, or leave the cell empty."
        ),
    )
    if (position == 0).any():
        findings.note("Positions start at 0 in the file, so 1 was added to each.")
        position = position + 1
    return None if np.isnan(position).all() else position


def read_seconds(
    table: Table, header: str | None, findings: Findings
) -> NDArray[np.float64] | None:
    """Each row's answer time, NaN where unknown; None if none is known."""
    if header is None:
        return None
    seconds = table.numbers(header, findings)
    findings.each(
        np.flatnonzero(seconds < 0),
        lambda place: (
            f"{table.where(place, header)}: the time is {seconds[place]:g} seconds. "
            "Correct it, or leave the cell empty if the time is unknown."
        ),
    )
    if zeros := int((seconds == 0).sum()):
        findings.note(f"A time of 0 seconds counts as unknown ({counted(zeros, 'row')}).")
        seconds[seconds == 0] = np.nan
    return None if np.isnan(seconds).all() else seconds
