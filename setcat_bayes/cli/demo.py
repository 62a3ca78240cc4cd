"""``setcat demo``"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from setcat_bayes.cli.options import Overwrite

DEFAULT_OUT = Path("setcat-demo")
LEGEND = """\
delta, a, b: item locations, slopes and difficulties. theta: teachers. gamma: students' harshness.
reliability: squared correlation with the truth. coverage: share of 95% intervals that hold it."""


def command(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.")] = DEFAULT_OUT,
    overwrite: Overwrite = False,
) -> None:
    """Simulate two field trials, calibrate them and give adaptive tests."""
    from setcat_bayes.simulation.demo import run_demo

    recovery = run_demo(out, overwrite=overwrite).set_index(["step", "parameter"])
    table = recovery.rename_axis([None, None]).to_string(float_format="{:.2f}".format)

    def path(name: str) -> str:
        return shlex.quote(str(out / name))

    print(f"""\
How well the truth was recovered

{table}

{LEGEND}

Inputs:   {path("data")}
Banks:    {path("ratings/bank.json")}, {path("survey/bank.json")}
Reports:  {path("ratings/report.html")}, {path("survey/report.html")}

Choose a length by simulation:
  setcat simulate {path("study.toml")} --out {path("study")}

Give either test in a browser (this needs the extra: pip install 'setcat-bayes[serve]'):
  setcat serve {path("ratings-test.toml")}
  setcat serve {path("survey-test.toml")}""")
