"""A bank as the files of another program, with an account of what they do not hold."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from setcat_bayes.bank.bank import Bank
from setcat_bayes.bank.exchange.formats import format_named
from setcat_bayes.bank.exchange.side_files import items_table, path_beside, population_table
from setcat_bayes.bank.exchange.writing import scale_start
from setcat_bayes.data import Scale, write_csv, write_workbook
from setcat_bayes.data.wording import listed
from setcat_bayes.files import new_file


@dataclass(frozen=True)
class Export:
    """The files written, the program's own first, and what their user should know."""

    files: tuple[Path, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([f"Wrote {', '.join(map(str, self.files))}.", *self.notes])


def export_bank(bank: Bank, to: str, path: str | Path, *, overwrite: bool = False) -> Export:
    form = format_named(to)
    path, written = form.file_at(path), form.write(bank)
    beside = written.beside | {
        "items": items_table(written.bank, written.item_columns),
        "population": population_table(written.bank),
    }
    contents = {path: written.main} | {path_beside(path, n): t for n, t in beside.items()}
    with ExitStack() as stack:
        drafts = [stack.enter_context(new_file(file, overwrite=overwrite)) for file in contents]
        for draft, content in zip(drafts, contents.values(), strict=True):
            _write(content, draft)
    foreign = form is not format_named("table")
    notes = [
        *written.notes,
        *(_only_beside(bank, path) if foreign else []),
        *_left_out(bank, form is format_named("facets")),
    ]
    return Export(tuple(contents), tuple(notes))


def _write(content: pd.DataFrame | str, path: Path) -> None:
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8", newline="")
    elif path.suffix.lower() == ".xlsx":
        write_workbook({"items": content}, path)
    else:
        write_csv(content, path)


def _only_beside(bank: Bank, path: Path) -> list[str]:
    values = bank.values
    items, population = (path_beside(path, part).name for part in ("items", "population"))
    effects = {
        "testlet effects": (values.testlet_sd, items),
        "position effect": (values.position_effect, population),
        "spread of raters": (values.rater_sd, population),
        "rater-by-ratee effect": (values.interaction_sd, population),
    }
    notes = [f"The population's mean and covariance are in {population}."]
    notes += [
        f"The table cannot hold the {name}, so scores from it alone will differ: see {file}."
        for name, (value, file) in effects.items()
        if value is not None
    ]
    if recoded := [
        item
        for item, scale in bank.scale_of.items()
        if scale.category_of != Scale.run(scale.n_categories, scale_start(scale)).category_of
    ]:
        notes.append(
            f"Answers to {listed(recoded)} must be recoded to categories from 0, as {items} shows."
        )
    return notes


def _left_out(bank: Bank, holds_facets: bool) -> list[str]:
    parts = {
        "the posterior draws (the values are posterior means)": bank.n_draws,
        "the latent regression and groups": bank.regression,
        f"the effects of {listed(bank.facets)}": bank.facets and not holds_facets,
        "the answer times": bank.timing,
    }
    left = [name for name, present in parts.items() if present]
    return [f"Not exported: {'; '.join(left)}."] if left else []
