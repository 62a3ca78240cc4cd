"""A finished inference as a bank, as estimates of ratees and raters, and as an ArviZ tree."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from setcat_bayes import __version__
from setcat_bayes.bank import Bank, estimate_timing
from setcat_bayes.calibration.chains import Run
from setcat_bayes.calibration.declaration import Declaration, Floats, Labelled
from setcat_bayes.calibration.gaussian import on_all_cores
from setcat_bayes.calibration.inference import Inference
from setcat_bayes.data import Responses
from setcat_bayes.irt.normal import Z_95

_MOMENT_DRAWS = 400  # that an integrated-out rater's moments are averaged over
_PRIOR_DRAWS = 200


def to_bank(inference: Inference, responses: Responses) -> Bank:
    declaration, record = inference.declaration, inference.record
    summary = ("converged", "min_ess_bulk", "max_rhat", "divergences", "method", "path", "seed")
    return Bank.from_draws(
        declaration.parameters(inference.run.draws),
        items=responses.item.ids,
        scales=responses.scales,
        attributes=responses.attributes,
        extra_population=_factor_loadings(inference),
        timing=estimate_timing(responses),
        provenance={key: record[key] for key in summary}
        | {
            "software": f"setcat-bayes {__version__}",
            "estimator": "posterior means (EAP); b is a posterior median",
            "constraints": declaration.constraints,
            "priors": declaration.priors,
            "item_responses": responses.item.counts.tolist(),
        },
        **declaration.bank_description(),
    )


def _factor_loadings(inference: Inference) -> dict[str, Floats]:
    if (loadings := inference.run.draws.get("factor_loading")) is None:
        return {}
    names = inference.declaration.model.coords["dimension"]
    return {f"factor_loading[{name}]": draws for name, draws in zip(names, loadings.T, strict=True)}


def crowd_estimates(run: Run) -> dict[str, pd.DataFrame]:
    """``theta`` and ``gamma`` with their SDs and central 95% intervals."""
    size = np.prod(run.shape)
    moments = {
        name: np.sum([chain.powers[name] for chain in run.chains], axis=0) / size
        for name in run.density.declaration.crowd
    }
    points = run.points[:_MOMENT_DRAWS]
    for name in run.density.declaration.crowd_moments:

        def total(batch: Floats, name: str = name) -> Floats:
            given = (run.density.quantities(point, likelihood=True) for point in batch)
            return np.asarray(sum(quantities["moments"][name] for quantities in given))

        sums = on_all_cores(total, np.array_split(points, min(8, len(points))))
        moments[name] = sums.sum(axis=0).reshape(3, -1) / len(points)
    return {name: _describe(name, *powers) for name, powers in moments.items()}


def _describe(name: str, mean: Floats, square: Floats, cube: Floats) -> pd.DataFrame:
    """The interval allows for skewness by the Cornish–Fisher expansion."""
    variance = np.maximum(square - mean**2, 1e-24)
    sd = np.sqrt(variance)
    skew = ((cube - 3 * mean * variance - mean**3) / sd**3).clip(-1.5, 1.5)
    middle = mean + sd * skew * (Z_95**2 - 1) / 6
    return pd.DataFrame(
        {name: mean, f"{name}_sd": sd, "lower": middle - Z_95 * sd, "upper": middle + Z_95 * sd}
    )


def posterior_tree(inference: Inference) -> xr.DataTree:
    run, by_draw = inference.run, ("chain", "draw")
    posterior = _dataset(inference.declaration, run.labelled, run.shape)
    posterior.attrs = {
        "inference_library": "setcat-bayes",
        "inference_library_version": __version__,
        "sampling": json.dumps(inference.record),
    }
    groups = {"posterior": posterior}
    statistics = {"diverging": np.zeros(run.shape, dtype=bool)} | run.statistics
    names = {"logp": "lp", "depth": "tree_depth"}
    groups["sample_stats"] = xr.Dataset(
        {names.get(name, name): (by_draw, values) for name, values in statistics.items()},
        coords={dim: posterior[dim] for dim in by_draw},
    )
    return xr.DataTree.from_dict(groups)


def prior_group(declaration: Declaration, seed: int) -> xr.Dataset:
    """Draws of the items' and the population's parameters from the prior."""
    kept = {
        name: value for name, value in declaration.kept.items() if name not in declaration.crowd
    }
    drawn = pm.draw(list(kept.values()), _PRIOR_DRAWS, random_seed=seed, mode="FAST_COMPILE")
    flat = {
        name: values.reshape(_PRIOR_DRAWS, -1) for name, values in zip(kept, drawn, strict=True)
    }
    return _dataset(declaration, declaration.labelled(flat), (1, _PRIOR_DRAWS))


def _dataset(declaration: Declaration, labelled: Labelled, shape: tuple[int, int]) -> xr.Dataset:
    variables = {
        name: (("chain", "draw", *dims), values.reshape(*shape, *values.shape[1:]))
        for name, (dims, values) in labelled.items()
    }
    coords: dict[str, Any] = {"chain": range(shape[0]), "draw": range(shape[1])}
    for dims, _ in labelled.values():
        known = (dim for dim in dims if declaration.model.coords.get(dim) is not None)
        coords |= {dim: np.array(declaration.model.coords[dim]) for dim in known}
    return xr.Dataset(variables, coords)
