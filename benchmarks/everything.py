"""The time of every command, public function and HTTP call, on inputs of six shapes.

    everything.py [SECTION ...] [--shapes NAME ...] [--cpu] [--profile ROW]

It prints the tables of docs/timings.md. Run it twice after a change: the first run compiles.
"""

import argparse
import tempfile
from contextlib import chdir

from timings import commands, functions, web
from timings.clock import Clock
from timings.shapes import SHAPES, SMALL, make_case

SECTIONS = {
    "commands": commands.without_a_fit,
    "fitting-commands": commands.with_a_fit,
    "data": functions.reading,
    "banks": functions.banks,
    "scoring": functions.scores,
    "sessions": functions.sessions,
    "diagnostics": functions.checks,
    "fitting": functions.fits,
    "http": web.calls,
}
# Calibration across shapes is in calibration.py.
ONLY_SMALL = ("fitting-commands", "fitting")
OWN_PROCESS = ("commands", "fitting-commands", "http")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--cpu", action="store_true", help="processor time, for functions")
    parser.add_argument("--profile", metavar="ROW", help="profile the rows that start so")
    options = parser.parse_args()

    for section in options.sections or SECTIONS:
        names = [name for name in options.shapes if name in SMALL or section not in ONLY_SMALL]
        # A small shape goes first, unrecorded, to take the imports and load the kernels.
        rehearsed = [] if section in OWN_PROCESS else SMALL
        clock = Clock(cpu=options.cpu, profile=options.profile)
        for timer, shapes in ((Clock(), rehearsed), (clock, names)):
            for name in shapes:
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    timer.column = name
                    SECTIONS[section](make_case(name), timer)
        clock.print_table(section, names)
    if untimed := functions.untimed():
        raise SystemExit(f"These public functions have no row: {', '.join(untimed)}.")


if __name__ == "__main__":
    main()
