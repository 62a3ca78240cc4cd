"""Write Python mirt's 2PL estimates of a three-dimensional trial. Run it where `mirt` is installed.

python benchmarks/mirt_estimates.py FOLDER     # reads responses.csv and items.csv; writes mirt.csv
"""

import sys
from pathlib import Path

import mirt
import pandas as pd

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    items = pd.read_csv(folder / "items.csv").sort_values("dimension", kind="stable")
    answers = pd.read_csv(folder / "responses.csv").set_index(["person", "item"])["score"].unstack()
    ends = items.groupby("dimension").size().cumsum().tolist()
    factors = [f"F{n + 1} = {([0, *ends])[n] + 1}-{end}" for n, end in enumerate(ends)]
    syntax = "\n".join([*factors, "COV = F1*F2*F3"])
    fitted = mirt.fit_mirt(answers[items["item"]], model="2PL", spec=syntax, n_quadpts=15)
    values = fitted.model.parameters
    a = values.get("slopes", values.get("discrimination")).sum(axis=1)
    b = values["difficulty"] if "difficulty" in values else -values["intercepts"] / a
    pd.DataFrame({"item": items["item"], "a": a, "b": b}).to_csv(folder / "mirt.csv", index=False)
