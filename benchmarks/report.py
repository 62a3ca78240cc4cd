"""What the report adds to a calibration of each workload, as Markdown.

    python benchmarks/report.py [NAME ...] [--scale 1]

Each workload is calibrated in a new process and saved without the report. The time is that of
saving it again with the report: the slower checks, the page, the workbook and all their imports.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import print_row, workloads

NAMES = ("set_bank", "set_campus", "tks_field", "tks_main", "tks_gpcm")


def measure(data: Path) -> tuple[float, float, float]:
    """Seconds, then the megabytes of the page and of all that the folder gains."""
    import setcat_bayes as sb
    from setcat_bayes.data import read_table

    persons = None
    if (truth := data / "truth_persons.csv").exists():  # two groups, so that DIF is examined
        persons = read_table(truth).frame[["person"]]
        persons["country"] = ["north" if n % 20 < 10 else "south" for n in range(len(persons))]
    fit = sb.calibrate(
        data / "responses.csv", items=data / "items.csv", persons=persons, progress=False
    )
    fit.save(data / "without", report=False)
    start = time.perf_counter()
    fit.save(data / "with")
    seconds = time.perf_counter() - start
    page = (data / "with" / "report.html").stat().st_size / 1e6
    return seconds, page, megabytes(data / "with") - megabytes(data / "without")


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--scale", type=int, default=1)
    options = parser.parse_args()
    print_row("Workload", "Seconds added", "Page, MB", "All files added, MB", header=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = workloads(Path(scratch), *options.names, scale=options.scale)
        for name in options.names:
            with ProcessPoolExecutor(1) as pool:
                figures = pool.submit(measure, folder / name).result()
            print_row(name, *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    main()
