"""Everything that a report needs, made without a calibration."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import xarray as xr

from setcat_bayes.bank import Bank
from setcat_bayes.data import Responses
from setcat_bayes.diagnostics import Diagnostics, diagnose
from setcat_bayes.report import judge, render_report
from setcat_bayes.simulation import (
    generate_bank,
    generate_rating_bank,
    simulate_answers,
    simulate_ratings,
)
from tests.diagnostics.cases import countries, read, rebuilt, redrawn, scores_of, with_draws

CONVERGED = {
    "converged": True,
    "min_ess_bulk": 812.4,
    "max_rhat": 1.004,
    "divergences": 0,
    "method": "nuts",
    "seed": 1,
    "notes": [],
}
AWKWARD = ["</script><img src=x onerror=alert(1)>", r"$\frac$ & {{ 7*7 }}", "数学 `1`/2", "_a\x01"]


@dataclass(frozen=True)
class Case:
    bank: Bank
    responses: Responses
    diagnostics: Diagnostics
    posterior: xr.DataTree

    @classmethod
    def of(cls, bank, frame, **options):
        responses, rng = read(bank, frame, **options), np.random.default_rng(0)
        dims, coords = ("chain", "draw", "item"), {"item": list(bank.items)}
        groups = {
            name: xr.Dataset({"a": (dims, rng.normal(1, sd, (2, 60, len(bank.items))))}, coords)
            for name, sd in (("posterior", 0.1), ("prior", 0.5))
        }
        posterior = xr.DataTree.from_dict(groups)
        found = diagnose(bank, responses, scores_of(bank, responses), posterior=posterior)
        return cls(bank, responses, found, posterior)

    def verdict(self, **sampling):
        return judge(self.bank, self.responses, self.diagnostics, CONVERGED | sampling)

    def page(self, **sampling):
        parts = self.bank, self.responses, self.diagnostics, self.posterior
        return render_report(*parts, CONVERGED | sampling)


@cache
def survey():
    """Two dimensions and two countries, with a miskeyed item, DIF, and awkward names throughout."""
    bank = generate_bank(20, dimensions=AWKWARD[:2], attributes={"theme": AWKWARD[2:]}, seed=1)
    items = (*AWKWARD[:3], *bank.items[3:])
    attributes = bank.attributes.set_axis(list(items)).assign(text=AWKWARD[0])
    named = replace(bank, items=items, attributes=attributes)
    bank = with_draws(rebuilt(named, bank.values.map(lambda part: part[None])))
    trial = simulate_answers(bank, 600, seed=1)
    frame, persons = trial.responses, countries(trial.persons["person"], AWKWARD[:2])
    second = frame["person"].isin(persons["person"][1::2])
    frame = redrawn(bank, frame, trial, second & (frame["item"] == items[1]), shift=-1.5)
    frame.loc[frame["item"] == items[0], "score"] = 1 - frame["score"]
    return Case.of(bank, frame, persons=persons)


@cache
def ratings():
    bank = with_draws(generate_rating_bank(12, seed=1))
    return Case.of(bank, simulate_ratings(bank, 20, 120, seed=1).responses)
