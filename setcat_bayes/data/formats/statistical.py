"""SPSS, Stata and SAS files, with their labels and user-missing values."""

from pathlib import Path
from typing import Any

import pandas as pd

from setcat_bayes.data.cells import cell_text, tidy
from setcat_bayes.data.formats.frames import from_frame
from setcat_bayes.data.limits import require_shape
from setcat_bayes.data.table import Table, Variable
from setcat_bayes.errors import InputError

# The ending, and pyreadstat's reader for it.
STATISTICAL_SUFFIXES = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_statistical(path: Path, encoding: str) -> Table:
    import pyreadstat

    suffix = path.suffix.lower()
    read = getattr(pyreadstat, STATISTICAL_SUFFIXES[suffix])
    # These files state their own encoding, which only an explicit choice overrides.
    options: dict[str, Any] = {} if encoding == "utf-8" else {"encoding": encoding}
    if suffix != ".xpt":
        options["user_missing"] = True
    elif path.stat().st_size % 80:  # it has no row count, but always whole 80-byte records
        raise InputError(f"{path} is cut short, or is not a SAS transport file. Export it again.")
    try:
        _, about = read(str(path), metadataonly=True, **options)
        require_shape(str(path), about.number_rows or 0, about.number_columns)
        frame, about = read(str(path), **options)
        labels = about.variable_value_labels
        if suffix == ".sas7bdat" and (catalog := path.with_suffix(".sas7bcat")).exists():
            formats = pyreadstat.read_sas7bcat(str(catalog))[1].value_labels
            labels = {name: formats.get(f, {}) for name, f in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise InputError(
            f"{path} cannot be read as a {suffix} file ({error}). Save it again, or name its "
            "encoding with --encoding."
        ) from None
    variables = []
    for name in frame:
        # Stata's .a and SAS's .A arrive as bare letters.
        letters = {letter: f".{letter}" for letter in about.missing_user_values.get(name, ())}
        if letters:
            frame[name] = frame[name].replace(letters)
        in_ranges = _in_ranges(
            frame[name], labels.get(name, {}), about.missing_ranges.get(name, ())
        )
        variables.append(
            Variable(
                question=about.column_names_to_labels.get(name),
                labels={
                    tidy(cell_text(letters.get(value, value))): tidy(label)
                    for value, label in labels.get(name, {}).items()
                },
                missing=frozenset([*letters.values(), *in_ranges]),
            )
        )
    return from_frame(frame, str(path), variables)


def _in_ranges(column: pd.Series, labelled: Any, ranges: Any) -> list[str]:
    """The values, used or labelled, that SPSS declares missing."""
    if not ranges:
        return []
    return [
        tidy(cell_text(value))
        for value in {*column.dropna().unique(), *labelled}
        for span in ranges
        if isinstance(value, str) == isinstance(span["lo"], str)
        and span["lo"] <= value <= span["hi"]
    ]
