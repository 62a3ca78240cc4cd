"""TestDesign's item pool, ``ID, MODEL, PAR1, PAR2, ...``, and its tables of attributes."""

import numpy as np
import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.columns import Columns, numbered
from setcat_bayes.bank.exchange.item_values import ItemValues, from_steps
from setcat_bayes.bank.exchange.options import TableOptions
from setcat_bayes.bank.exchange.writing import Written, slopes_and_steps
from setcat_bayes.bank.parameters import Floats
from setcat_bayes.data import Source
from setcat_bayes.errors import InputError

# Per model: its number, whether the first parameter is a slope, and how many it has (0: any).
_MODELS = {
    "1PL": ("1", False, 1),
    "2PL": ("2", True, 2),
    "3PL": ("3", True, 3),
    "PC": ("4", False, 0),
    "GPC": ("5", True, 0),
}
_NAME_OF = {alias: name for name, (number, *_) in _MODELS.items() for alias in (name, number)}
_RESERVED = ("ID", "STID", "INDEX")


def read(source: Source, options: TableOptions) -> ItemValues:
    columns = Columns.open(source, ["model", "par1", "par2"], options.encoding)
    ids = columns.ids()
    if ids is None or not columns.has("model"):
        raise InputError(columns.table.lacks("ID" if ids is None else "MODEL"))
    stated = columns.text("model")
    models = [_NAME_OF.get((model or "").upper(), "") for model in stated]
    columns.refuse(
        np.array(models) == "",
        lambda j: f"MODEL is {stated[j] or ''!r}. Only {', '.join(_MODELS)} can be held (not GR).",
    )
    values = columns.series("par") if columns.has("par1") else columns.stacked(columns.left)
    sloped, wanted = np.array([_MODELS[model][1:] for model in models]).T
    given = (~np.isnan(values)).sum(axis=1)
    columns.refuse(
        np.where(wanted > 0, given != wanted, given <= sloped),
        lambda j: f"{given[j]} parameters do not fit the model {models[j]}.",
    )
    values = np.pad(values, ((0, 0), (0, 2)), constant_values=np.nan)
    guessed = np.array(models) == "3PL"
    guessing = np.where(guessed, values[:, 2], 0.0)
    values[guessed, 2] = np.nan
    slope = np.where(sloped, values[:, 0], 1.0)
    steps = np.where(sloped[:, None], values[:, 1:], values[:, :-1])
    return ItemValues.of(
        columns,
        ids=ids,
        slopes=slope[:, None],
        intercepts=from_steps(slope, steps),
        guessing=guessing,
        models=models,
    )


def write(bank: Bank) -> Written:
    slope, steps = slopes_and_steps(bank, "TestDesign")
    models = [
        "3PL" if model == "3pl"
        else ("PC" if a == 1 else "GPC") if size > 2
        else "1PL" if a == 1 and model != "2pl" else "2PL"
        for model, a, size in zip(bank.item_models, slope, bank.n_categories, strict=True)
    ]  # fmt: skip
    pool = _pool(bank, models, slope, steps, bank.values.guessing)
    beside = _attribute_tables(bank)
    if bank.n_draws and not bank.is_rating:
        sd = bank.item_summary.filter(like="_sd")
        step_sd = sd.reindex(columns=[f"b{k + 1}_sd" for k in range(steps.shape[1])])
        step_sd["b1_sd"] = step_sd["b1_sd"].fillna(sd.get("b_sd", np.nan))
        a_sd, c_sd = sd.reindex(columns=["a_sd", "c_sd"]).to_numpy().T
        beside["se"] = _pool(bank, models, a_sd, step_sd.to_numpy(), c_sd)
    return Written(pool, bank, beside)


def _pool(
    bank: Bank, models: list[str], slope: Floats, steps: Floats, guessing: Floats
) -> pd.DataFrame:
    values = np.full((len(models), steps.shape[1] + 2), np.nan)
    for j, model in enumerate(models):
        row = [slope[j]] * _MODELS[model][1] + list(steps[j, : bank.n_categories[j] - 1])
        row += [guessing[j]] * (model == "3PL")
        values[j, : len(row)] = row
    pool = pd.DataFrame({"ID": bank.items, "MODEL": models} | numbered("PAR", values))
    return pool.dropna(axis=1, how="all")


def _attribute_tables(bank: Bank) -> dict[str, pd.DataFrame]:
    """TestDesign puts headers in capitals, so they must differ by more than case."""
    columns: dict[str, object] = {"ID": bank.items}
    stimuli = {}
    for name, column in bank.attributes.items():
        if name == "unit" and column.notna().any():
            columns["STID"] = column.array
            stimuli["stimuli"] = pd.DataFrame({"STID": column.dropna().unique()})
            continue
        header = str(name).upper()
        while header in columns or header in _RESERVED:
            header += "_"
        columns[header] = column.array
    return {"attributes": pd.DataFrame(columns)} | stimuli
