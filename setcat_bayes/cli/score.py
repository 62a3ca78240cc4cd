"""``setcat score``: score people, or ratees and raters, against a bank."""

from pathlib import Path
from typing import Annotated, Any

import typer

from setcat_bayes.cli.options import (
    BankFile,
    Overwrite,
    PersonsFile,
    ResponsesFile,
    entries,
    option,
    reading_options,
)
from setcat_bayes.errors import InputError
from setcat_bayes.files import require_apart, require_free

_GROUPS_SHOWN = 40


@reading_options
def command(
    bank: BankFile,
    responses: ResponsesFile,
    out: Annotated[Path, option("DIR", "The folder for the scores.")],
    persons: PersonsFile = None,
    method: Annotated[
        str | None, option("NAME", "Tests: eap (default) or map. Ratings: bayes (default) or jml.")
    ] = None,
    priors: Annotated[
        Path | None, option("DIR|FILE", "Ratings: earlier scores to start from.")
    ] = None,
    plausible_values: Annotated[
        int | None, option("N", "Draws per person; 10 when group means are asked for.")
    ] = None,
    group: Annotated[
        list[str] | None, option("LIST", "Columns whose groups get means and errors.")
    ] = None,
    condition: Annotated[
        list[str] | None, option("LIST", "Covariates of the plausible values; by default all.")
    ] = None,
    population: Annotated[
        str | None, option("file|bank", "The source of the plausible values' priors.")
    ] = None,
    weight: Annotated[str | None, option("COLUMN", "The sampling weights.")] = None,
    replicate_weights: Annotated[
        list[str] | None, option("LIST", 'The replicate weights, such as "W_FSTURWT*".')
    ] = None,
    replication: Annotated[
        str | None, option("NAME", "Their kind: fay, brr, jk1, jk2, jk2-mirrored or bootstrap.")
    ] = None,
    fay: Annotated[float | None, option("K", "Fay's factor.  [default: 0.5]")] = None,
    zones: Annotated[
        list[str] | None, option("ZONE,HALF", "Jackknife zones, such as JKZONE,JKREP.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the plausible values.")] = 0,
    workers: Annotated[int | None, option("N", "Threads; by default one per core.")] = None,
    model: Annotated[
        Path | None, option("SPEC.toml", "A spec whose [data] table says how to read.")
    ] = None,
    workbook: Annotated[
        bool, typer.Option("--workbook", help="Also write the tables as scores.xlsx.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Score people, or ratees and raters, against a bank."""
    from setcat_bayes.scoring.scores import score
    from setcat_bayes.settings import read_toml

    require_free(out, overwrite=overwrite)
    require_apart(out, responses, persons)
    if (out / "bank.json").exists():
        raise InputError(f"{out} holds a bank. Give the scores another folder.")
    lists = {"group": group, "condition": condition, "replicate_weights": replicate_weights}
    lists["zones"] = zones
    names: dict[str, Any] = {key: entries(given) for key, given in lists.items() if given}
    stated = {} if model is None else read_toml(model).get("data", {})
    if not isinstance(stated, dict):
        raise InputError(f"{model}: data must be a table, headed [data].")
    scores = score(
        bank,
        responses,
        persons=persons,
        data=stated | reading or None,
        priors=priors,
        method=method,
        plausible_values=plausible_values,
        population=population,
        weight=weight,
        replication=replication,
        fay=fay,
        seed=seed,
        workers=workers,
        **names,
    )
    scores.save(out, overwrite=overwrite, workbook=workbook)
    print(*scores.notes, sep="\n")
    if "groups" in scores.tables:
        shown = scores.groups.drop(
            columns=["n_measured", "weight", "sampling_se", "measurement_se"]
        )
        print(shown.to_string(index=False, max_rows=_GROUPS_SHOWN, float_format="{:.3f}".format))
    print(f"Wrote {', '.join(f'{name}.csv' for name in scores.tables)} in {out}.")
