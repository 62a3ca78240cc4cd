"""Each command as a whole process, start-up included."""

from common import setcat

from timings.clock import Clock
from timings.shapes import Case


def _run(clock: Clock, row: str, arguments: str = "") -> None:
    clock.record(f"setcat {row}", setcat(*row.split(), *arguments.split()).seconds)


def _options(case: Case) -> str:
    return " ".join(f"--{option} {path}" for option, path in case.tables.items())


def without_a_fit(case: Case, clock: Clock) -> None:
    case.write()
    _run(clock, "--help")
    _run(clock, "check", f"answers.csv {_options(case)}")
    _run(clock, "score", "bank.json answers.csv --out scores")
    if case.persons is not None:
        _run(clock, "score --group country", "bank.json answers.csv --persons persons.csv --out pv")
    _run(clock, "export", "bank.json --to mirt --out mirt.csv")
    _run(clock, "import", "mirt.csv --from mirt --out imported.json")
    _run(clock, "design", f"items.csv --length {case.length} --out booklets.csv")
    _run(clock, "simulate", "study.toml --out study")


def with_a_fit(case: Case, clock: Clock) -> None:
    case.write()
    case.simulate(seed=4).to_csv("wave.csv", index=False)
    _run(clock, "calibrate --no-report", "answers.csv --items items.csv --method laplace --out fit")
    _run(clock, "report", "fit")
    _run(clock, "refit --no-report", f"fit --exclude {case.bank.items[0]} --out refit")
    _run(clock, "update --no-report", "fit wave.csv --out updated")
    if not case.bank.is_rating:
        _run(clock, "demo")
